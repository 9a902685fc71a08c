"""Moves a model's fusion and calibration towards a centre's own calls. The scorers stay as they are."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from engine.analysis.evidence import Evidence, score
from engine.analysis.offline import pieces_in
from engine.analysis.pieces import total_evidence
from engine.analysis.reading import LEAST_SECONDS
from engine.errors import InputError
from engine.progress import Progress
from engine.training.corpus import Corpus, Excerpt
from engine.training.degrade import Degrader, Surroundings, active_rms
from engine.training.manifest import Clip
from engine.training.sampling import class_numbers, sample, speakers_by_class
from engine.units import RATE_HZ, to_samples
from models.classes import CHILD, CLASSES, FEMALE, MALE
from models.fusion import CLASS_SHARES
from models.model import Model
from models.probability import Array, Labels

LEAST_SPEAKERS = 3
"""Of a class, before it may move anything."""

_MOST_SPEAKERS, _CLIPS_EACH = 300, 2
# A live call is read from its first syllables on, so the fusion must be right about brief speech too.
_STRETCHES_SECONDS = (1.0, 2.5, 7.0)
_WEIGHT_OF_A_SPEAKER = 2.0
_INERTIA = 2.0

ScoredStretch = tuple[Array, Array]
"""The scorers' logits for one stretch of speech, and its context."""


def _hearings(surroundings: Surroundings, excerpt: Excerpt, model: Model) -> list[ScoredStretch]:
    """Each stretch as it was recorded, and on a worse line, so that quiet calls do not teach overconfidence."""
    speech = excerpt.callers_speech(model)
    rng = np.random.default_rng(zlib.crc32(speech.tobytes()))
    degrader = Degrader(surroundings, [speech])
    voices: list[Evidence] = []
    for length in sorted({min(to_samples(seconds), len(speech)) for seconds in _STRETCHES_SECONDS}):
        stretch = speech[rng.integers(len(speech) - length + 1) :][:length]
        if length >= to_samples(LEAST_SECONDS) and active_rms(stretch) > 1e-6:
            worse, _ = degrader.apply(stretch, rng, voices=False)
            voices += filter(None, (total_evidence(pieces_in(each, RATE_HZ, model)) for each in (stretch, worse)))
    voices = [voice for voice in voices if voice.seconds >= LEAST_SECONDS]
    if not voices:
        return []
    scores = score(voices, model)
    return [(scores.logits[row], scores.context[row]) for row in np.flatnonzero(scores.not_speech < 0.5)]


def _usable(clips: Sequence[Clip]) -> list[Clip]:
    """From one class alone, a fusion would learn to call everyone that."""
    counts = {label: len(speakers) for label, speakers in speakers_by_class(clips).items()}
    if min(counts["female"], counts["male"]) < LEAST_SPEAKERS:
        raise InputError(
            f"a refit needs the speech of at least {LEAST_SPEAKERS} women and {LEAST_SPEAKERS} men besides those held "
            f"out for the test; this manifest has {counts['female']} and {counts['male']}"
        )
    return [clip for clip in clips if counts[clip.label] >= LEAST_SPEAKERS]


def example_weights(speakers: Sequence[str], labels: Labels) -> Array:
    """Each speaker of a class weighs the same, and the classes keep their assumed shares.

    The scarcer of women and men sets the total. Children count only if there are enough to fill their share, for a
    handful made heavy would decide who is a child, and a handful left light would teach that nobody is.
    """
    _, person, hearings = np.unique(
        np.column_stack([speakers, labels]), axis=0, return_inverse=True, return_counts=True
    )
    weights = 1 / hearings[person]
    people = np.bincount(labels, weights, len(CLASSES))
    shares = np.array(CLASS_SHARES)
    wanted = shares * min(people[[FEMALE, MALE]] / shares[[FEMALE, MALE]])
    if people[CHILD] < wanted[CHILD] / 2:
        wanted[CHILD] = 0
    return _WEIGHT_OF_A_SPEAKER * weights * wanted[labels] / people[labels]


def refit(clips: Sequence[Clip], corpus: Corpus, surroundings: Surroundings, progress: Progress) -> Model:
    """The corpus's model, refitted to a sample of the clips that are not in the test split."""
    allowed = _usable([clip for clip in clips if clip.split != "test"])
    chosen = [
        clip
        for label in CLASSES
        for clip in sample((each for each in allowed if each.label == label), _MOST_SPEAKERS, _CLIPS_EACH)
    ]
    heard = dict(zip(chosen, corpus.map(partial(_hearings, surroundings), chosen, "listening", progress), strict=True))
    examples = [(clip, *each) for clip in _usable([clip for clip in chosen if heard[clip]]) for each in heard[clip]]
    owners, logits, context = zip(*examples, strict=True)
    labels = class_numbers(owners)
    weights = example_weights([clip.speaker for clip in owners], labels)
    kept = weights > 0
    early_fusion, fusion = (
        each.fit(np.array(logits)[kept], np.array(context)[kept], labels[kept], weights[kept], _INERTIA)
        for each in (corpus.model.early_fusion, corpus.model.fusion)
    )
    return replace(corpus.model, early_fusion=early_fusion, fusion=fusion)
