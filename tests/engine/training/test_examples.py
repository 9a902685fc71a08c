from pathlib import Path

import numpy as np
import parselmouth
import pytest

from engine.training.degrade import Surroundings
from engine.training.examples import Examples, Recipe, Spoken
from engine.training.manifest import Clip
from engine.training.raised import raised_versions
from engine.units import FRAME_SAMPLES, RATE_HZ
from tests.support import speech


def spoken(name, label):
    return Spoken(Clip(Path(name), label, name, "train"), speech(name))


@pytest.fixture
def examples():
    return Examples([spoken("woman", "female"), spoken("man", "male")], Surroundings(), Recipe())


def median_pitch_hz(samples):
    contour = parselmouth.Sound(samples.astype(float), RATE_HZ).to_pitch().selected_array["frequency"]
    return np.median(contour[contour > 0])


def test_examples_of_every_class_are_playable_and_repeatable(examples):
    drawn = [examples.draw(50, np.random.default_rng(seed)) for seed in range(120)]
    assert {example.label for example in drawn} == {0, 1, 2, 3}
    for example in drawn:
        assert example.samples.shape == (50 * FRAME_SAMPLES,)
        assert np.abs(example.samples).max() <= 1.2
    np.testing.assert_array_equal(examples.draw(50, np.random.default_rng(7)).samples, drawn[7].samples)


def test_raised_versions_are_as_much_higher_as_they_say(man):
    calm = man[: 3 * RATE_HZ]
    (versions,) = raised_versions([(calm, "male")], 6)
    assert max(raised for _, raised in versions) > 0.5
    for samples, raised in versions:
        octaves = np.log2(median_pitch_hz(samples) / median_pitch_hz(calm))
        assert np.clip(octaves / 0.7, 0, 1) == pytest.approx(raised, abs=0.15)


def test_training_resumes_and_its_network_streams(examples, tmp_path):
    pytest.importorskip("torch")
    from engine.training.network import NetworkTrainer
    from models.network import Network

    assert np.isfinite(list(NetworkTrainer(examples, 2, tmp_path / "weights.pt").run())).all()
    trainer = NetworkTrainer(examples, 3, tmp_path / "weights.pt")
    assert len(list(trainer.run())) == 1
    network = Network(*(np.frombuffer(graph, np.uint8) for graph in trainer.graphs()))
    shape, loudness = np.random.default_rng(0).normal(size=(60, 2, 128)).astype("f4"), np.ones((60, 2), "f4")
    pasts, streamed = [network.silence] * 2, []
    for first in range(0, 60, 4):
        (features, *_), pasts = network.encode(shape[first : first + 4], loudness[:4], pasts)
        streamed.append(features[:, 1:])
    (whole, *_), _ = network.encode(shape[:, 1:], loudness[:, 1:], [network.silence])
    np.testing.assert_allclose(np.concatenate(streamed), whole, atol=1e-4)
