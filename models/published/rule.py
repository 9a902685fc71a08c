"""The nearest-mean rule, and the baseline that it is measured against."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from models.pitch_rule import PitchRule
from models.probability import Array, Labels
from models.published.scorer import PITCH_STATISTICS, Utterance


def _mean_pitch_hz(utterances: Sequence[Utterance]) -> Array:
    return np.array([utterance.pitch_statistics[PITCH_STATISTICS.index("mean")] for utterance in utterances])


class NearestMean:
    """The first paper's rule: the class whose average f0 is nearest."""

    def fit(self, utterances: Sequence[Utterance], labels: Labels) -> Self:
        self._rule = PitchRule.fit(_mean_pitch_hz(utterances), labels)
        return self

    def predict_proba(self, utterances: Sequence[Utterance]) -> Array:
        return self._rule.predict_proba(_mean_pitch_hz(utterances))


class MajorityClass:
    """The baseline that always answers with the commonest class."""

    def fit(self, utterances: Sequence[Utterance], labels: Labels) -> Self:
        self._shares = np.bincount(labels) / len(labels)
        return self

    def predict_proba(self, utterances: Sequence[Utterance]) -> Array:
        return np.tile(self._shares, (len(utterances), 1))
