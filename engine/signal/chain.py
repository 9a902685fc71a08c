"""The signal chain of one channel. Live calls, files and training all go through it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.signal.cepstra import Cepstra
from engine.signal.pitch import PitchTracker
from engine.signal.spectrum import Spectrum, spectral_shape
from engine.signal.speech import SpeechDetector
from engine.signal.telephone import telephone_band
from engine.units import FRAME_SAMPLES, HOP_SAMPLES, RATE_HZ, Flags, Floats
from models.network import Network


@dataclass(frozen=True, eq=False)
class Frames:
    """One row for each 20 ms."""

    samples: Floats
    speech: Flags
    level_db: Floats
    pitch_hz: Floats
    shape: Floats
    cepstra: Floats
    features: Floats
    attention: Floats

    def __len__(self) -> int:
        return len(self.speech)

    def __getitem__(self, rows: slice) -> "Frames":
        return Frames(*(column[rows] for column in vars(self).values()))

    @classmethod
    def joined(cls, blocks: Sequence["Frames"]) -> "Frames":
        return cls(*map(np.concatenate, zip(*(vars(block).values() for block in blocks), strict=True)))


class SignalChain:
    """Turns one channel's samples into frames, keeping the little of the past that each stage needs."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._past = network.silence()
        self._reach = sum(past.shape[1] for past in self._past.values())
        self._skipped: tuple[Floats, Floats] | None = None
        self._spectrum = Spectrum()
        self._detector = SpeechDetector()
        self._pitch = PitchTracker()
        self._cepstra = Cepstra()

    def process(self, samples: Floats) -> Frames:
        """Takes whole hops from a `TelephoneLine`."""
        power = self._spectrum.process(samples)
        swinging, level_db, loudness = self._detector.process(power)
        shape = spectral_shape(power)
        features, speech_probability, attention = self._encode(shape, loudness, bool(swinging.any()))
        speech = swinging & (speech_probability > 0.5)
        pitch_hz = self._pitch.process(samples, speech)
        cepstra = self._cepstra.process(power)
        rows = samples.reshape(-1, FRAME_SAMPLES)
        return Frames(rows, speech, level_db, pitch_hz, shape, cepstra, features, attention * speech_probability)

    def _encode(self, shape: Floats, loudness: Floats, needed: bool) -> tuple[Floats, ...]:
        """The network rests while a line is quiet. It sees only so far back, so catching up gives the same output."""
        count = len(shape)
        if self._skipped:
            shape, loudness = np.concatenate([self._skipped[0], shape]), np.concatenate([self._skipped[1], loudness])
        self._skipped = None if needed else (shape[-self._reach :], loudness[-self._reach :])
        if needed:
            return tuple(output[-count:] for output in self._network.encode(shape, loudness, self._past))
        nothing = np.zeros(count, np.float32)
        return np.zeros((count, self._network.feature_count), np.float32), nothing, nothing


def whole_hops(samples: Floats) -> Floats:
    """Pads the last axis with silence, to at least one hop."""
    missing = -samples.shape[-1] % HOP_SAMPLES if samples.shape[-1] else HOP_SAMPLES
    return np.concatenate([samples, np.zeros((*samples.shape[:-1], missing), np.float32)], axis=-1)


def frames_of(samples: Floats, network: Network, rate_hz: int = RATE_HZ) -> Frames:
    """A short mono clip through the whole chain at once."""
    return SignalChain(network).process(whole_hops(telephone_band(samples, rate_hz)))
