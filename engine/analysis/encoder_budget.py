"""Rations the encoder, which costs more than all the rest of the analysis together."""

from collections.abc import Callable
from enum import IntEnum

from engine.schema.voices import Role


class Load(IntEnum):
    """How hard pressed a server is. A plainer reading now is better than a late one, or than lost audio."""

    LIGHT = 0
    HEAVY = 1
    FULL = 2


# How much of a channel's first speech is encoded, by whose channel it is and by load. A channel that may hold both
# sides is spared longest, for two voices can hardly be told apart without the encoder.
_FIRST_SECONDS = {None: (25.0, 25.0, 2.0), Role.CALLER: (25.0, 2.0, 0.0), Role.OPERATOR: (4.0, 0.0, 0.0)}
_LATER_SHARE = 0.04
_RESERVE_SECONDS = 4.0


class EncoderBudget:
    """One channel's. The encoder hears all the first speech, which settles who is there and how they read.

    After that it hears a sample, and keeps a reserve for speech that may be someone new.
    """

    def __init__(self) -> None:
        self._earned_seconds = self._spent_seconds = 0.0

    def allows(
        self, seconds: float, unfamiliar: Callable[[], bool], role: Role | None = None, load: Load = Load.LIGHT
    ) -> bool:
        """Whether to encode a stretch of this length. If so, it is paid for. `role` is the channel's, if known."""
        self._earned_seconds += _LATER_SHARE * seconds
        usual, now = _FIRST_SECONDS[role][Load.LIGHT], _FIRST_SECONDS[role][load]
        left = usual + self._earned_seconds - self._spent_seconds - seconds
        plenty = left >= 0 if now == usual else self._spent_seconds < now
        if left < -_RESERVE_SECONDS or not (plenty or unfamiliar()):
            return False
        self._spent_seconds += seconds
        return True
