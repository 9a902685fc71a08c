"""The little of the past that a streaming stage needs."""

from collections.abc import Sequence

import numpy as np

from engine.units import Flags, Floats


def windows(rows: Floats, length: int) -> Floats:
    """Every run of `length` rows, along a new first axis; sliding_window_view costs ten times as much to call."""
    rows = np.ascontiguousarray(rows)
    shape = (length, len(rows) - length + 1, *rows.shape[1:])
    return np.ndarray(shape, rows.dtype, rows, strides=(rows.strides[0], *rows.strides))


class Lookback:
    """Puts the last rows of earlier blocks in front of each new one, for any number of named signals.

    Time is the first axis. Where there are several streams, they are the second.
    """

    def __init__(self, tails: dict[str, Floats] | None = None) -> None:
        self.tails = tails or {}

    def extend(self, name: str, block: Floats, rows: int) -> Floats:
        """Before the first block, its first row stands in for the past, so nothing starts with a step."""
        tail = self.tails[name] if name in self.tails else np.repeat(block[:1], rows, axis=0)
        joined = np.concatenate([tail, block])
        self.tails[name] = joined[len(block) :].copy()
        return joined

    def total(self, name: str, block: Flags) -> Floats:
        """For each row, how many have been set since the start."""
        totals = self.tails.get(name, 0) + block.cumsum(axis=0)
        self.tails[name] = totals[-1:]
        return totals

    @classmethod
    def side_by_side(cls, streams: Sequence["Lookback"]) -> "Lookback":
        return cls({name: np.concatenate([each.tails[name] for each in streams], axis=1) for name in streams[0].tails})

    def of_stream(self, index: int) -> "Lookback":
        return Lookback({name: tail[:, index : index + 1] for name, tail in self.tails.items()})
