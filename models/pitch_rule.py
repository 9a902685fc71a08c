"""The nearest-mean rule: the class whose average f0 is nearest to the voice's."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from models.probability import Array, Labels, class_means, softmax


@dataclass(frozen=True, eq=False)
class PitchRule:
    """Scores a voice by how near its mean pitch is to each class's."""

    VERSION: ClassVar[int] = 1

    means_hz: Array
    spread_hz: Array

    @classmethod
    def fit(cls, mean_pitch_hz: Array, labels: Labels) -> Self:
        voiced = ~np.isnan(mean_pitch_hz)
        means_hz = class_means(mean_pitch_hz[voiced], labels[voiced])
        return cls(means_hz, np.asarray(np.nanstd(mean_pitch_hz - means_hz[labels]) + 1))

    def decision_function(self, mean_pitch_hz: Array) -> Array:
        """One spread for all classes, so the nearest mean wins. NaN, for no voiced speech, favours none."""
        return np.fmin(-0.5 * ((mean_pitch_hz[:, None] - self.means_hz) / self.spread_hz) ** 2, 0)

    def predict_proba(self, mean_pitch_hz: Array) -> Array:
        return softmax(self.decision_function(mean_pitch_hz))
