"""The signal chain, from a channel's samples to its frames. Live calls, files and training all go through it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from engine.signal.cepstra import mel_cepstra
from engine.signal.lookback import Lookback
from engine.signal.pitch import track_pitch
from engine.signal.spectrum import power_spectra, spectral_shape
from engine.signal.speech import detect_speech
from engine.signal.telephone import telephone_band
from engine.units import BLOCK_SAMPLES, FRAME_SAMPLES, HOP_SAMPLES, RATE_HZ, Flags, Floats
from models.network import Network, Past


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


@dataclass(frozen=True, eq=False)
class ChainState:
    """The little of one channel's past that the stages need. It is replaced after each block, and never changed."""

    lookback: Lookback = field(default_factory=Lookback)
    network: Past | None = None
    skipped: tuple[Floats, Floats] | None = None
    """The network's latest input, if it has been resting."""


def run_chain(
    network: Network, states: Sequence[ChainState], blocks: Sequence[Floats]
) -> list[tuple[Frames, ChainState]]:
    """Takes whole hops from the `TelephoneLine` of each of some channels, which may belong to different calls.

    Blocks of one length go through each stage together, which for short ones takes far less time.
    """
    alike = defaultdict(list)
    for index, (state, block) in enumerate(zip(states, blocks, strict=True)):
        alike[len(block), bool(state.lookback.tails)].append(index)
    results: dict[int, tuple[Frames, ChainState]] = {}
    for (length, _), indexes in alike.items():
        size = max(1, BLOCK_SAMPLES // length)
        for batch in (indexes[first : first + size] for first in range(0, len(indexes), size)):
            done = _run_batch(network, [states[i] for i in batch], np.array([blocks[i] for i in batch]))
            results.update(zip(batch, done, strict=True))
    return [results[index] for index in range(len(blocks))]


def _run_batch(network: Network, states: Sequence[ChainState], samples: Floats) -> list[tuple[Frames, ChainState]]:
    past = Lookback.side_by_side([state.lookback for state in states])
    power = power_spectra(samples, past)
    swinging, level_db, loudness = detect_speech(power, past)
    shape = spectral_shape(power)

    # The network rests while a line is quiet. It sees only so far back, so catching up gives the same output.
    awake = np.flatnonzero(swinging.any(axis=0)).tolist()
    features = np.zeros((*swinging.shape, network.feature_count), np.float32)
    probability, attention = np.zeros((2, *swinging.shape), np.float32)
    network_pasts = {}
    if awake:
        before = [_caught_up(network, states[stream]) for stream in awake]
        outputs, after = network.encode(shape[:, awake], loudness[:, awake], before)
        features[:, awake], probability[:, awake], attention[:, awake] = outputs
        network_pasts = dict(zip(awake, after, strict=True))

    speech = swinging & (probability > 0.5)
    pitch_hz, cepstra = track_pitch(samples, speech, past), mel_cepstra(power, past)
    columns: tuple[Any, ...] = (speech, level_db, pitch_hz, shape, cepstra, features, attention * probability)
    results = []
    for stream, state in enumerate(states):
        frames = Frames(samples[stream].reshape(-1, FRAME_SAMPLES), *(column[:, stream] for column in columns))
        skipped = None if stream in awake else _skip(network, state, shape[:, [stream]], loudness[:, [stream]])
        results.append((frames, ChainState(past.of_stream(stream), network_pasts.get(stream, state.network), skipped)))
    return results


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
    return run_chain(network, [ChainState()], [whole_hops(telephone_band(samples, rate_hz))])[0][0]
