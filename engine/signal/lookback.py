"""The little of the past that a streaming stage needs."""

import numpy as np

from engine.units import Floats


def windows(rows: Floats, length: int) -> Floats:
    """Every run of `length` rows, along a new first axis; sliding_window_view costs ten times as much to call."""
    rows = np.ascontiguousarray(rows)
    shape = (length, len(rows) - length + 1, *rows.shape[1:])
    return np.ndarray(shape, rows.dtype, rows, strides=(rows.strides[0], *rows.strides))


class Lookback:
    """Puts the last rows of earlier blocks in front of each new one."""

    def __init__(self, rows: int) -> None:
        self._rows = rows
        self._tail: Floats | None = None

    def extend(self, block: Floats) -> Floats:
        """Before the first block, its first row stands in for the past, so nothing starts with a step."""
        if self._tail is None:
            self._tail = np.repeat(block[:1], self._rows, axis=0)
        joined = np.concatenate([self._tail, block])
        self._tail = joined[len(block) :].copy()
        return joined
