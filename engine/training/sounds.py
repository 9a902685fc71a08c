"""Synthesises the sounds that telephone lines carry and noise collections lack."""

import numpy as np

from engine.units import RATE_HZ, Floats

Rng = np.random.Generator
_PROGRESS_TONES_HZ = ((440, 480), (400, 450), (425,), (350, 440), (480, 620), (1000,), (1400,), (2100,))
_KEYPAD_ROWS_HZ, _KEYPAD_COLUMNS_HZ = (697, 770, 852, 941), (1209, 1336, 1477, 1633)


def _seconds(count: int) -> Floats:
    return (np.arange(count) / RATE_HZ).astype(np.float32)


def _harmonics(pitch_hz: Floats, strengths: Floats) -> Floats:
    phase = (2 * np.pi * (np.cumsum(pitch_hz, dtype=np.float64) / RATE_HZ % 1)).astype(np.float32)
    audible = strengths[: max(1, int(RATE_HZ / 2 / pitch_hz.max()))]
    orders = np.arange(1, len(audible) + 1, dtype=np.float32)
    return audible @ np.sin(orders[:, None] * phase)


def _timbre(rng: Rng, count: int) -> Floats:
    return (rng.uniform(0.2, 1, count) / np.arange(1, count + 1) ** rng.uniform(0.3, 2)).astype(np.float32)


def hiss(count: int, rng: Rng) -> Floats:
    gusts = np.interp(np.arange(count), np.linspace(0, count, 12), rng.normal(0, rng.uniform(0, 0.6), 12))
    return rng.standard_normal(count, dtype=np.float32) * np.exp(gusts).astype(np.float32)


def siren(count: int, rng: Rng) -> Floats:
    sweep = np.sin(2 * np.pi * np.exp(rng.uniform(np.log(0.15), np.log(5))) * _seconds(count) + rng.uniform(0, 7))
    if rng.random() < 0.35:
        sweep = np.sign(sweep)
    return _harmonics(rng.uniform(450, 1100) * (1 + rng.uniform(0.1, 0.4) * sweep), _timbre(rng, 6))


def hum(count: int, rng: Rng) -> Floats:
    """Mains hum, or an engine whose speed wanders."""
    if rng.random() < 0.5:
        return _harmonics(np.full(count, rng.choice([50, 60, 100, 120]), np.float32), _timbre(rng, 30))
    drift = np.interp(np.arange(count), np.linspace(0, count, 4), rng.normal(0, 0.15, 4))
    return _harmonics((rng.uniform(40, 250) * np.exp(drift)).astype(np.float32), _timbre(rng, 30))


def tones(count: int, rng: Rng) -> Floats:
    """Ringing, busy tones and key presses."""
    out = np.zeros(count, np.float32)
    keypad = rng.random() < 0.5
    chord = _PROGRESS_TONES_HZ[rng.integers(len(_PROGRESS_TONES_HZ))]
    on, off = (rng.uniform(0.04, 0.3 if keypad else 1.2, 2) * RATE_HZ).astype(int)
    for start in range(rng.integers(off), count, on + off):
        seconds = _seconds(min(on, count - start))
        for hz in (rng.choice(_KEYPAD_ROWS_HZ), rng.choice(_KEYPAD_COLUMNS_HZ)) if keypad else chord:
            out[start : start + on] += np.sin(2 * np.pi * float(hz) * seconds)
    return out


def music(count: int, rng: Rng) -> Floats:
    """A few plucked or held parts, as on hold."""
    out = np.zeros(count, np.float32)
    beat = int(rng.uniform(0.12, 0.45) * RATE_HZ)
    for _ in range(rng.integers(1, 4)):
        timbre, root_hz = _timbre(rng, 12), rng.uniform(100, 600)
        decay, vibrato = rng.choice([0.0, rng.uniform(1, 9)]), rng.choice([0.0, rng.uniform(0, 0.015)])
        length = beat * int(rng.integers(1, 4))
        for start in range(0, count, length):
            seconds = _seconds(min(length, count - start))
            note_hz = root_hz * 2 ** (rng.choice([0, 2, 4, 5, 7, 9, 12]) / 12)
            envelope = np.exp(-decay * seconds) * np.minimum(seconds * rng.uniform(15, 200), 1)
            out[start : start + length] += envelope * _harmonics(note_hz * (1 + vibrato * np.sin(35 * seconds)), timbre)
    return out


SYNTHETIC = (hiss, hiss, siren, hum, tones, music, music)
