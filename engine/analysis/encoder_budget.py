"""Rations the encoder, which costs more than all the rest of the analysis together."""

from collections.abc import Callable

_FIRST_SECONDS = 25.0
_OPERATORS_FIRST_SECONDS = 8.0
_LATER_SHARE = 0.04
_RESERVE_SECONDS = 4.0
_HURRIED_SECONDS = 2.0


class EncoderBudget:
    """One channel's. The encoder hears all the first speech, which settles who is there and how they read.

    After that it hears a sample, and keeps a reserve for speech that may be someone new.
    """

    def __init__(self, operators_channel: bool) -> None:
        self._seconds = _OPERATORS_FIRST_SECONDS if operators_channel else _FIRST_SECONDS + _RESERVE_SECONDS
        self._spent_seconds = 0.0

    def allows(self, seconds: float, unfamiliar: Callable[[], bool], hurried: bool = False) -> bool:
        """Whether to encode a stretch of this length. If so, it is paid for.

        When `hurried`, only a channel's first words and what may be someone new are encoded.
        """
        self._seconds += _LATER_SHARE * seconds
        left = self._seconds - seconds
        sparing = left < _RESERVE_SECONDS or (hurried and self._spent_seconds >= _HURRIED_SECONDS)
        if left < 0 or (sparing and not unfamiliar()):
            return False
        self._seconds, self._spent_seconds = left, self._spent_seconds + seconds
        return True
