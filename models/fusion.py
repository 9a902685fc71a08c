"""Learns how far to trust each scorer, given how much speech there is, how clean and how raised."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from models.classes import CHILD, FEMALE, MALE
from models.probability import Array, Labels, sigmoid

SCORERS = ("pitch", "ivector", "network")
CLASS_SHARES = (0.43, 0.43, 0.14)
"""What the probabilities assume of a caller. A manifest's own shares say what was labelled, not who calls."""
ENOUGH_SECONDS = 5.0
"""More speech than this adds no confidence: what doubt is left lies in the voice."""

_SCORE_LIMIT = 8.0
_USUAL_RAISED = 0.3
_LAPSE = 0.004
_WRONG_LABEL_SHARE = 0.01


def context_of(seconds: Array, raised: Array, clean: Array) -> Array:
    """The fusion's view of the circumstances: a constant, then each of them centred."""
    amount = np.log(np.minimum(np.maximum(seconds, 0.2), ENOUGH_SECONDS) / 1.5)
    return np.array([np.ones(len(amount)), amount, raised - _USUAL_RAISED, clean - 0.6]).T


def _questions(logits: Array) -> Array:
    """Each scorer's log odds of (woman against man, child against adult), softly bounded."""
    female, male = logits[..., FEMALE], logits[..., MALE]
    odds = np.array([female - male, logits[..., CHILD] - np.logaddexp(female, male)]).transpose(1, 0, 2)
    return _SCORE_LIMIT * np.tanh(odds / _SCORE_LIMIT)


@dataclass(frozen=True, eq=False)
class Fusion:
    """Logits are (voice, scorer, class) and context is from `context_of`."""

    log_trust: Array
    """(question, scorer, context). Trust is its exponential, so no scorer is ever used backwards."""
    bias: Array
    """(question, context)"""
    thresholds: Array
    """The probability at which each class is shown."""

    @classmethod
    def untrained(cls) -> Self:
        log_trust = np.zeros((2, len(SCORERS), 4))
        log_trust[:, :, 0] = np.log([0.1, 0.1, 0.7])
        return cls(log_trust, np.zeros((2, 4)), np.array([0.82, 0.82, 0.62]))

    def fit(self, logits: Array, context: Array, labels: Labels, weights: Array, inertia: float) -> "Fusion":
        """A fusion for these examples. `inertia` holds it near this one, against the sum of `weights`."""
        from scipy.optimize import minimize

        start = np.concatenate([self.log_trust.ravel(), self.bias.ravel()])
        questions = _questions(logits)
        # With no example of a class, nothing here can say how likely it is.
        asked = np.array([{FEMALE, MALE} <= set(labels), CHILD in labels and (labels != CHILD).any()])
        counts = weights[:, None] * np.stack([labels != CHILD, np.ones(len(labels))], axis=1) * asked
        signs = np.where(np.stack([labels == FEMALE, labels == CHILD], axis=1), 1, -1)

        def with_values(values: Array) -> "Fusion":
            log_trust, bias = np.split(values, [self.log_trust.size])
            return replace(self, log_trust=log_trust.reshape(self.log_trust.shape), bias=bias.reshape(self.bias.shape))

        def cost(values: Array) -> float:
            right = sigmoid(signs * with_values(values)._log_odds(questions, context))
            surprise = -np.log(_WRONG_LABEL_SHARE + (1 - 2 * _WRONG_LABEL_SHARE) * right)
            return float((counts * surprise).sum() + inertia * ((values - start) ** 2).sum())

        return with_values(minimize(cost, start, method="L-BFGS-B").x)

    def leaning_to_men(self, log_odds: float) -> Self:
        """Moves woman against man by `log_odds` for a fully raised voice, and not at all for a calm one."""
        return replace(self, bias=self.bias - log_odds * np.array([[_USUAL_RAISED, 0, 1, 0], [0, 0, 0, 0]]))

    def trust(self, context: Array) -> Array:
        """(voice, question, scorer)"""
        return np.exp(context @ self.log_trust.mT).transpose(1, 0, 2)

    def _log_odds(self, questions: Array, context: Array) -> Array:
        return (self.trust(context) * questions).sum(axis=-1) + context @ self.bias.T

    def predict_proba(self, logits: Array, context: Array) -> Array:
        female, child = (_LAPSE + (1 - 2 * _LAPSE) * sigmoid(self._log_odds(_questions(logits), context))).T
        return np.array([female * (1 - child), (1 - female) * (1 - child), child]).T
