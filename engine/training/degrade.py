"""Puts clean speech in a random room, among noise, on a random handset and line."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import soxr
from scipy import fft

from engine.training import sounds
from engine.training.codecs import through_codec, through_wav_coding
from engine.training.sounds import Rng
from engine.units import FRAME_SAMPLES, RATE_HZ, Floats

CLEAN_SNR_DB = 30.0
_MAY_HOLD_VOICES = frozenset({"babble", "crowd", "traffic"})
_ROOM_TAIL_SAMPLES = 1600
_LOG_256 = float(np.log(256))


@dataclass
class Surroundings:
    noises: dict[str, list[Floats]] = field(default_factory=dict)
    rooms: list[Floats] = field(default_factory=list)


def frame_power(samples: Floats) -> Floats:
    frames = samples[: len(samples) // FRAME_SAMPLES * FRAME_SAMPLES].reshape(-1, FRAME_SAMPLES)
    return np.einsum("ij,ij->i", frames, frames) / FRAME_SAMPLES


def active_rms(samples: Floats) -> float:
    """The level while there is sound, whatever the pauses."""
    power = frame_power(samples)
    return float(np.sqrt(power[power >= power.max() / 200].mean())) + 1e-9


def at_speed(samples: Floats, speed: float) -> Floats:
    """Faster playback raises pitch and formants together, as a shorter vocal tract would."""
    return soxr.resample(samples, round(speed * 100), 100, quality="MQ")


def _stretch_of(samples: Floats, count: int, rng: Rng) -> Floats:
    start = rng.integers(len(samples))
    return np.take(samples, np.arange(start, start + count), mode="wrap").astype(np.float32)


def _colouring(hz: Floats, spread_db: float, rng: Rng) -> Floats:
    points = int(rng.integers(4, 12))
    curve_db = rng.normal(0, spread_db, points) + np.linspace(-1, 1, points) * rng.normal(0, 1.6 * spread_db)
    return np.exp(np.interp(hz, np.linspace(0, RATE_HZ / 2, points), curve_db * 0.115).astype(np.float32))


class Degrader:
    def __init__(self, surroundings: Surroundings, talkers: Sequence[Floats]) -> None:
        self._rooms = surroundings.rooms
        self._noises = surroundings.noises
        self._talkers = talkers

    def noise(self, count: int, rng: Rng, voices: bool = True) -> Floats:
        """Recorded or synthetic noise; with `voices`, sometimes a room full of talk."""
        draw = rng.random()
        kinds = [kind for kind in self._noises if voices or kind not in _MAY_HOLD_VOICES]
        if voices and draw < 0.1:
            talkers = [self._talkers[i] for i in rng.integers(len(self._talkers), size=rng.integers(4, 9))]
            return np.sum([_stretch_of(talker, count, rng) for talker in talkers], axis=0)
        if draw < 0.3 or not kinds:
            return sounds.SYNTHETIC[rng.integers(len(sounds.SYNTHETIC))](count, rng)
        shares = np.sqrt([len(self._noises[kind]) for kind in kinds])
        recordings = self._noises[kinds[rng.choice(len(kinds), p=shares / shares.sum())]]
        speed = float(np.exp(np.clip(rng.normal(0, 0.2), -0.5, 0.5)))
        stretch = _stretch_of(recordings[rng.integers(len(recordings))], int(count * speed * 1.02) + 8, rng)
        noise = at_speed(stretch, speed)[:count]
        return noise[::-1] if rng.random() < 0.2 else noise

    def apply(self, speech: Floats, rng: Rng, voices: bool = True) -> tuple[Floats, float]:
        """The degraded samples, and their signal-to-noise ratio in dB."""
        count = len(speech)
        size = fft.next_fast_len(count + _ROOM_TAIL_SAMPLES, real=True)
        hz = fft.rfftfreq(size, 1 / RATE_HZ).astype(np.float32) + 1
        low_hz, high_hz = rng.uniform(150, 380), rng.uniform(3000, 3900)
        band = 1 / np.sqrt((1 + (low_hz / np.maximum(hz, 30)) ** rng.choice([4, 12])) * (1 + (hz / high_hz) ** 40))

        def heard(sound: Floats, spread_db: float, room_chance: float) -> Floats:
            response = band.astype(np.float32) * _colouring(hz, spread_db, rng)
            spectrum = fft.rfft(sound, size) * response
            if self._rooms and rng.random() < room_chance:
                room = self._rooms[rng.integers(len(self._rooms))]
                room = room * np.exp(-np.arange(len(room), dtype=np.float32) / rng.uniform(300, 3000))
                spectrum *= 1 + fft.rfft(room * float(rng.uniform(0.1, 1.2) / np.linalg.norm(room)), size)
            sound = fft.irfft(spectrum, size)[:count]
            return sound / active_rms(sound)

        mixed, snr_db = heard(speech, rng.uniform(0, 3.5), 0.25), CLEAN_SNR_DB
        if rng.random() < 0.6:
            snr_db = float(rng.triangular(-3, 5, CLEAN_SNR_DB))
            noise = self.noise(count, rng, voices)
            if rng.random() < 0.25:
                other = self.noise(count, rng, voices)
                noise = noise / active_rms(noise) + other * (rng.uniform(0.2, 1) / active_rms(other))
            mixed += heard(noise, rng.uniform(0, 4), 0.1) * 10 ** (-snr_db / 20)
        return _transmit(mixed, rng), snr_db


def _transmit(samples: Floats, rng: Rng) -> Floats:
    overdriven = rng.random() < 0.25
    samples = samples * 10 ** ((rng.uniform(-16, -3) if overdriven else rng.uniform(-38, -16)) / 20)
    samples = np.clip(np.tanh(samples) if rng.random() < 0.2 else samples, -0.99, 0.99)
    draw = rng.random()
    if draw < 0.24:
        samples = through_wav_coding(samples, "GSM610")
    elif draw < 0.28:
        samples = through_codec(samples, "libopus", int(rng.integers(6000, 12000)))
    elif draw < 0.31:
        samples = through_wav_coding(samples, "IMA_ADPCM")
    if rng.random() < 0.3:
        arrived = rng.random(len(samples) // FRAME_SAMPLES + 2) > rng.uniform(0.01, 0.08)
        samples = samples * np.repeat(arrived, FRAME_SAMPLES)[rng.integers(FRAME_SAMPLES) :][: len(samples)]
    steps = 127 if rng.random() < 0.7 else 32767  # G.711's logarithmic steps, or as good as none
    level = np.round(np.log1p(255 * np.abs(samples)) * (steps / _LOG_256))
    return np.copysign(np.expm1(level * (_LOG_256 / steps)) / 255, samples)
