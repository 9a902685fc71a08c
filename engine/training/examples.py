"""Draws endless training examples from a corpus: a voice, perhaps raised or resized, on a bad line."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.signal.telephone import telephone_band
from engine.training.degrade import CLEAN_SNR_DB, Degrader, Surroundings, at_speed, frame_power
from engine.training.manifest import Clip
from engine.training.raised import Version
from engine.training.sounds import Rng
from engine.units import FRAME_SAMPLES, Flags, Floats
from models.classes import CHILD, CLASSES, FEMALE, MALE, NOT_SPEECH

NO_SPEAKER = -1

# Playback speeds that turn one class into another. They give high-pitched men with no resynthesis artefact,
# and children from every corpus and language, where nearly all the real ones come from one.
RESIZED_FROM = {MALE: (FEMALE, 0.79, 0.86), FEMALE: (MALE, 1.16, 1.25), CHILD: (FEMALE, 1.16, 1.3)}


@dataclass(frozen=True)
class Recipe:
    """How often each change is made. Shares are by class: female, male, child, not speech."""

    class_shares: tuple[float, ...] = (0.38, 0.38, 0.14, 0.1)
    raised_share: float = 0.3
    resized_shares: tuple[float, ...] = (0.08, 0.1, 0.3)
    speed_spread: float = 0.025


@dataclass(frozen=True)
class Spoken:
    """A clip with its audio, and any raised versions of it."""

    clip: Clip
    samples: Floats
    versions: Sequence[Version] = ()


@dataclass(frozen=True)
class Example:
    """One piece of degraded audio, and what the streaming network should say of it."""

    samples: Floats
    """As it arrives on the line, before the telephone chain."""
    speaking: Flags
    label: int
    speaker: int
    snr_db: float
    raised: float
    own_frame: int = 0
    """Speech before this frame is someone else's."""


class Examples:
    """Picks clips in the shares that a recipe gives, and makes examples of them."""

    def __init__(self, speech: Sequence[Spoken], surroundings: Surroundings, recipe: Recipe) -> None:
        self._speech = speech
        self._recipe = recipe
        self.degrader = Degrader(surroundings, [spoken.samples for spoken in speech])
        self.by_speaker: dict[str, list[Spoken]] = {}
        for spoken in speech:
            self.by_speaker.setdefault(spoken.clip.speaker, []).append(spoken)
        seconds = {name: sum(len(spoken.samples) for spoken in own) for name, own in self.by_speaker.items()}
        self._speakers = {name: index for index, name in enumerate(seconds)}
        # The square root keeps a talkative speaker from outweighing many brief ones.
        weights = np.array([len(s.samples) * (1 + s.clip.aroused) / seconds[s.clip.speaker] ** 0.5 for s in speech])
        labels = np.array([spoken.clip.label for spoken in speech])
        self._cumulative = [np.cumsum(weights * (labels == name)) for name in CLASSES]
        shares = np.array(recipe.class_shares)
        shares[:CHILD] *= [self.has(FEMALE), self.has(MALE)]
        self._class_shares = shares / shares.sum()

    @property
    def speaker_count(self) -> int:
        return len(self._speakers)

    def has(self, label: int) -> bool:
        return bool(self._cumulative[label][-1])

    def pick(self, label: int, rng: Rng) -> Spoken:
        cumulative = self._cumulative[label]
        return self._speech[int(np.searchsorted(cumulative, rng.uniform(1e-9, cumulative[-1])))]

    def anyone(self, rng: Rng) -> Spoken:
        return self.pick(int(rng.choice([label for label in range(len(CLASSES)) if self.has(label)])), rng)

    def draw_label(self, rng: Rng) -> int:
        return int(rng.choice(len(self._class_shares), p=self._class_shares))

    def draw(self, frames: int, rng: Rng) -> Example:
        count = frames * FRAME_SAMPLES
        label = self.draw_label(rng)
        if label == NOT_SPEECH:
            samples, _ = self.degrader.apply(self.degrader.noise(count, rng, voices=False), rng, voices=False)
            return Example(samples, np.zeros(frames, bool), label, NO_SPEAKER, CLEAN_SNR_DB, 0.0)

        source, speed = label, float(np.exp(rng.normal(0, self._recipe.speed_spread)))
        if rng.random() < self._recipe.resized_shares[label] or not self.has(label):
            source, slowest, fastest = RESIZED_FROM[label]
            speed = rng.uniform(slowest, fastest)
        spoken = self.pick(source, rng)
        samples, raised = spoken.samples, float(spoken.clip.aroused)
        if spoken.versions and rng.random() < self._recipe.raised_share:
            samples, shift = spoken.versions[int(rng.integers(len(spoken.versions)))]
            raised = max(raised, shift)

        wanted = int(count * speed)
        start = rng.integers(max(1, len(samples) - wanted * 3 // 4))
        piece = at_speed(samples[start : start + wanted].astype(np.float32), speed)
        lead = int(rng.integers(count // 3)) if rng.random() < 0.25 else 0
        clean = np.concatenate([np.zeros(lead), piece, np.zeros(count)], dtype=np.float32)[:count]
        own_frame = 0
        if lead and rng.random() < 0.4:  # the end of someone else's turn, which must leave no trace
            other = self.anyone(rng).samples[-max(1, int(lead * rng.uniform(0.5, 1))) :][:lead]
            clean[: len(other)], own_frame = other, lead // FRAME_SAMPLES
        power = frame_power(telephone_band(clean))
        loud = power > max(power.max() / 400, 3e-6)
        degraded, snr_db = self.degrader.apply(clean, rng)
        speaker = self._speakers[spoken.clip.speaker] if source == label else NO_SPEAKER
        return Example(degraded, np.convolve(loud, np.ones(3))[:frames] > 0, label, speaker, snr_db, raised, own_frame)
