"""Puts clean speech in a random room, among noise, on a random handset and line."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import soxr
from scipy import fft

from engine.signal.telephone import BAND_HZ
from engine.training import sounds
from engine.training.codecs import through_codec, through_wav_coding
from engine.training.sounds import Rng
from engine.units import FRAME_SAMPLES, RATE_HZ, Floats

CLEAN_SNR_DB = 30.0
_MAY_HOLD_VOICES = frozenset({"babble", "crowd", "traffic"})
_ROOM_TAIL_SAMPLES = 1600
_LOW_RATE_CODECS = ("GSM610", "libopus", "g723_1")
_CODEC_SHARES = {"GSM610": 0.22, "libopus": 0.06, "g723_1": 0.03, "IMA_ADPCM": 0.03, None: 0.66}
_LOG_256 = float(np.log(256))


@dataclass
class Surroundings:
    """Recorded noise by category, and rooms' impulse responses."""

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


def _colouring(spread_db: float, rng: Rng) -> Floats:
    """A random frequency response in dB, at even steps up to half the sampling rate."""
    points = int(rng.integers(4, 12))
    curve_db = rng.normal(0, spread_db, points) + np.linspace(-1, 1, points) * rng.normal(0, 1.6 * spread_db)
    return curve_db.astype(np.float32)


@dataclass(frozen=True, eq=False)
class Line:
    """What stays the same for one party throughout a call: their room, their handset and their connection."""

    band_hz: tuple[float, float]
    steepness: int
    colouring_db: Floats
    room: Floats | None
    level_db: float
    soft_clipping: bool
    codec: str | None
    bits_per_second: int
    packet_loss: float
    logarithmic_steps: int

    @property
    def far(self) -> bool:
        """Whether it has something that an operator's headset seldom has."""
        return self.room is not None or self.codec in _LOW_RATE_CODECS or self.packet_loss > 0


class Degrader:
    """Sends speech down simulated lines. `talkers` make the babble."""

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

    def _room(self, chance: float, rng: Rng) -> Floats | None:
        if not self._rooms or rng.random() >= chance:
            return None
        room = self._rooms[rng.integers(len(self._rooms))]
        room = room * np.exp(-np.arange(len(room), dtype=np.float32) / rng.uniform(300, 3000))
        return room * float(rng.uniform(0.1, 1.2) / np.linalg.norm(room))

    def line(self, rng: Rng) -> Line:
        overdriven = rng.random() < 0.2
        codec = list(_CODEC_SHARES)[rng.choice(len(_CODEC_SHARES), p=list(_CODEC_SHARES.values()))]
        # Many lines are alike, or a voiceprint would learn the line and neglect the voice.
        plain = rng.random() < 0.45
        return Line(
            band_hz=BAND_HZ if plain else (rng.uniform(150, 380), rng.uniform(3000, 3900)),
            steepness=12 if plain else int(rng.choice([4, 12])),
            colouring_db=_colouring(0 if plain else rng.uniform(0, 3.5), rng),
            room=self._room(0.25, rng),
            level_db=rng.uniform(-16, -3) if overdriven else rng.uniform(-38, -16),
            soft_clipping=rng.random() < 0.2,
            codec=codec,
            bits_per_second=6300 if codec == "g723_1" else int(rng.integers(6000, 12000)),
            packet_loss=rng.uniform(0.01, 0.08) if rng.random() < (0.6 if codec else 0.08) else 0.0,
            logarithmic_steps=127 if rng.random() < 0.7 else 32767,  # G.711's, or as good as none
        )

    def apply(self, speech: Floats, rng: Rng, voices: bool = True, line: Line | None = None) -> tuple[Floats, float]:
        """The degraded samples, and their signal-to-noise ratio in dB. The noise is new each time."""
        line, count = line or self.line(rng), len(speech)
        size = fft.next_fast_len(count + _ROOM_TAIL_SAMPLES, real=True)
        hz = fft.rfftfreq(size, 1 / RATE_HZ).astype(np.float32) + 1
        low_hz, high_hz = line.band_hz
        band = 1 / np.sqrt((1 + (low_hz / np.maximum(hz, 30)) ** line.steepness) * (1 + (hz / high_hz) ** 40))

        def heard(sound: Floats, colouring_db: Floats, room: Floats | None) -> Floats:
            response_db = np.interp(hz, np.linspace(0, RATE_HZ / 2, len(colouring_db)), colouring_db)
            spectrum = fft.rfft(sound, size) * (band * 10 ** (response_db / 20)).astype(np.float32)
            if room is not None:
                spectrum *= 1 + fft.rfft(room, size)
            sound = fft.irfft(spectrum, size)[:count]
            return sound / active_rms(sound)

        mixed, snr_db = heard(speech, line.colouring_db, line.room), CLEAN_SNR_DB
        if rng.random() < 0.6:
            snr_db = float(rng.triangular(-3, 5, CLEAN_SNR_DB))
            noise = self.noise(count, rng, voices)
            if rng.random() < 0.25:
                other = self.noise(count, rng, voices)
                noise = noise / active_rms(noise) + other * (rng.uniform(0.2, 1) / active_rms(other))
            mixed += heard(noise, _colouring(rng.uniform(0, 4), rng), self._room(0.1, rng)) * 10 ** (-snr_db / 20)
        return _transmit(mixed, line, rng), snr_db


def _transmit(samples: Floats, line: Line, rng: Rng) -> Floats:
    samples = samples * 10 ** (line.level_db / 20)
    samples = np.clip(np.tanh(samples) if line.soft_clipping else samples, -0.99, 0.99)
    if line.codec in ("GSM610", "IMA_ADPCM"):
        samples = through_wav_coding(samples, line.codec)
    elif line.codec:
        samples = through_codec(samples, line.codec, line.bits_per_second)
    if line.packet_loss:
        arrived = rng.random(len(samples) // FRAME_SAMPLES + 2) > line.packet_loss
        samples = samples * np.repeat(arrived, FRAME_SAMPLES)[rng.integers(FRAME_SAMPLES) :][: len(samples)]
    level = np.round(np.log1p(255 * np.abs(samples)) * (line.logarithmic_steps / _LOG_256))
    return np.copysign(np.expm1(level * (_LOG_256 / line.logarithmic_steps)) / 255, samples)
