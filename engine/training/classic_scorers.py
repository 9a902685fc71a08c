"""Fits the two scorers that come from the papers: the pitch rule and the i-vectors."""

from collections.abc import Iterator, Sequence

import numpy as np

from engine.analysis.reading import LEAST_SECONDS
from engine.errors import InputError
from engine.progress import Progress, tracked
from engine.signal.chain import frames_of
from engine.training.degrade import Surroundings
from engine.training.examples import Examples, Recipe, Spoken
from engine.units import Floats, to_frames, to_samples
from models.classes import CHILD, CLASSES
from models.ivector import BackgroundModel, CosineScorer, TotalVariability
from models.network import Network
from models.pitch_rule import PitchRule

_IVECTOR_SIZE = 64
_USUAL_CHILD_HZ = 260.0  # for a corpus that has none
_PITCH_CLIPS_EACH = 400
_BACKGROUND_EXAMPLES, _MOST_EXAMPLES = 1500, 8000
_RECIPE = Recipe(class_shares=(0.38, 0.38, 0.24, 0))


def fit_pitch_rule(speech: Sequence[Spoken], network: Network) -> PitchRule:
    """The rule is the published one, so its means are those of calm speech as it was recorded."""
    pitch_hz, labels = [], []
    for label, name in enumerate(CLASSES):
        own = [spoken for spoken in speech if spoken.clip.label == name]
        own = [spoken for spoken in own if not spoken.clip.aroused] or own
        for spoken in own[:: max(1, len(own) // _PITCH_CLIPS_EACH)]:
            contour = frames_of(spoken.samples[: to_samples(6)], network).pitch_hz
            pitch_hz.append(np.nanmean(contour) if (contour > 0).any() else np.nan)
            labels.append(label)
    if CHILD not in labels:
        pitch_hz.append(_USUAL_CHILD_HZ)
        labels.append(CHILD)
    return PitchRule.fit(np.array(pitch_hz), np.array(labels))


def fit_ivectors(
    speech: Sequence[Spoken], surroundings: Surroundings, network: Network, progress: Progress
) -> tuple[BackgroundModel, TotalVariability, CosineScorer]:
    examples, rng = Examples(speech, surroundings, _RECIPE), np.random.default_rng(0)

    def heard() -> Iterator[tuple[Floats, int]]:
        for _ in tracked(range(min(_MOST_EXAMPLES, 3 * len(speech) + 200)), "i-vectors", progress):
            example = examples.draw(to_frames(np.exp(rng.uniform(np.log(0.8), np.log(6)))), rng)
            frames = frames_of(example.samples, network)
            if frames.speech.sum() >= to_frames(LEAST_SECONDS):
                yield frames.cepstra[frames.speech], example.label

    found = list(heard())
    labels = np.array([label for _, label in found])
    if len(set(labels)) < len(CLASSES):
        raise InputError("the network finds too little speech in the clips: train it for more steps")
    background = BackgroundModel.fit(np.concatenate([cepstra for cepstra, _ in found[:_BACKGROUND_EXAMPLES]]))
    statistics = np.array([background.statistics(cepstra) for cepstra, _ in found])
    variability = TotalVariability.fit(statistics, _IVECTOR_SIZE)
    return background, variability, CosineScorer.fit(variability.transform(statistics), labels)
