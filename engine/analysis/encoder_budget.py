"""Rations the encoder, which costs more than all the rest of the analysis together."""

from collections.abc import Callable

_FIRST_SECONDS, _HURRIED_SECONDS = 25.0, 2.0
_OPERATORS_SECONDS = 4.0
_LATER_SHARE = 0.04
_RESERVE_SECONDS = 4.0


class EncoderBudget:
    """One channel's. The encoder hears all the first speech, which settles who is there and how they read.

    After that it hears a sample, and keeps a reserve for speech that may be someone new.
    """

    def __init__(self) -> None:
        self._earned_seconds = self._spent_seconds = 0.0

    def allows(
        self, seconds: float, unfamiliar: Callable[[], bool], operators: bool = False, hurried: bool = False
    ) -> bool:
        """Whether to encode a stretch of this length. If so, it is paid for.

        A channel known to be the `operators` gets little. When `hurried` it gets nothing, and another only its first
        words and what may be someone new.
        """
        self._earned_seconds += _LATER_SHARE * seconds
        first_seconds = _OPERATORS_SECONDS if operators else _FIRST_SECONDS
        left = first_seconds + self._earned_seconds - self._spent_seconds - seconds
        sparing = left < 0 or (hurried and self._spent_seconds >= _HURRIED_SECONDS)
        if left < -_RESERVE_SECONDS or (hurried and operators) or (sparing and not unfamiliar()):
            return False
        self._spent_seconds += seconds
        return True
