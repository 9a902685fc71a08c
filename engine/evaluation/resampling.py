"""Intervals from resampling speakers, because one person's clips are right or wrong together."""

from collections.abc import Callable, Sequence

import numpy as np

from engine.evaluation.tables import Estimate
from models.probability import Array, Labels

_DRAWS = 1000
_DRAWS_AT_ONCE = 100
_TAIL = 0.025


class Resampled:
    """Gives a share with its bootstrap interval, from tallies as (clip, column) and each clip's speaker."""

    def __init__(self, tallies: Array, speakers: Sequence[str]) -> None:
        names, index = np.unique(speakers, return_inverse=True)
        self._speakers = len(names)
        by_speaker = np.zeros((self._speakers, tallies.shape[1]))
        np.add.at(by_speaker, index, tallies)
        rng, chances = np.random.default_rng(0), np.full(self._speakers, 1 / self._speakers)
        draws = [
            rng.multinomial(self._speakers, chances, _DRAWS_AT_ONCE) @ by_speaker
            for _ in range(_DRAWS // _DRAWS_AT_ONCE)
        ]
        self._totals = np.concatenate([by_speaker.sum(axis=0, keepdims=True), *draws])

    def percent(self, share: Callable[[Array], Array], least: float = 0) -> Estimate | None:
        """`share` takes totals as (draw, column). `least` is -1 for a difference of shares."""
        with np.errstate(invalid="ignore", divide="ignore"):
            shares = share(self._totals)
        value = float(shares[0])
        if np.isnan(value):
            return None
        low, high = np.nanquantile(shares, [_TAIL, 1 - _TAIL]).tolist()
        if high - low < 1e-12:
            # Speakers who all agree show no spread. This is the share of people that so few could have missed.
            unseen = 1 - _TAIL ** (1 / self._speakers)
            low, high = value - (value - least) * unseen, value + (1 - value) * unseen
        return Estimate(100 * value, 100 * min(low, value), 100 * max(high, value))


def mean_percent(values: Array, speakers: Sequence[str], least: float = 0) -> Estimate | None:
    if not len(values):
        return None
    resampled = Resampled(np.column_stack([values, np.ones(len(values))]), speakers)
    return resampled.percent(lambda totals: totals[:, 0] / totals[:, 1], least)


def f_score(truth: Labels, chosen: Labels, speakers: Sequence[str]) -> Estimate | None:
    """The mean over the classes that occur in `truth`. With only one, nothing could be a false alarm."""
    classes = np.unique(truth)
    if len(classes) < 2:
        return None
    real, said = truth[:, None] == classes, chosen[:, None] == classes

    def share(totals: Array) -> Array:
        hits, real_count, said_count = np.split(totals, 3, axis=1)
        scores = np.where(real_count > 0, 2 * hits / (real_count + said_count), 0)
        return scores.sum(axis=1) / (real_count > 0).sum(axis=1)

    return Resampled(np.column_stack([real & said, real, said]).astype(float), speakers).percent(share)
