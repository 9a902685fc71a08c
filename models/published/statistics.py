"""Standard learners on statistics of pitch, energy and spectrum."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from models.probability import Array, Labels
from models.published.scorer import Utterance

FEATURE_SETS: dict[str, Callable[[Utterance], Sequence[Array]]] = {
    "f0": lambda each: [each.pitch_statistics],
    "f0+": lambda each: [each.pitch_statistics, each.voice_statistics],
    "MFCC": lambda each: [each.cepstral_statistics],
    "f0 and MFCC": lambda each: [each.pitch_statistics, each.cepstral_statistics],
    "f0+ and MFCC": lambda each: [each.pitch_statistics, each.voice_statistics, each.cepstral_statistics],
}


class _LinearClassifier(LinearRegression):
    """Regresses on each class's indicator; the largest wins."""

    def fit(self, rows: Array, labels: Labels) -> Self:
        super().fit(rows, np.eye(labels.max() + 1)[labels])
        return self

    def predict_proba(self, rows: Array) -> Array:
        shares = np.maximum(self.predict(rows), 1e-3)
        return shares / shares.sum(axis=1, keepdims=True)


LEARNERS: dict[str, Callable[[], Any]] = {
    "Logistic regression": partial(LogisticRegression, max_iter=1000),
    "Linear regression": _LinearClassifier,
    "Random forest": partial(RandomForestClassifier, random_state=0),
    "AdaBoost": partial(AdaBoostClassifier, random_state=0),
}


def feature_rows(utterances: Sequence[Utterance], features: str) -> Array:
    return np.array([np.concatenate(FEATURE_SETS[features](utterance)) for utterance in utterances])


class StatisticsScorer:
    """One of `LEARNERS`, with scikit-learn's defaults, on one of `FEATURE_SETS`."""

    def __init__(self, learner: str, features: str) -> None:
        self._features = features
        self._pipeline = make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler(), LEARNERS[learner]())

    def fit(self, utterances: Sequence[Utterance], labels: Labels) -> Self:
        self._pipeline.fit(feature_rows(utterances, self._features), labels)
        return self

    def predict_proba(self, utterances: Sequence[Utterance]) -> Array:
        return np.asarray(self._pipeline.predict_proba(feature_rows(utterances, self._features)))
