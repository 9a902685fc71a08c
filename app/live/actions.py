"""What the operator's keys, buttons and signals do to the call on the screen."""

from app.live.session import LiveSession
from engine.schema.commands import (
    Correct,
    EndCall,
    Keep,
    MarkOwnSpeech,
    NameIncident,
    Rejoin,
    Replay,
    StartCall,
    StateRoles,
)
from engine.schema.events import Origin, new_key
from engine.schema.roles import swap_statements
from engine.schema.voices import Label, Sides
from engine.service.state import LiveCall

REPLAY_SECONDS = 10
_JUST_BEGUN_SECONDS = 5


class CallActions:
    """Turns a key, which may mean "the other way", into a command that states a fact about one call."""

    def __init__(self, session: LiveSession) -> None:
        self._session = session
        self._own_speech: MarkOwnSpeech | None = None

    @property
    def can_swap(self) -> bool:
        if not (call := self._session.shown) or call.failed or not call.timeline.voices:
            return False
        return call.setup.sides is not Sides.CALLER_ONLY or call.setup.channels > 1

    @property
    def can_replay(self) -> bool:
        """A server's audio stays on the server."""
        return bool((call := self._session.subject) and call.origin is not Origin.SERVER)

    @property
    def can_mark_own_speech(self) -> bool:
        """Not on a server: if the desk were cut off with the key down, the caller would be left out for good."""
        if call := self._session.shown:
            return not call.ended and call.origin is not Origin.SERVER
        return self._session.status.input is not None

    @property
    def own_speech(self) -> bool:
        return self._own_speech is not None

    @property
    def rejoinable(self) -> LiveCall | None:
        session = self._session
        if session.shown and session.shown.origin is not Origin.SOUND_CARD:
            return None
        return next((call for call in session.board.calls.values() if call.recent and not call.failed), None)

    def new_call(self) -> None:
        session = self._session
        session.player.stop()
        if session.focus.follows_recordings and session.status.playing and session.service.sources.recordings:
            session.service.sources.recordings.skip()
        elif session.shown and session.shown.origin is Origin.SOUND_CARD:
            session.send(EndCall(session.shown.key))
        else:
            session.go_back()

    def start_call(self, incident: str) -> None:
        """A call that the greeting has only just begun, or that has this number already, is the one that is meant."""
        call = self._session.desk_call
        just_begun = call and call.seconds < _JUST_BEGUN_SECONDS and not call.marks.incident
        if call and (just_begun or (incident and incident == call.marks.incident)):
            self._session.send(NameIncident(call.key, incident))
        else:
            self._session.send(StartCall(new_key(), incident))

    def rejoin(self) -> None:
        if call := self.rejoinable:
            self._session.send(Rejoin(call.key))

    def replay(self) -> None:
        if self._session.player.playing:
            self._session.go_back()
        elif call := self._session.subject:
            self._session.send(Replay(call.key, REPLAY_SECONDS))

    def keep(self) -> None:
        """During a call, the same key takes it back."""
        if call := self._session.subject:
            self._session.send(Keep(call.key, call.ended or not call.marks.keep))

    def correct(self, label: Label) -> None:
        """The same label again takes the correction back."""
        if call := self._session.subject:
            showing = call.answers.label
            if call.marks.answers.label is label:  # taken back, or to be said again after it fell into doubt
                self._session.send(Correct(call.key, None))
            if label is not showing:
                self._session.send(Correct(call.key, label))

    def swap_roles(self) -> None:
        if call := self._session.shown:
            self._session.send(StateRoles(call.key, swap_statements(call.standing()[1], call.turns)))

    def set_own_speech(self, own: bool) -> None:
        """It may be set between calls, before the greeting."""
        if held := self._own_speech:
            self._own_speech = None
            self._session.send(MarkOwnSpeech(held.key, speaking=False))
        if own and self.can_mark_own_speech:
            shown = self._session.shown
            key = shown.key if shown and shown.origin is not Origin.SOUND_CARD else None
            self._own_speech = MarkOwnSpeech(key, speaking=True)
            self._session.send(self._own_speech)
