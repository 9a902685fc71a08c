"""Turns the heads' estimates of age and arousal into something sure enough to show."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from models.probability import Array, Labels, logit, sigmoid

_YOUNGER_YEARS, _OLDER_YEARS = 50, 60
# Shares of the simulated parties, whose single turns on bad lines are harder than a call.
_FALSE_OLDER, _FALSE_RAISED = 0.022, 0.06
_FALSE_CALM = 0.15
_FALSE_ADULT = 0.3
_LEAST_EXAMPLES = 20


def arousal_cues(encoder: Array, network: Array, pitch_ratio: Array) -> Array:
    """A constant, the network's opinion, how far the pitch is above the usual for the class, and the encoder's opinion.

    The network has learnt vocal effort from shouts made by resynthesis, which carries over better than actors do.
    """
    octaves = np.nan_to_num(np.log2(pitch_ratio)).clip(-0.3, 1)
    return np.array([np.ones(len(octaves)), logit(network), octaves, logit(encoder)]).T


def _age_bounds(estimated: Array, actual: Array) -> Array:
    younger, older = estimated[actual < _YOUNGER_YEARS], estimated[actual >= _OLDER_YEARS]
    if min(len(younger), len(older)) < _LEAST_EXAMPLES:
        return np.array([-np.inf, np.inf])
    least_older = np.quantile(younger, 1 - _FALSE_OLDER)
    return np.array([min(np.quantile(older, _FALSE_ADULT), least_older), least_older])


def _arousal_step(cues: Array, raised: NDArray[np.bool_], corpora: Labels) -> tuple[Array, Array]:
    from sklearn.linear_model import LogisticRegression

    if min(raised.sum(), (~raised).sum()) < _LEAST_EXAMPLES:
        return np.zeros((2, 4)), np.array([[0.0, 1.0]] * 2)
    # Each corpus's calm speech weighs as much as its raised speech, so that knowing the corpus gains nothing.
    raised_counts, calm_counts = (np.bincount(corpora, marks) for marks in (raised, ~raised))
    importance = np.where(raised, 1, (raised_counts / np.maximum(calm_counts, 1))[corpora])
    weights, bounds = [], []
    for known in (cues * [1, 1, 1, 0], cues):
        regression = LogisticRegression(fit_intercept=False).fit(known, raised, importance)
        level = regression.predict_proba(known)[:, 1]
        least_raised = np.quantile(level[~raised], 1 - _FALSE_RAISED)
        weights.append(regression.coef_[0])
        bounds.append([min(np.quantile(level[raised], _FALSE_CALM), least_raised), least_raised])
    return np.array(weights), np.array(bounds)


@dataclass(frozen=True, eq=False)
class ProfileRules:
    """The thresholds of age, and the last step of arousal."""

    VERSION: ClassVar[int] = 1

    years: Array
    """A voice sounds adult under the first of these estimated ages, and older over the second."""
    arousal_weights: Array
    """For `arousal_cues`: first without the encoder's opinion, then with it."""
    arousal_bounds: Array
    """For each of those, the probability under which a voice is calm and the one over which it is raised."""

    @classmethod
    def fit(
        cls, estimated_years: Array, actual_years: Array, cues: Array, raised: NDArray[np.bool_], corpora: Labels
    ) -> Self:
        """The ages are adults'. What there are too few examples of is never shown."""
        return cls(_age_bounds(estimated_years, actual_years), *_arousal_step(cues, raised, corpora))

    def arousal_level(self, cues: Array, encoded: bool) -> Array:
        return sigmoid(cues @ self.arousal_weights[int(encoded)])
