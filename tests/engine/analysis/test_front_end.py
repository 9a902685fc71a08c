import numpy as np
import pytest

from engine.analysis.front_end import FrontEnd
from engine.signal.chain import Frames
from engine.units import HOP_SAMPLES, RATE_HZ

SAMPLES = 60 * HOP_SAMPLES


@pytest.mark.parametrize("seed", range(3))
def test_calls_that_are_prepared_together_do_not_affect_each_other(model, woman, man, seed):
    rng, pause = np.random.default_rng(seed), np.zeros(2 * RATE_HZ, np.float32)
    late, broken = np.concatenate([pause, man]), np.concatenate([man[:3000], pause, woman])
    sides = [[woman], [broken], [woman, late], [broken, man], [man, 0.9 * man], [late, woman]]
    audio = [np.stack([side[:SAMPLES] for side in call], axis=1) for call in sides]
    calls, blocks = [FrontEnd(model.network, RATE_HZ, len(call)) for call in sides], [[] for _ in sides]
    cuts = (rng.integers(0, 4, (SAMPLES // HOP_SAMPLES, len(calls))) * HOP_SAMPLES).cumsum(axis=0)
    for starts, stops in zip([[0] * len(calls), *cuts], cuts, strict=False):
        for call, samples, start, stop in zip(calls, audio, starts, stops, strict=True):
            call.receive(samples[start:stop])
        FrontEnd.prepare(calls)
        for call, own in zip(calls, blocks, strict=True):
            own += iter(call.next_block, None)

    for samples, own in zip(audio, blocks, strict=True):
        (call := FrontEnd(model.network, RATE_HZ, samples.shape[1])).receive(samples)
        alone = call.next_block()
        for name in ("pitch_hz", "level_db", "drawn", "drowned", "duplicated"):
            together = np.concatenate([getattr(block, name) for block in own], axis=-1)
            np.testing.assert_allclose(together, getattr(alone, name), atol=0.01)
        for channel, expected in enumerate(alone.channels):
            frames, speech = Frames.joined([block.channels[channel] for block in own]), expected.speech
            np.testing.assert_allclose(frames.features[speech], expected.features[speech], atol=0.01)
