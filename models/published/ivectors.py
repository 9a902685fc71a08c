"""I-vectors with cosine scoring, at the paper's size."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np

from models.ivector import BackgroundModel, CosineScorer, TotalVariability
from models.probability import Array, Labels
from models.published.scorer import Utterance

_BACKGROUND_FRAMES = 30_000
_BACKGROUND_ROUNDS, _VARIABILITY_ROUNDS = 15, 3


class IVectors:
    """The second paper's system: an i-vector for each gender, scored by cosine."""

    def __init__(self, components: int = 64, dimensions: int = 300) -> None:
        self._components, self._dimensions = components, dimensions

    def fit(self, utterances: Sequence[Utterance], labels: Labels) -> Self:
        every = math.ceil(sum(len(utterance.cepstra) for utterance in utterances) / _BACKGROUND_FRAMES)
        frames = np.concatenate([utterance.cepstra[::every] for utterance in utterances])
        self._background = BackgroundModel.fit(frames, self._components, _BACKGROUND_ROUNDS)
        statistics = self._statistics(utterances)
        self._variability = TotalVariability.fit(statistics, self._dimensions, _VARIABILITY_ROUNDS)
        self._cosine = CosineScorer.fit(self._variability.transform(statistics), labels)
        return self

    def predict_proba(self, utterances: Sequence[Utterance]) -> Array:
        return self._cosine.predict_proba(self._variability.transform(self._statistics(utterances)))

    def _statistics(self, utterances: Sequence[Utterance]) -> Array:
        return np.array([self._background.statistics(utterance.cepstra) for utterance in utterances])
