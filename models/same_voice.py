"""Voiceprints, and whether two of them come from one person.

A voiceprint is a row of sums over some speech, so those of two stretches add up to that of both. It holds the
encoder's embedding, which is the better, and the streaming network's, which is there even when the encoder rests.
"""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from models import heads
from models.classes import CLASSES, MALE
from models.heads import VOICEPRINT_SIZE
from models.probability import Array, Labels, softmax, unit

SECONDS, ENCODED_SECONDS, _FAR = range(3)
_LOGITS = slice(3, 3 + len(CLASSES))
_EMBEDDINGS = slice(_LOGITS.stop, _LOGITS.stop + 2 * VOICEPRINT_SIZE)
SIZE = _EMBEDDINGS.stop

_INTERCEPTS, _AGREEMENT = [0, 5], 3  # places among the terms
_FURTHER_AGREEMENT = 1.0
_ENOUGH_SECONDS = 6.0
_LEAST_SECONDS = 0.2


def voiceprints(seconds: Array, network: Array, head_outputs: Array | None = None) -> Array:
    """From short pieces' lengths, the network's embeddings and, if the encoder has heard them, the heads' outputs."""
    rows = np.zeros((len(seconds), SIZE), np.float32)
    rows[:, SECONDS], rows[:, -VOICEPRINT_SIZE:] = 1, network
    if head_outputs is not None:
        rows[:, ENCODED_SECONDS], rows[:, _FAR] = 1, head_outputs[:, heads.FAR]
        rows[:, _LOGITS] = head_outputs[:, : len(CLASSES)]
        rows[:, _EMBEDDINGS.start : -VOICEPRINT_SIZE] = unit(head_outputs[:, heads.VOICEPRINT])
    return rows * seconds[:, None].astype(np.float32)


def without_encoder(voiceprint: Array) -> Array:
    rest = voiceprint.copy()
    rest[..., ENCODED_SECONDS:-VOICEPRINT_SIZE] = 0
    return rest


def embeddings(rows: Array) -> Array:
    """(..., encoder or network, dimension)"""
    return rows[..., _EMBEDDINGS].reshape(*rows.shape[:-1], 2, VOICEPRINT_SIZE)


def _terms(first: Array, second: Array) -> Array:
    """Likeness of each embedding and agreement of class and line, then the same weighted by the speech's length.

    The first axis is the term's. Where the encoder has not heard both, the network's likeness has terms of its own.
    """
    pair = np.array(np.broadcast_arrays(first, second))
    encoder, network = unit(embeddings(pair)).prod(axis=0).sum(axis=-1).T
    encoded_seconds = pair[..., ENCODED_SECONDS]
    classes = softmax(pair[..., _LOGITS] / (encoded_seconds[..., None] + 1e-9))
    # A woman and a child are too often one voice read two ways, so only sounding like a man or not counts.
    man = classes[..., MALE]
    agreement = np.log(man.prod(axis=0) + (1 - man).prod(axis=0) + 0.01).T
    far = pair[..., _FAR] / (encoded_seconds + 1e-9)
    encoded = encoded_seconds.min(axis=0) >= _LEAST_SECONDS
    seconds = np.minimum(
        np.maximum(np.where(encoded, encoded_seconds, pair[..., SECONDS]), _LEAST_SECONDS), _ENOUGH_SECONDS
    )
    length, encoded = (1 / seconds).sum(axis=0).T ** -0.5, encoded.T
    with_encoder = np.array([np.ones_like(length), encoder, network, agreement, np.abs(far[0] - far[1]).T]) * encoded
    signs = np.concatenate([with_encoder, [~encoded, network * ~encoded]])
    return np.concatenate([signs, signs * length])


@dataclass(frozen=True, eq=False)
class SameVoice:
    """Compares voiceprints. Its thresholds were chosen on simulated calls between `dev` speakers."""

    VERSION: ClassVar[int] = 2

    coefficients: Array
    sharpness: Array
    """The log likelihood that one second of speech gains for each unit of cosine, by embedding."""
    split_log_odds: Array
    """(expected or not, constant or per unit of length): the odds under which one voice becomes two.

    They are well under even, because the split that is tried is the most favourable of many.
    """

    @classmethod
    def fit(cls, first: Array, second: Array, same: Labels) -> Self:
        from sklearn.linear_model import LogisticRegression

        regression = LogisticRegression(C=30, fit_intercept=False, class_weight="balanced", max_iter=2000)
        coefficients = regression.fit(_terms(first, second).T, same).coef_[0]
        # Some corpora's speaker ids are shared by a woman and a man, which teaches the fit to forgive that.
        coefficients[_AGREEMENT] += _FURTHER_AGREEMENT
        return cls(coefficients, sharpness=np.array([30.0, 10.0]), split_log_odds=np.array([[1.2, -1.5], [-0.6, -2.3]]))

    def decision_function(self, first: Array, second: Array) -> Array:
        """The log likelihood ratio of one person against two. Voiceprints broadcast against each other."""
        return _terms(first, second).T @ self.coefficients

    def oneness(self, first: Array, second: Array, two_expected: bool) -> Array:
        """For two clusters of one call, how far their log odds are above those at which they are two people."""
        constant, per_length = self.split_log_odds[0 if two_expected else 1]
        coefficients = self.coefficients.reshape(2, -1).copy()
        coefficients[:, _INTERCEPTS] -= [[constant], [per_length]]
        return _terms(first, second).T @ coefficients.ravel()
