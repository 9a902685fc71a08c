"""Turns what the scorers say of age and arousal into something sure enough to show."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from models.heads import Traits
from models.network import Floats
from models.probability import Array, logit, sigmoid


def arousal_cues(effort: Array, pitch_ratio: Array) -> Array:
    """A constant, the network's opinion, and how far the pitch is above the usual for the class.

    The network has learnt vocal effort from shouts made by resynthesis, of which the actors have none.
    """
    octaves = np.nan_to_num(np.log2(pitch_ratio)).clip(-0.3, 1)
    return np.array([np.ones(len(octaves)), logit(effort), octaves]).T


@dataclass(frozen=True, eq=False)
class ProfileRules:
    """The thresholds of age, and the last step of arousal."""

    VERSION: ClassVar[int] = 2

    years: Array
    """A voice sounds adult under the first of these estimated ages, and older over the second."""
    probe: Floats
    """One column, which weighs the encoder's features into log odds of arousal."""
    arousal_weights: Array
    """For `arousal_cues`: first for speech that the encoder has not heard, then for speech that it has."""
    arousal_bounds: Array
    """For each of those, the probability under which a voice is calm and the one over which it is raised."""

    def arousal_level(self, cues: Array, traits: Traits | None) -> Array:
        """There are no `traits` of speech that the encoder has not heard."""
        if traits is None:
            return sigmoid(cues @ self.arousal_weights[0])
        return sigmoid(cues @ self.arousal_weights[1] + traits.probed[:, 0])
