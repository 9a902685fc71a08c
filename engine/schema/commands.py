"""What clients ask of the call service. Commands are plain data, so a client may be in another process.

One about a call names it and states a fact, never a toggle, so coming late or twice it cannot reach the next caller
or undo itself.
"""

from typing import Annotated

import msgspec

from engine.schema.record import MOST_INCIDENT_CHARACTERS
from engine.schema.roles import RoleStatements
from engine.schema.voices import ANSWERS, AgeGroup, Arousal, Label

GREETING_SECONDS = 8


class _Command(msgspec.Struct, frozen=True, tag=True):
    pass


class Correct(_Command, frozen=True):
    """Says what the caller is. None takes that back."""

    key: str
    label: Label | None

    def __post_init__(self) -> None:
        if self.label not in (None, *ANSWERS, Label.UNCERTAIN):
            raise ValueError(f"{self.label} is no correction")


class CorrectProfile(_Command, frozen=True):
    """Says these of the caller. What is None is left to the model."""

    key: str
    age_group: AgeGroup | None = None
    arousal: Arousal | None = None
    language: Annotated[str, msgspec.Meta(pattern="^[a-z]{2,3}$")] | None = None


class NameIncident(_Command, frozen=True):
    """Gives the call's number in the dispatch program."""

    key: str
    incident: Annotated[str, msgspec.Meta(max_length=MOST_INCIDENT_CHARACTERS)]


class StateRoles(_Command, frozen=True):
    """Says who the caller is."""

    key: str
    statements: RoleStatements

    def __post_init__(self) -> None:
        if not all(0 <= s.channel < 256 and 0 <= s.start_sample <= s.end_sample < 2**40 for s in self.statements):
            raise ValueError("a role is stated of no audio")


class Keep(_Command, frozen=True):
    """Says whether the call's audio is to be saved."""

    key: str
    keep: bool


class MarkOwnSpeech(_Command, frozen=True):
    """Says whether the operator is speaking now."""

    key: str | None
    """None is the sound card's input, where it may be set between calls, before the greeting."""
    speaking: bool


class StartCall(_Command, frozen=True):
    """Begins a call on a sound card now, whether or not anyone speaks, and ends any that is in progress."""

    key: str
    """A new one."""
    incident: str = ""


class EndCall(_Command, frozen=True):
    """Ends a call on a sound card. The next begins with the next speech."""

    key: str


class Rejoin(_Command, frozen=True):
    """Goes on with the last call on a sound card, which takes over any call that has begun since."""

    key: str


class Replay(_Command, frozen=True):
    """Asks for the call's last audio."""

    key: str
    seconds: float


class Watch(_Command, frozen=True):
    """Names the calls that the operator has in hand. They can be kept, corrected and replayed even after they end."""

    keys: tuple[str, ...]


class SaveNow(_Command, frozen=True):
    """Saves every call as it stands, as before quitting."""


class LearnVoice(_Command, frozen=True):
    """Says that the next `GREETING_SECONDS` on the sound card are the operator's greeting, and not a call."""


class SaveVoice(_Command, frozen=True):
    """Saves the operator's voiceprint, for later starts."""


class ForgetVoice(_Command, frozen=True):
    """Forgets the operator's voiceprint, and deletes the saved one."""


AnalysisCommand = StateRoles | MarkOwnSpeech | StartCall | EndCall | Rejoin | LearnVoice
"""Those that the analysis hears of."""

MarkCommand = Correct | CorrectProfile | NameIncident | StateRoles | Keep
"""Those that change a call's marks."""

Command = MarkCommand | Replay | Watch | SaveNow | SaveVoice | ForgetVoice | AnalysisCommand
