"""The signal chain, from a channel's samples to its frames. Live calls, files and training all go through it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from engine.signal.cepstra import mel_cepstra
from engine.signal.lookback import Lookback
from engine.signal.pitch import track_pitch
from engine.signal.spectrum import power_spectra, spectral_shape
from engine.signal.speech import detect_speech
from engine.signal.telephone import telephone_band
from engine.units import FRAME_SAMPLES, HOP_SAMPLES, RATE_HZ, Flags, Floats
from models.network import Network, Past


@dataclass(frozen=True, eq=False)
class Frames:
    """One row for each 20 ms. Several streams may stand side by side, along a second axis."""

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

    def __getitem__(self, rows: slice | tuple[slice, int]) -> "Frames":
        return Frames(*(column[rows] for column in vars(self).values()))

    @classmethod
    def joined(cls, blocks: Sequence["Frames"]) -> "Frames":
        return cls(*map(np.concatenate, zip(*(vars(block).values() for block in blocks), strict=True)))


@dataclass(frozen=True, eq=False)
class ChainState:
    """The little of one channel's past that the stages need. It is replaced after each block, and never changed."""

    lookback: Lookback = field(default_factory=Lookback)
    network: Past | None = None
    skipped: tuple[Floats, Floats] | None = None
    """The network's latest input, if it has been resting."""
    skim_over_db: float = math.inf
    """If set, speech is whatever swings and is louder than this, with no pitch or features. That costs very little."""

    @property
    def started(self) -> bool:
        return bool(self.lookback.tails)


def run_chain(network: Network, states: Sequence[ChainState], samples: Floats) -> tuple[Frames, list[ChainState]]:
    """Takes whole hops from a `TelephoneLine`, as (stream, sample). Either all the streams have started, or none."""
    past = Lookback.side_by_side([state.lookback for state in states])
    power = power_spectra(samples, past)
    swinging, level_db, loudness = detect_speech(power, past)
    shape = spectral_shape(power)

    # The network rests while a line is quiet. It sees only so far back, so catching up gives the same output.
    skim_over_db = np.array([state.skim_over_db for state in states])
    awake = np.flatnonzero(swinging.any(axis=0) & np.isinf(skim_over_db)).tolist()
    features = np.zeros((*swinging.shape, network.feature_count), np.float32)
    probability, attention = np.zeros((2, *swinging.shape), np.float32)
    network_pasts = {}
    if awake:
        before = [_caught_up(network, states[stream]) for stream in awake]
        outputs, after = network.encode(shape[:, awake], loudness[:, awake], before)
        features[:, awake], probability[:, awake], attention[:, awake] = outputs
        network_pasts = dict(zip(awake, after, strict=True))

    speech = swinging & (probability > 0.5)
    pitch_hz = track_pitch(samples, speech, past)
    speech |= swinging & (level_db > skim_over_db)
    rows = samples.reshape(len(states), -1, FRAME_SAMPLES).swapaxes(0, 1)
    frames = Frames(
        rows, speech, level_db, pitch_hz, shape, mel_cepstra(power, past), features, attention * probability
    )
    next_states = []
    for stream, state in enumerate(states):
        skipped = None if stream in awake else _skip(network, state, shape[:, stream, None], loudness[:, stream, None])
        network_past = network_pasts.get(stream, state.network)
        next_states.append(ChainState(past.of_stream(stream), network_past, skipped, state.skim_over_db))
    return frames, next_states


def _skip(network: Network, state: ChainState, shape: Floats, loudness: Floats) -> tuple[Floats, Floats]:
    if state.skipped:
        shape, loudness = np.concatenate([state.skipped[0], shape]), np.concatenate([state.skipped[1], loudness])
    return shape[-network.reach_frames :], loudness[-network.reach_frames :]


def _caught_up(network: Network, state: ChainState) -> Past:
    past = state.network or network.silence
    return network.encode(*state.skipped, [past])[1][0] if state.skipped else past


def whole_hops(samples: Floats) -> Floats:
    """Pads the last axis with silence, to at least one hop."""
    missing = -samples.shape[-1] % HOP_SAMPLES if samples.shape[-1] else HOP_SAMPLES
    return np.concatenate([samples, np.zeros((*samples.shape[:-1], missing), np.float32)], axis=-1)


def frames_of(samples: Floats, network: Network, rate_hz: int = RATE_HZ) -> Frames:
    """A short mono clip through the whole chain at once."""
    return run_chain(network, [ChainState()], whole_hops(telephone_band(samples, rate_hz))[None])[0][:, 0]
