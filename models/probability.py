"""Small pieces of arithmetic that scipy.special has too, but takes a tenth of a second to import."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating]
Labels = NDArray[np.integer]


def softmax(logits: Array) -> Array:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def sigmoid(logits: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(0.5 * logits)


def logit(probabilities: Array) -> Array:
    """The inverse of `sigmoid`, kept finite at 0 and 1."""
    return np.log((probabilities + 1e-4) / (1 + 1e-4 - probabilities))


def class_means(rows: Array, labels: Labels) -> Array:
    """Labels count from 0, and each must occur."""
    return np.array([rows[labels == label].mean(axis=0) for label in range(labels.max() + 1)])


def unit(vectors: Array) -> Array:
    """Scaled to length 1 along the last axis. Zeros stay zeros."""
    return vectors / np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True) + 1e-12)
