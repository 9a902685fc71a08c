"""The voices that diarization finds on a channel, and their turns."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from engine.analysis.evidence import Evidence
from engine.analysis.pieces import Piece
from engine.units import FRAME_SECONDS
from models import same_voice
from models.probability import Array

# (dB, log odds)
_BETWEEN_SIDES, _WITHIN_A_SIDE = ([3.5, 8.0], [0.0, 1.6]), ([7.0, 27.0], [0.0, 12.0])


@dataclass(eq=False)
class Speaker:
    """One voice on a channel, and the running totals of the speech that is surely theirs."""

    id: int
    channel: int
    evidence: Evidence
    own: bool = False
    """The operator held the key that marks their own speech."""
    announcement: bool = False
    """Taken for a recorded message, so a party who sounds like it is not merged with it."""
    voiceprint: Array = field(default_factory=lambda: np.zeros(same_voice.SIZE))
    earlier: Array = field(default_factory=lambda: np.zeros(same_voice.SIZE, np.float32))
    """The part of the voiceprint whose pieces can no longer move."""
    level_sum_db: float = 0.0
    drowned_seconds: float = 0.0
    unread_seconds: float = 0.0
    """Further speech of theirs, which a busy server passed over."""
    last_frame: int = 0

    @property
    def seconds(self) -> float:
        return self.evidence.seconds

    @property
    def level_db(self) -> float:
        return self.level_sum_db / max(self.seconds, FRAME_SECONDS)

    def count(self, piece: Piece, sign: int) -> None:
        """Adds a piece to the totals, or with a negative sign takes it away again."""
        self.evidence = self.evidence + piece.evidence if sign > 0 else self.evidence - piece.evidence
        self.voiceprint = self.voiceprint + sign * piece.voiceprint
        self.level_sum_db += sign * piece.level_db * piece.evidence.seconds
        self.drowned_seconds += sign * piece.drowned_seconds

    def absorb(self, other: "Speaker") -> None:
        self.evidence += other.evidence
        self.voiceprint, self.earlier = self.voiceprint + other.voiceprint, self.earlier + other.earlier
        self.level_sum_db += other.level_sum_db
        self.drowned_seconds += other.drowned_seconds
        self.unread_seconds += other.unread_seconds
        self.last_frame = max(self.last_frame, other.last_frame)


@dataclass
class SpeakerTurn:
    """A run of speech that is surely one speaker's."""

    speaker: Speaker
    start_frame: int
    end_frame: int

    @property
    def frames(self) -> int:
        return self.end_frame - self.start_frame


def level_evidence(gap_db: Array, both_sides: bool) -> Array:
    """The log odds that a gap in level gives for two people.

    An operator's headset holds its level, so a few dB between two sides count. A caller alone may shout and whisper.
    """
    return np.interp(np.abs(gap_db), *(_BETWEEN_SIDES if both_sides else _WITHIN_A_SIDE))


def first_frames(turns: Sequence[SpeakerTurn]) -> dict[Speaker, int]:
    """When each speaker's first turn began. `turns` are in order."""
    return {turn.speaker: turn.start_frame for turn in reversed(turns)}
