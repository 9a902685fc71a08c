"""A voice's age group and arousal. Each is given only when it is sure."""

from dataclasses import replace

import numpy as np

from engine.analysis.evidence import Evidence, described
from engine.schema.voices import AgeGroup, Arousal, Label, Reading
from models.heads import traits_of
from models.model import Model
from models.probability import Array
from models.profile import arousal_cues

LEAST_AGE_SECONDS = 1.5
LEAST_AROUSAL_SECONDS = 0.8
_SURELY_ADULT = 0.85


def age_group(label: Label, child_probability: float, years: float | None, model: Model) -> AgeGroup | None:
    """`years` is the encoder's estimate, if it has heard enough."""
    if label is Label.CHILD:
        return AgeGroup.CHILD
    if label is Label.LISTENING or years is None or child_probability > 1 - _SURELY_ADULT:
        return None
    most_adult, least_older = model.profile.years
    return AgeGroup.OLDER if years > least_older else AgeGroup.ADULT if years < most_adult else None


def arousal_cues_of(evidence: Evidence, probabilities: Array, model: Model) -> Array:
    """One row of `arousal_cues`. `probabilities` of the classes say what pitch would be usual."""
    _, context, _ = described(evidence.sums[None], model.network)
    pitch_ratio = np.array([evidence.mean_pitch_hz / (probabilities @ model.pitch_rule.means_hz)])
    return arousal_cues(context[:, 0], pitch_ratio)


def with_arousal(reading: Reading, evidence: Evidence | None, model: Model) -> Reading:
    """Adds how raised the speech in `evidence` sounds. It must never be asked of an operator."""
    if evidence is None or evidence.seconds < LEAST_AROUSAL_SECONDS or not reading.probabilities:
        return reading
    cues = arousal_cues_of(evidence, np.array(reading.probabilities), model)
    # Late in a call the encoder hears only a sample, and a probe of a syllable or two would mislead.
    encoded = round(evidence.encoded_seconds, 2) >= LEAST_AROUSAL_SECONDS
    level = float(model.profile.arousal_level(cues, traits_of(evidence.head_sums[None]) if encoded else None)[0])
    most_calm, least_raised = model.profile.arousal_bounds[int(encoded)]
    arousal = Arousal.RAISED if level > least_raised else Arousal.CALM if level < most_calm else None
    return replace(reading, arousal=arousal, arousal_level=round(level, 3))
