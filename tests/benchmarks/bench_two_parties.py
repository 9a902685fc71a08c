"""Calls between two speakers who are read rightly alone, in all four pairings, with turns of two to three seconds."""

import itertools
from collections import Counter

import numpy as np

from engine.model_file import open_model
from engine.schema.voices import ANSWERS, Role, Sides
from engine.signal.telephone import telephone_band
from engine.training.codecs import through_wav_coding
from engine.training.degrade import active_rms
from engine.units import RATE_HZ, to_samples
from tests.benchmarks.corpus import clips, samples_of
from tests.benchmarks.figure import Figure
from tests.calls import timeline_of

CALLS_PER_PAIRING = 50
GENDERS = ("female", "male")


def speakers(model):
    by_speaker = {}
    for clip in clips():
        if clip.label in GENDERS and not clip.aroused and clip.age != "teens":
            by_speaker.setdefault((clip.label, clip.speaker), []).append(clip)
    found = {gender: [] for gender in GENDERS}
    for (gender, _), own in by_speaker.items():
        if sum(clip.end_seconds - clip.start_seconds for clip in own[:6]) >= 6:
            samples = telephone_band(np.concatenate([samples_of(clip) for clip in own[:6]])[: 9 * RATE_HZ])
            samples *= 0.05 / active_rms(samples)
            if timeline_of(samples, model, sides=Sides.CALLER_ONLY).result().reading.label == gender:
                found[gender].append(samples)
    return found


def calls(model):
    """Yields the operator's and the caller's gender, and their two channels."""
    found, rng = speakers(model), np.random.default_rng(0)
    for genders, _ in itertools.product(itertools.product(GENDERS, repeat=2), range(CALLS_PER_PAIRING)):
        picks = rng.choice(min(map(len, found.values())), 2, replace=False) + rng.integers(10**6)
        left = [found[g][i % len(found[g])] * 10 ** rng.uniform(-0.2, 0.2) for g, i in zip(genders, picks, strict=True)]
        parts = []
        for side in (0, 1) * 3:
            count = to_samples(rng.uniform(2, 3))
            if len(left[side]) < 2 * RATE_HZ:
                break
            turn, left[side] = left[side][:count], left[side][count:]
            parts += [np.outer(turn, np.eye(2)[side]), np.zeros((to_samples(rng.uniform(0.1, 0.6)), 2))]
        channels = np.concatenate(parts)
        yield *genders, (channels + rng.normal(0, 2e-4, channels.shape)).astype(np.float32)


def outcomes(model, made, mixed, sides):
    counts = Counter()
    for operator, caller, channels in made:
        samples = through_wav_coding(channels.sum(axis=1) if mixed else channels, "ULAW")
        timeline = timeline_of(samples, model, sides=sides)
        label = timeline.result().reading.label
        as_caller = [m.reading.label for m in timeline.readings if sides is Sides.BOTH and m.reading.label in ANSWERS]
        counts["right"] += label == caller
        counts["wrong"] += label in ANSWERS and label != caller
        counts["two voices"] += [voice.role for voice in timeline.voices] == [Role.OPERATOR, Role.CALLER]
        counts["leak"] += operator != caller and operator in as_caller
    return {name: 100 * count / len(made) for name, count in counts.items()}


def measure():
    model = open_model()
    made = list(calls(model))
    for name, mixed, sides, right, wrong in (
        ("mono file", True, Sides.UNKNOWN, 85, 3),
        ("mono, live, both sides", True, Sides.BOTH, 85, 3),
        ("two channels", False, Sides.UNKNOWN, 95, 1),
    ):
        shares = outcomes(model, made, mixed, sides)
        yield Figure(f"{name}: caller's label right", shares["right"], "%", at_least=right)
        yield Figure(f"{name}: caller's label wrong", shares["wrong"], "%", at_most=wrong)
        yield Figure(f"{name}: exactly two voices found", shares["two voices"], "%")
        if sides is Sides.BOTH:
            yield Figure(f"{name}: operator's gender shown at any moment, in mixed pairs", 2 * shares["leak"], "%")
    # The operator's turns with the gaps closed up: a long greeting that nobody answers.
    greetings = (own[np.convolve(np.abs(own) > 2e-3, np.ones(2400), "same") > 0] for own in (c[:, 0] for *_, c in made))
    shown = [{m.reading.label for m in timeline_of(each, model, sides=Sides.BOTH).readings} for each in greetings]
    yield Figure(
        "an operator alone is answered as the caller", 100 * np.mean([bool(s & set(ANSWERS)) for s in shown]), "%"
    )
