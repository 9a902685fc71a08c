"""Draws simulated parties to a call: one person on one line, who says several things amid changing noise."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from engine.training.degrade import Surroundings, at_speed
from engine.training.examples import RESIZED_FROM, Examples, Recipe, Spoken
from engine.training.manifest import DECADES, Clip
from engine.training.sounds import Rng
from engine.training.vocal_sounds import VOCAL
from engine.units import Floats, to_samples
from models.classes import CLASSES, NOT_SPEECH

_LEAST_SAMPLES = to_samples(0.6)
_UTTERANCE_SECONDS = (1.0, 2.6)
_NEITHER_CALM_NOR_RAISED = frozenset({"sadness", "disgust"})


@dataclass(frozen=True, eq=False)
class SimulatedTurn:
    """One turn as it arrives on the line."""

    samples: Floats
    arousal: float
    """1 for a raised voice, 0 for a calm one, and NaN where it is not known."""


@dataclass(frozen=True)
class PartyFacts:
    """What the heads should say of a party."""

    label: int
    speaker: str = ""
    corpus: str = ""
    years: float = np.nan
    far: bool = False


def years_of(age: str) -> float:
    """A manifest's age as a number: the middle of a band, and NaN for one that is not understood."""
    if age in DECADES:
        return 25.0 + 10 * DECADES.index(age)
    try:
        return float(np.mean([float(end) for end in age.replace(",", ".").split("-")]))
    except ValueError:
        return np.nan


def arousal_of(clip: Clip, raised: float = 0.0) -> float:
    """As in `SimulatedTurn`. `raised` is how far the clip has been raised by resynthesis."""
    if clip.aroused or raised > 0.7:
        return 1.0
    return np.nan if clip.emotion in _NEITHER_CALM_NOR_RAISED or raised > 0.2 else 0.0


class PartySimulator:
    """An endless supply of parties, with classes and changes in the shares that the recipe gives."""

    def __init__(self, speech: Sequence[Spoken], surroundings: Surroundings, recipe: Recipe) -> None:
        self._recipe = recipe
        self._examples = Examples(speech, surroundings, recipe)
        self._raisable = Examples([spoken for spoken in speech if spoken.versions] or speech, surroundings, recipe)

    def draw(self, most_utterances: int, rng: Rng) -> tuple[PartyFacts, list[SimulatedTurn]]:
        degrader, label = self._examples.degrader, self._examples.draw_label(rng)
        line = degrader.line(rng)
        if label == NOT_SPEECH:
            sounds = [degrader.apply(self._not_words(rng), rng, voices=False, line=line)[0] for _ in range(2)]
            return PartyFacts(label), [SimulatedTurn(sound, np.nan) for sound in sounds]

        source, speed = label, float(np.exp(rng.normal(0, self._recipe.speed_spread)))
        if rng.random() < self._recipe.resized_shares[label] or not self._examples.has(label):
            source, slowest, fastest = RESIZED_FROM[label]
            speed = rng.uniform(slowest, fastest)
        raising = rng.random() < self._recipe.raised_share and self._raisable.has(source)
        first = (self._raisable if raising else self._examples).pick(source, rng)
        utterances = []
        for samples, arousal in self._turns(first, raising, rng):
            heard, _ = degrader.apply(at_speed(samples.astype(np.float32), speed), rng, line=line)
            utterances.append(SimulatedTurn(heard, arousal))
            if len(utterances) == most_utterances:
                break
        years = years_of(first.clip.age) if first.clip.label == CLASSES[label] and not raising else np.nan
        return PartyFacts(label, first.clip.speaker, first.clip.corpus, years, line.far), utterances

    def _turns(self, first: Spoken, raising: bool, rng: Rng) -> Iterator[tuple[Floats, float]]:
        """Nothing is said twice, and different clips come before more of the same one."""
        others = [spoken for spoken in self._examples.by_speaker[first.clip.speaker] if spoken is not first]
        clips = [(first.samples, arousal_of(first.clip))]
        if raising and first.versions:
            samples, raised = first.versions[int(rng.integers(len(first.versions)))]
            clips = [(samples, arousal_of(first.clip, raised))]
        else:
            clips += [(others[i].samples, arousal_of(others[i].clip)) for i in rng.permutation(len(others))[:8]]
        turns = []
        for order, (samples, arousal) in enumerate(clips):
            count = max(1, round(len(samples) / to_samples(rng.uniform(*_UTTERANCE_SECONDS))))
            if len(clips) == 1 and len(samples) >= 2 * _LEAST_SAMPLES:
                count = max(count, 2)
            parts = np.array_split(samples, count)
            turns += [(rank, order, parts[i], arousal) for rank, i in enumerate(rng.permutation(count))]
        for _, _, samples, arousal in sorted(turns, key=lambda turn: turn[:2]):
            yield samples, arousal

    def _not_words(self, rng: Rng) -> Floats:
        speech = self._examples.anyone(rng).samples.astype(np.float32)
        if rng.random() < 0.5 or len(speech) < _LEAST_SAMPLES:
            return self._examples.degrader.noise(to_samples(rng.uniform(*_UTTERANCE_SECONDS)), rng, voices=False)
        return np.pad(VOCAL[rng.integers(len(VOCAL))](speech, rng), to_samples(0.15))
