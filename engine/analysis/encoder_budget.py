"""Rations the encoder, which costs more than all the rest of the analysis together."""

from collections.abc import Callable
from enum import Enum

from engine.schema.voices import Role

_OPERATORS_SECONDS = 4.0
_LATER_SHARE = 0.04
_RESERVE_SECONDS = 4.0


class Load(Enum):
    """How hard pressed a server is. A plainer reading now is better than a late one, or than lost audio.

    The values are the seconds of a channel's first speech that the encoder hears.
    """

    LIGHT = 25.0
    HEAVY = 2.0
    FULL = 0.0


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
        operators = role is Role.OPERATOR
        left = (_OPERATORS_SECONDS if operators else Load.LIGHT.value) + self._earned_seconds - self._spent_seconds
        if load is Load.LIGHT:
            plenty = left >= seconds
        elif operators:
            return False
        else:
            # Without the encoder, two voices on one channel could not be told apart.
            plenty = self._spent_seconds < (load if role else Load.HEAVY).value
        if left + _RESERVE_SECONDS < seconds or not (plenty or unfamiliar()):
            return False
        self._spent_seconds += seconds
        return True
