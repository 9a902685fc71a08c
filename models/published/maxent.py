"""A maximum-entropy text classifier, whose words are pitch values or binned statistics."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from models.probability import Array, Labels
from models.published.scorer import Utterance
from models.published.statistics import feature_rows

_WORD_HZ = 10
_WORDS = 1000
_PITCH_BINS = (10, 10, 10, 10, 0.1)
_VOICE_BINS = (1, 1, 1, 1, 0.005, 0.01)  # decibels, then jitter and shimmer; the paper gives none for these
_NO_BIN = 10**6


def ngrams(pitch_hz: Array) -> Labels:
    """The 1- to 3-grams of the voiced values, rounded to 10 Hz, each as one number."""
    words = np.round(pitch_hz[pitch_hz > 0] / _WORD_HZ).astype(np.int64)
    pairs = words[:-1] * _WORDS + words[1:]
    return np.concatenate([words, pairs, pairs[:-1] * _WORDS + words[2:]])


class _MaxEnt(ABC):
    @abstractmethod
    def _texts(self, utterances: Sequence[Utterance]) -> Sequence[Labels]:
        """Each utterance's words, as numbers from 0."""

    def fit(self, utterances: Sequence[Utterance], labels: Labels) -> Self:
        texts = self._texts(utterances)
        # With a word below and one above all others, so that it is never empty and every search lands inside it.
        self._vocabulary = np.unique(np.concatenate([*texts, [-1, np.iinfo(np.int64).max]]))
        self._regression = LogisticRegression(C=10, max_iter=1000).fit(self._bags(texts), labels)
        return self

    def predict_proba(self, utterances: Sequence[Utterance]) -> Array:
        return np.asarray(self._regression.predict_proba(self._bags(self._texts(utterances))))

    def _bags(self, texts: Sequence[Labels]) -> sparse.csr_matrix:
        """The root of each known word's share of its text, so that long and short texts weigh the same."""
        words, lengths = np.concatenate(texts), np.array([len(text) for text in texts])
        rows, columns = np.repeat(np.arange(len(texts)), lengths), np.searchsorted(self._vocabulary, words)
        known = self._vocabulary[columns] == words
        shape = (len(texts), len(self._vocabulary))
        return sparse.csr_matrix((1 / lengths[rows[known]], (rows[known], columns[known])), shape).sqrt()


class Trajectories(_MaxEnt):
    """Reads the pitch contour as a text, with each rounded f0 value as a word."""

    def __init__(self, step_ms: int) -> None:
        self._step_ms = step_ms

    def _texts(self, utterances: Sequence[Utterance]) -> Sequence[Labels]:
        return [ngrams(utterance.pitch_hz[self._step_ms]) for utterance in utterances]


class BinnedStatistics(_MaxEnt):
    """Reads binned pitch statistics as words, to compare the trajectories with. `features` is f0 or f0+."""

    def __init__(self, features: str = "f0") -> None:
        self._features = features
        self._widths = {"f0": _PITCH_BINS, "f0+": _PITCH_BINS + _VOICE_BINS}[features]

    def _texts(self, utterances: Sequence[Utterance]) -> Sequence[Labels]:
        bins = np.nan_to_num(np.round(feature_rows(utterances, self._features) / self._widths), nan=_NO_BIN)
        return list(bins.astype(np.int64) + 4 * _NO_BIN * np.arange(1, len(self._widths) + 1))
