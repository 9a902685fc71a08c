"""Builds calls out of speech, for tests and benchmarks."""

import numpy as np

from engine.analysis.offline import analyze_blocks
from engine.schema.voices import CallSetup
from engine.units import RATE_HZ, to_samples


def conversation(*speakers, turn_seconds=2.5, pause_seconds=0.4, turns=4):
    """The speakers take turns, each on a channel of their own. Summing the channels mixes them."""
    turn, step = to_samples(turn_seconds), to_samples(turn_seconds + pause_seconds)
    channels = np.zeros((turns * step, len(speakers)), np.float32)
    for index in range(turns):
        round_, speaker = divmod(index, len(speakers))
        said = np.take(speakers[speaker], np.arange(round_ * turn, (round_ + 1) * turn), mode="wrap")
        channels[index * step : index * step + turn, speaker] = said
    return channels


def timeline_of(samples, model, rate_hz=RATE_HZ, **setup):
    channels = 1 if samples.ndim == 1 else samples.shape[1]
    return analyze_blocks([samples], model, CallSetup(rate_hz, channels, **setup))
