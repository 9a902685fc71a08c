"""Makes the sounds of a voice that are not words, out of real speech: moans, yawns, laughs, coughs and song.

Speech corpora hold none of them, and they sound like a voice, so a model must be shown them to keep quiet on them.
"""

import numpy as np

from engine.training import sounds
from engine.training.degrade import active_rms, frame_power
from engine.training.sounds import Rng
from engine.training.vocoder import revoiced
from engine.units import FRAME_SAMPLES, RATE_HZ, Floats, to_samples
from models.probability import Array

_GRAIN_SAMPLES = 320
_SOURCE_PITCH_HZ = 220.0  # high enough that the vocal tract is taken without the pitch of nearly any voice


def _wandering(count: int, spread: float, points: int, rng: Rng) -> Array:
    return np.interp(np.arange(count), np.linspace(0, count, points), rng.normal(0, spread, points))


def _slowed(speech: Floats, count: int) -> Floats:
    """Stretches by overlapping grains. That keeps the vocal tract and spoils the pitch, which is replaced."""
    step = _GRAIN_SAMPLES // 2
    starts = np.linspace(0, len(speech) - _GRAIN_SAMPLES, count // step + 2).astype(int)
    grains = speech[starts[:, None] + np.arange(_GRAIN_SAMPLES)] * np.hanning(_GRAIN_SAMPLES)
    return (grains[1:, :step] + grains[:-1, step:]).ravel()[:count].astype(np.float32)


def _vowel(speech: Floats, rng: Rng) -> Floats:
    loudest = np.argsort(frame_power(speech))[-10:]
    half = to_samples(rng.uniform(0.03, 0.08))
    middle = int(np.clip(rng.choice(loudest) * FRAME_SAMPLES + FRAME_SAMPLES // 2, half, len(speech) - half))
    return speech[middle - half : middle + half]


def _held(speech: Floats, octaves: Array, breathiness: Array | float, rng: Rng) -> Floats:
    """One vowel, its pitch moved by `octaves` at each sample. Two methods, so that neither's artefact is learnt."""
    vowel, count = _vowel(speech, rng), len(octaves)
    noise = rng.standard_normal(count)
    if rng.random() < 0.5:
        travelled = np.cumsum(2 ** (0.5 * octaves)) % (2 * len(vowel) - 2)
        there_and_back = np.interp(np.abs(travelled - len(vowel) + 1), np.arange(len(vowel)), vowel)
        whispered = np.convolve(noise, vowel[:40] * np.hanning(40), "same")
        voice = there_and_back / (there_and_back.std() + 1e-9) + breathiness * whispered / (whispered.std() + 1e-9)
    else:
        jitter = np.repeat(rng.normal(0, rng.uniform(0, 0.04), count // 40 + 1), 40)[:count]
        pitch_hz = np.exp(rng.uniform(np.log(90), np.log(420))) * 2 ** (octaves + jitter)
        voice = revoiced(_slowed(vowel, count), _SOURCE_PITCH_HZ, pitch_hz, np.ones(count), breathiness * noise)
    return (voice / (voice.std() + 1e-9)).astype(np.float32)


def moan(speech: Floats, rng: Rng) -> Floats:
    """Also a sigh or a yawn: a long vowel that sinks, and may be mostly breath at first."""
    count = to_samples(rng.uniform(0.6, 2.2))
    progress = np.linspace(0, 1, count)
    octaves = _wandering(count, 0.15, int(rng.integers(3, 8)), rng) + rng.uniform(-0.3, 1) * (0.5 - progress)
    breathiness = rng.uniform(0.03, 0.5) + rng.choice([0, 3]) * np.maximum(0, 1 - progress / rng.uniform(0.1, 0.5))
    swell = np.sin(np.pi * progress).clip(0) ** rng.uniform(0.3, 1) * np.exp(_wandering(count, 0.3, 8, rng))
    return _held(speech, octaves, breathiness, rng) * swell.astype(np.float32)


def _bursts(seconds_each: float, bursts: int, rng: Rng) -> Floats:
    """How far each sample is through its burst, from 0 to 1."""
    return np.concatenate([np.linspace(0, 1, to_samples(seconds_each * rng.uniform(0.85, 1.2))) for _ in range(bursts)])


def laugh(speech: Floats, rng: Rng) -> Floats:
    phase = _bursts(rng.uniform(0.15, 0.28), int(rng.integers(4, 10)), rng)
    progress = np.linspace(0, 1, len(phase))
    voiced = np.sin(np.pi * np.minimum(phase / rng.uniform(0.4, 0.8), 1)).clip(0)
    octaves = rng.uniform(0.1, 0.7) * (1 - progress) + rng.uniform(0, 0.3) * voiced
    voice = _held(speech, octaves, rng.uniform(0.1, 1) + 3 * (1 - voiced) ** 2, rng)
    return (voice * (voiced + rng.uniform(0.03, 0.3)) * np.exp(-rng.uniform(0, 1.5) * progress)).astype(np.float32)


def cough(speech: Floats, rng: Rng) -> Floats:
    """A burst of breath that dies away, with some voice at its end."""
    phase = _bursts(rng.uniform(0.25, 0.5), int(rng.integers(2, 5)), rng)
    tail = np.exp(-(((phase - rng.uniform(0.3, 0.6)) / 0.13) ** 2))
    loudness = np.minimum(phase * 40, 1) * np.exp(-rng.uniform(4, 9) * phase) + rng.uniform(0.1, 0.8) * tail
    return (_held(speech, 0.6 - phase, 0.3 + 4 * (1 - tail), rng) * loudness).astype(np.float32)


def song(speech: Floats, rng: Rng) -> Floats:
    """Slowed words on the notes of a scale, over an accompaniment."""
    count = to_samples(rng.uniform(1.5, 3))
    words = _slowed(speech[: int(count / rng.uniform(1.8, 3.5))], count)
    note_samples = to_samples(rng.uniform(0.25, 0.7))
    semitones = np.repeat(rng.choice([0, 2, 4, 5, 7, 9], count // note_samples + 1), note_samples)[:count]
    vibrato = rng.uniform(0, 0.03) * np.sin(2 * np.pi * rng.uniform(4.5, 6.5) * np.arange(count) / RATE_HZ)
    pitch_hz = rng.uniform(110, 330) * 2 ** (semitones / 12 + vibrato)
    voice = revoiced(words, _SOURCE_PITCH_HZ, pitch_hz, np.ones(count), 0.1 * rng.standard_normal(count))
    band = sounds.music(count, rng)
    return voice / active_rms(voice) + band * (rng.uniform(0.2, 1.2) / active_rms(band))


VOCAL = (moan, moan, laugh, laugh, cough, song)
