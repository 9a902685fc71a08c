"""Turns what the scorers say of age and arousal into something sure enough to show."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from models.classes import FEMALE, MALE
from models.heads import Traits
from models.network import Floats
from models.probability import Array, logit, sigmoid

AGE_PROBE, AROUSAL_PROBE = range(2)


def age_cues(traits: Traits, probabilities: Array) -> Array:
    """A constant, how far the voice is a woman's and not a man's, and the heads' estimate of its age."""
    woman = probabilities[:, FEMALE] / (probabilities[:, FEMALE] + probabilities[:, MALE])
    return np.array([np.ones(len(woman)), woman, traits.years]).T


def arousal_cues(effort: Array, pitch_ratio: Array) -> Array:
    """A constant, the network's opinion, and how far the pitch is above the usual for the class.

    The network has learnt vocal effort from shouts made by resynthesis, of which the actors have none.
    """
    octaves = np.nan_to_num(np.log2(pitch_ratio)).clip(-0.3, 1)
    return np.array([np.ones(len(octaves)), logit(effort), octaves]).T


@dataclass(frozen=True, eq=False)
class ProfileRules:
    """Age and arousal are each a weighted sum of a few cues, plus a linear probe of the encoder's features."""

    VERSION: ClassVar[int] = 2

    probes: Floats
    """(feature, probe)"""
    age_weights: Array
    """For `age_cues`."""
    age_bounds: Array
    """A voice sounds adult under the first of these values of `oldness`, and older over the second."""
    arousal_weights: Array
    """For `arousal_cues`: first for speech that the encoder has not heard, then for speech that it has."""
    arousal_bounds: Array
    """For each of those, the probability under which a voice is calm and the one over which it is raised."""

    def oldness(self, cues: Array, traits: Traits) -> Array:
        """Zero for the usual voice under 50, a woman's or a man's."""
        return cues @ self.age_weights + traits.probes[:, AGE_PROBE]

    def arousal_level(self, cues: Array, traits: Traits | None) -> Array:
        """There are no `traits` of speech that the encoder has not heard."""
        if traits is None:
            return sigmoid(cues @ self.arousal_weights[0])
        return sigmoid(cues @ self.arousal_weights[1] + traits.probes[:, AROUSAL_PROBE])
