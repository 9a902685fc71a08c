"""What is read from the encoder's features: class, line, age and a voiceprint, all in one pass."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from models.classes import NOT_SPEECH
from models.network import Floats
from models.probability import Array, sigmoid, softmax

VOICEPRINT_SIZE = 64
LOGITS = slice(0, NOT_SPEECH + 1)
FAR, AGE, AROUSAL = range(LOGITS.stop, LOGITS.stop + 3)
VOICEPRINT = slice(AROUSAL + 1, AROUSAL + 1 + VOICEPRINT_SIZE)
PROBED = slice(VOICEPRINT.stop, None)
"""By the probe of `models.profile`, which carries over to other speech better than `AROUSAL` does."""
OUTPUTS = PROBED.start + 1
USUAL_YEARS, YEARS_UNIT = 35.0, 15.0
"""The age output counts units from the usual age."""


@dataclass(frozen=True, eq=False)
class Traits:
    """What the heads say, with one row for each voice."""

    logits: Array
    """Woman, man and child."""
    not_words: Array
    """The probability that it is a noise, or a sound of the voice such as a laugh or a cough."""
    far: Array
    """The probability that it came through a room, a mobile's codec or a lossy connection."""
    years: Array
    probed: Array
    """A column for each of the probe's."""


@dataclass(frozen=True, eq=False)
class Heads:
    """One hidden layer, then a weight and linear outputs for each group of frames.

    A voice's outputs are the weighted mean of its groups', so evidence from any number of turns simply adds up.
    """

    VERSION: ClassVar[int] = 1

    hidden_weights: NDArray[np.float16]
    hidden_bias: Floats
    output_weights: Floats
    """The first column gives the logit of a group's weight."""
    output_bias: Floats

    @cached_property
    def _hidden_weights(self) -> Floats:
        return self.hidden_weights.astype(np.float32)

    def summands(self, features: Floats, probe: Floats) -> Floats:
        """For each group of frames: its weight, then its outputs times that weight."""
        rows = np.maximum(features @ self._hidden_weights + self.hidden_bias, 0) @ self.output_weights
        rows = np.concatenate([rows + self.output_bias, features @ probe], axis=1)
        rows[:, 0] = sigmoid(rows[:, 0])
        rows[:, 1:] *= rows[:, :1]
        return rows


def outputs_of(sums: Array) -> Array:
    """Takes rows of added `Heads.summands`. A row of zeros gives zeros."""
    return sums[:, 1:] / (sums[:, :1] + 1e-9)


def traits_of(sums: Array) -> Traits:
    outputs = outputs_of(sums)
    return Traits(
        outputs[:, :NOT_SPEECH],
        softmax(outputs[:, LOGITS])[:, NOT_SPEECH],
        sigmoid(outputs[:, FAR]),
        USUAL_YEARS + YEARS_UNIT * outputs[:, AGE],
        outputs[:, PROBED],
    )
