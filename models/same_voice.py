"""Whether two stretches of speech in one call come from one person."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from models.probability import Array, Labels

_ENOUGH_SECONDS = 6.0
_BREVITY, _CLEAN, _CLASSES, _VOICEPRINT = 0, 1, slice(2, 5), slice(5, None)


def sketch(voiceprints: Array, probabilities: Array, seconds: Array, clean: Array) -> Array:
    """One row for each stretch, with all that the comparison needs."""
    brevity = 1 / np.minimum(seconds, _ENOUGH_SECONDS)
    return np.concatenate([brevity[:, None], clean[:, None], probabilities, voiceprints], axis=1)


def _terms(first: Array, second: Array) -> Array:
    """Likeness of voiceprint and agreement of class, each worth more the longer and cleaner the speech."""
    products = first * second
    length = (first[..., _BREVITY] + second[..., _BREVITY]) ** -0.5
    likeness = products[..., _VOICEPRINT].sum(axis=-1)
    agreement = np.log(products[..., _CLASSES].sum(axis=-1) + 0.01)
    signs = np.array([likeness, agreement, np.ones_like(length)])
    return np.concatenate([signs, signs * length, signs * (length * products[..., _CLEAN])])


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
