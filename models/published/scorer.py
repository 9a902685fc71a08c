"""What every published scorer takes, and how it is used."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from models.probability import Array, Labels

FRAME_MS = 20
COEFFICIENTS = 21
PITCH_STATISTICS = ("minimum", "maximum", "median", "mean", "deviation")
_WINDOW_FRAMES = 11


def _statistics(values: Array) -> Array:
    if not len(values):
        return np.full(len(PITCH_STATISTICS), np.nan)
    return np.array([values.min(), values.max(), np.median(values), values.mean(), values.std()])


def _perturbation(values: Array) -> float:
    """The mean change from one value to the next, against their mean. A NaN breaks the run."""
    changes = np.abs(np.diff(values))
    return np.nan if np.isnan(changes).all() else float(np.nanmean(changes) / (np.nanmean(values) + 1e-12))


@dataclass(frozen=True, eq=False)
class Utterance:
    """Speech with its pauses taken out. Statistics are NaN where there is nothing to measure."""

    cepstra: Array
    """For each 20 ms, the coefficients and then their deltas."""
    level_db: Array
    peaks: Array
    """The amplitude at each 10 ms."""
    pitch_hz: Mapping[int, Array] = field(default_factory=dict)
    """By step in milliseconds; NaN where unvoiced."""

    def first(self, seconds: float) -> "Utterance":
        frames = round(seconds * 1000 / FRAME_MS)
        contours = {step: hz[: frames * FRAME_MS // step] for step, hz in self.pitch_hz.items()}
        return Utterance(self.cepstra[:frames], self.level_db[:frames], self.peaks[: frames * FRAME_MS // 10], contours)

    @cached_property
    def pitch_statistics(self) -> Array:
        """In the order of `PITCH_STATISTICS`."""
        return _statistics(self.pitch_hz[10][self.pitch_hz[10] > 0])

    @cached_property
    def voice_statistics(self) -> Array:
        """Energy (minimum, maximum, median and deviation), jitter and shimmer."""
        energy = np.delete(_statistics(self.level_db), PITCH_STATISTICS.index("mean"))
        peaks = np.where(self.pitch_hz[10] > 0, self.peaks, np.nan)
        return np.append(energy, [_perturbation(1 / self.pitch_hz[10]), _perturbation(peaks)])

    @cached_property
    def cepstral_statistics(self) -> Array:
        """The mean and deviation of each coefficient and the energy in a sliding window, averaged over the speech."""
        rows = np.column_stack([self.cepstra[:, :COEFFICIENTS], self.level_db])
        if not len(rows):
            return np.full(2 * rows.shape[1], np.nan)
        windows = sliding_window_view(rows, min(_WINDOW_FRAMES, len(rows)), axis=0)
        return np.concatenate([windows.mean(axis=2).mean(axis=0), windows.std(axis=2).mean(axis=0)])


class Scorer(Protocol):
    """What every published system offers to the experiments."""

    def fit(self, utterances: Sequence[Utterance], labels: Labels) -> Self:
        """Labels count from 0, and each must occur."""

    def predict_proba(self, utterances: Sequence[Utterance]) -> Array:
        """(utterance, class)"""
