"""Learns how far to trust each scorer, given how much speech there is, how clean and how raised."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from models.classes import CHILD, FEMALE, MALE
from models.probability import Array, Labels, sigmoid

SCORERS = ("pitch", "ivector", "network", "encoder")
CLASS_SHARES = (0.43, 0.43, 0.14)
"""What the probabilities assume of a caller. A manifest's own shares say what was labelled, not who calls."""
TURN_SECONDS = 5.0
"""Speech beyond this comes from further turns, which average out a shout or a noise."""
ENOUGH_SECONDS = 20.0
"""More speech than this adds no confidence: what doubt is left lies in the voice."""
NO_TRUST = -30.0
"""The log trust in a scorer that a fusion was never fitted with."""

_FIRST_TRUST = float(np.log(0.3))
_CONTEXT_SIZE = 5
_SCORE_LIMIT = 8.0
_USUAL_RAISED = 0.3
_LAPSE = 0.004
_WRONG_LABEL_SHARE = 0.01


def context_of(seconds: Array, raised: Array, clean: Array) -> Array:
    """The fusion's view of the circumstances: a constant, then each of them centred."""
    amount = np.log(np.minimum(np.maximum(seconds, 0.2), TURN_SECONDS) / 1.5)
    turns = np.log(np.minimum(np.maximum(seconds, TURN_SECONDS), ENOUGH_SECONDS) / TURN_SECONDS)
    return np.array([np.ones(len(amount)), amount, raised - _USUAL_RAISED, clean - 0.6, turns]).T


@dataclass(frozen=True, eq=False)
class Fusion:
    """Turns the scorers' logits, as (voice, scorer, class), into probabilities. Context is from `context_of`."""

    VERSION: ClassVar[int] = 2

    log_trust: Array
    """(question, scorer, context). Trust is its exponential, so no scorer is ever used backwards."""
    bias: Array
    """(question, context)"""
    thresholds: Array
    """The probability at which each class is shown."""
    raised_caution: Array
    """What a fully raised voice adds to each threshold. Unfamiliar ones err upwards, more than calibration can know."""
    most_not_speech: Array
    """There is no answer if the network, or the encoder, finds it likelier than this that the sound is not words."""

    @classmethod
    def untrained(cls, with_encoder: bool) -> Self:
        """Where fitting starts, with the thresholds chosen on `dev`."""
        trust = [0.05, 0.05, 0.35, 0.5] if with_encoder else [0.1, 0.1, 0.7]
        log_trust = np.zeros((2, len(trust), _CONTEXT_SIZE))
        log_trust[:, :, 0] = np.log(trust)
        return cls(
            log_trust,
            bias=np.zeros((2, _CONTEXT_SIZE)),
            thresholds=np.array([0.8, 0.8, 0.6] if with_encoder else [0.82, 0.82, 0.62]),
            raised_caution=np.array([0.0, 0.0, 0.15] if with_encoder else [0.04, 0.0, 0.25]),
            # The network gives speech, even in noise, under 0.001. Sneezes and cries that get this far have over 0.005.
            most_not_speech=np.array([0.004, 0.015]),
        )

    def fit(self, logits: Array, context: Array, labels: Labels, weights: Array, inertia: float) -> "Fusion":
        """A fusion for these examples. `inertia` holds it near this one, against the sum of `weights`."""
        from scipy.optimize import minimize

        questions = self._questions(logits)
        # With no example of a class, nothing here can say how likely it is.
        asked = np.array([{FEMALE, MALE} <= set(labels), CHILD in labels and (labels != CHILD).any()])
        # A scorer that has no say yet is given a little, or nothing could move it.
        log_trust = self.log_trust.copy()
        log_trust[asked, :, 0] = np.where(log_trust[asked, :, 0] == NO_TRUST, _FIRST_TRUST, log_trust[asked, :, 0])
        start = np.concatenate([log_trust.ravel(), self.bias.ravel()])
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

    def trust(self, context: Array) -> Array:
        """(voice, question, scorer)"""
        return np.exp(context @ self.log_trust.mT).transpose(1, 0, 2)

    def _questions(self, logits: Array) -> Array:
        """Each of its scorers' log odds of (woman against man, child against adult), softly bounded."""
        own = logits[:, : self.log_trust.shape[1]]
        female, male = own[..., FEMALE], own[..., MALE]
        odds = np.array([female - male, own[..., CHILD] - np.logaddexp(female, male)]).transpose(1, 0, 2)
        return _SCORE_LIMIT * np.tanh(odds / _SCORE_LIMIT)

    def _log_odds(self, questions: Array, context: Array) -> Array:
        return (self.trust(context) * questions).sum(axis=-1) + context @ self.bias.T

    def predict_proba(self, logits: Array, context: Array) -> Array:
        female, child = (_LAPSE + (1 - 2 * _LAPSE) * sigmoid(self._log_odds(self._questions(logits), context))).T
        return np.array([female * (1 - child), (1 - female) * (1 - child), child]).T
