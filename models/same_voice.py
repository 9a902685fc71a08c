"""Whether two stretches of speech in one call come from one person."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from models.probability import Array, Labels

_ENOUGH_SECONDS = 6.0


def sketch(voiceprints: Array, probabilities: Array, seconds: Array) -> Array:
    """One row for each stretch, with all that the comparison needs."""
    return np.concatenate([1 / np.minimum(seconds, _ENOUGH_SECONDS)[:, None], probabilities, voiceprints], axis=1)


def _terms(first: Array, second: Array) -> Array:
    products = first * second
    brevity = np.sqrt(first[..., 0] + second[..., 0])
    likeness = products[..., 4:].sum(axis=-1)
    agreement = np.log(products[..., 1:4].sum(axis=-1) + 0.01)
    return np.array([likeness, likeness / brevity, agreement, agreement / brevity, 1 / brevity, np.ones_like(brevity)])


@dataclass(frozen=True, eq=False)
class SameVoice:
    coefficients: Array

    @classmethod
    def fit(cls, first: Array, second: Array, same: Labels) -> Self:
        from sklearn.linear_model import LogisticRegression

        regression = LogisticRegression(C=10, fit_intercept=False, class_weight="balanced", max_iter=1000)
        return cls(regression.fit(_terms(first, second).T, same).coef_[0])

    def decision_function(self, first: Array, second: Array) -> Array:
        """The log likelihood ratio of one person against two. Sketches broadcast against each other."""
        return (_terms(first, second).T @ self.coefficients).T
