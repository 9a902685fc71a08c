"""Fits everything that comes after the network: the pitch rule, i-vectors, fusion and voice comparison."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from engine.analysis.evidence import Evidence, score, sketches, summands
from engine.analysis.reading import LEAST_SECONDS
from engine.errors import InputError
from engine.signal.chain import Frames, frames_of
from engine.training.degrade import Surroundings
from engine.training.examples import Examples, Recipe, Spoken
from engine.units import to_frames, to_samples
from models.classes import CHILD, CLASSES
from models.fusion import CLASS_SHARES, Fusion
from models.ivector import BackgroundModel, CosineScorer, TotalVariability
from models.model import Model
from models.network import Network
from models.pitch_rule import PitchRule
from models.probability import Labels
from models.same_voice import SameVoice

Progress = Callable[[str, int, int], None]
"""Told the stage, how much of it is done, and of how much."""

# Dev's raised voices are like the training ones. In a corpus left out, raised men erred five times as often as women.
_RAISED_LEAN = 0.9
_IVECTOR_SIZE = 64
_USUAL_CHILD_HZ = 260.0  # for a corpus that has none
_BACKGROUND_EXAMPLES = 1500
_SCORER_RECIPE = Recipe(class_shares=(0.38, 0.38, 0.24, 0))
# Calibration wants real voices, in the shares that the probabilities are to assume.
_FUSION_RECIPE = Recipe(class_shares=(*CLASS_SHARES, 0), raised_share=0.12, resized_shares=(0, 0, 0), speed_spread=0)


def _heard(examples: Examples, network: Network, rng: np.random.Generator) -> tuple[Frames, int]:
    example = examples.draw(to_frames(np.exp(rng.uniform(np.log(0.8), np.log(6)))), rng)
    return frames_of(example.samples, network), example.label


def _gather(
    examples: Examples, network: Network, background: BackgroundModel, count: int, stage: str, progress: Progress
) -> tuple[list[Evidence], Labels]:
    rng = np.random.default_rng(1)
    voices, labels = [], []
    for done in range(count):
        frames, label = _heard(examples, network, rng)
        evidence = Evidence.of_speech(frames, background)
        if evidence.seconds >= LEAST_SECONDS:
            voices.append(evidence)
            labels.append(label)
        progress(stage, done + 1, count)
    return voices, np.array(labels)


def _fit_fusion(
    model: Model, speech: Sequence[Spoken], surroundings: Surroundings, count: int, progress: Progress
) -> Model:
    """Moves the model's fusion towards `speech`, heard `count` times on random lines."""
    examples = Examples(speech, surroundings, _FUSION_RECIPE)
    voices, labels = _gather(examples, model.network, model.background, count, "fusion", progress)
    scores = score(voices, model)
    # Draws repeat the same people, so it is the speakers who count against the inertia.
    weights = np.full(len(labels), min(1, 4 * examples.speaker_count / len(labels)))
    fusion = model.fusion.fit(scores.logits, scores.context, labels, weights, inertia=1.0)
    return replace(model, fusion=fusion.leaning_to_men(_RAISED_LEAN))


def _fit_pitch_rule(speech: Sequence[Spoken], network: Network, background: BackgroundModel, each: int) -> PitchRule:
    """The rule is the published one, so its means are those of calm speech as it was recorded."""
    pitch_hz, labels = [], []
    for label, name in enumerate(CLASSES):
        own = [spoken for spoken in speech if spoken.clip.label == name]
        own = [spoken for spoken in own if not spoken.clip.aroused] or own
        for spoken in own[:: max(1, len(own) // each)]:
            frames = frames_of(spoken.samples[: to_samples(6)], network)
            pitch_hz.append(Evidence.of_speech(frames, background).mean_pitch_hz)
            labels.append(label)
    if CHILD not in labels:
        pitch_hz.append(_USUAL_CHILD_HZ)
        labels.append(CHILD)
    return PitchRule.fit(np.array(pitch_hz), np.array(labels))


def _fit_same_voice(examples: Examples, network: Network, count: int, progress: Progress) -> SameVoice:
    """Each pair shares one line, as two voices in a call do, so that the line itself says nothing."""
    rng = np.random.default_rng(2)
    pairs, same = [], []
    for done in range(count):
        one_person = bool(done % 2)
        samples, change_frame = examples.draw_pair(one_person, rng)
        frames = frames_of(samples, network)
        rows, spoken = summands(frames), np.flatnonzero(frames.speech)
        before, after = spoken[spoken < change_frame], spoken[spoken >= change_frame]
        for seconds in np.exp(rng.uniform(np.log(0.3), np.log(3), 3)):
            if min(len(before), len(after)) >= to_frames(LEAST_SECONDS):
                sums = np.array([rows[before].sum(axis=0), rows[after[: to_frames(seconds)]].sum(axis=0)])
                pairs.append(sketches(sums, network)[0])
                same.append(one_person)
        progress("voices", done + 1, count)
    first, second = np.array(pairs).transpose(1, 0, 2)
    return SameVoice.fit(first, second, np.array(same))


def fit_backend(
    network: Network,
    train: Sequence[Spoken],
    dev: Sequence[Spoken],
    surroundings: Surroundings,
    count: int,
    progress: Progress,
) -> Model:
    """The scorers learn from `count` examples of `train`; what weighs them learns from `dev`."""
    examples, rng = Examples(train, surroundings, _SCORER_RECIPE), np.random.default_rng(0)
    heard = (_heard(examples, network, rng)[0] for _ in range(min(count, _BACKGROUND_EXAMPLES)))
    background = BackgroundModel.fit(np.concatenate([frames.cepstra[frames.speech] for frames in heard]))
    voices, labels = _gather(examples, network, background, count, "i-vectors", progress)
    if len(set(labels)) < len(CLASSES):
        raise InputError("the network finds too little speech in the clips: train it for more steps")
    statistics = np.array([voice.baum_welch for voice in voices])
    variability = TotalVariability.fit(statistics, _IVECTOR_SIZE)
    model = Model(
        network,
        _fit_pitch_rule(train, network, background, count // 20),
        background,
        variability,
        CosineScorer.fit(variability.transform(statistics), labels),
        Fusion.untrained(),
        _fit_same_voice(Examples(dev, surroundings, _FUSION_RECIPE), network, count // 4, progress),
    )
    return _fit_fusion(model, dev, surroundings, count // 2, progress)
