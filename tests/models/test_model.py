import io
import json

import numpy as np
import pytest

import resources
from engine.analysis.offline import read_span
from engine.model_file import open_model
from engine.units import RATE_HZ
from models.fusion import Fusion, context_of
from models.pitch_rule import PitchRule
from models.storage import FORMAT_VERSION, ModelError, load_model, model_bytes
from tests.support import ROOT, speech

STORED = ROOT / "tests" / "stored" / "0.1.0"


def test_a_saved_model_comes_back_the_same(model, tmp_path):
    (tmp_path / "copy.npz").write_bytes(model_bytes(model))
    assert load_model(tmp_path / "copy.npz").version == model.version


def with_arrays(path=resources.MODEL, **changes):
    buffer = io.BytesIO()
    with np.load(path) as arrays:
        np.savez(buffer, **{**arrays, **changes})
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: b"", "damaged"),
        (lambda: b"file,label\n", "not a Callerscope model"),
        (lambda: resources.MODEL.read_bytes()[:100_000], "damaged"),
        (lambda: with_arrays(**{"fusion.bias": np.zeros(3)}), "damaged"),
        (lambda: with_arrays(**{"fusion.bias": np.array([print], object)}), "damaged"),
        (lambda: with_arrays(format_version=FORMAT_VERSION + 1), "newer Callerscope"),
        (lambda: with_arrays(**{"heads.version": 99}), "newer Callerscope"),
        (lambda: with_arrays(**{"unheard_of.version": 1}), "newer Callerscope"),
        (lambda: with_arrays(STORED / "model.npz", **{"fusion.bias": np.zeros((2, 4))}), "damaged"),
    ],
)
def test_a_bad_model_file_is_refused(tmp_path, content, message):
    (tmp_path / "model.npz").write_bytes(content())
    with pytest.raises(ModelError, match=message):
        load_model(tmp_path / "model.npz", installed=open_model)


def test_a_small_file_that_unpacks_to_a_huge_one_is_refused(tmp_path):
    np.savez_compressed(tmp_path / "model.npz", zeros=np.zeros(257 * 2**20, np.uint8))
    with pytest.raises(ModelError, match="larger than 256 MiB"):
        load_model(tmp_path / "model.npz")


def test_a_model_from_0_1_0_gives_its_own_readings_and_takes_the_encoder_from_the_installation(model, tmp_path):
    old = open_model(STORED / "model.npz")
    np.testing.assert_array_equal(old.encoder.graph, model.encoder.graph)
    for name, then in json.loads((STORED / "readings.json").read_text()).items():
        now = read_span(speech(name)[: then["samples"]], RATE_HZ, old)
        assert now.label == then["label"]
        assert now.probabilities == pytest.approx(then["probabilities"], abs=0.02)
    (tmp_path / "saved.npz").write_bytes(model_bytes(old))
    assert open_model(tmp_path / "saved.npz").version == old.version


def test_the_rule_picks_the_nearest_mean_and_abstains_without_pitch():
    rule = PitchRule.fit(np.array([190, 210, 100, 140, np.nan]), np.array([0, 0, 1, 1, 1]))
    probabilities = rule.predict_proba(np.array([161, 159, np.nan]))
    assert probabilities[:2].argmax(axis=1).tolist() == [0, 1]
    assert probabilities[2].tolist() == [0.5, 0.5]


def test_the_fusion_learns_to_distrust_pitch_when_the_voice_is_raised():
    rng = np.random.default_rng(0)
    labels, raised = rng.integers(2, size=800), rng.integers(2, size=800)
    logits = rng.normal(size=(800, 3, 3)) + np.eye(3)[labels][:, None]
    logits[:, 0] += np.eye(3)[labels] * np.where(raised, -1, 2)[:, None]
    context = context_of(np.full(800, 2.0), raised, np.ones(800))
    start = Fusion.untrained(with_encoder=False)
    fusion = start.fit(logits, context, labels, np.ones(800), inertia=0.3)
    pitch_trust = fusion.trust(context)[:, 0, 0]
    assert pitch_trust[raised == 0].mean() > 3 * pitch_trust[raised == 1].mean()
    np.testing.assert_array_equal(fusion.bias[1], start.bias[1], "with no children, nothing is learnt about them")


def test_the_fusion_learns_that_further_turns_make_a_voice_surer_only_where_they_do():
    rng = np.random.default_rng(0)
    labels, long = rng.integers(2, size=2000), rng.integers(2, size=2000)
    logits = rng.normal(size=(2000, 4, 3)) * np.where(long, 0.6, 1.5)[:, None, None] + np.eye(3)[labels][:, None]
    context = context_of(np.where(long, 20.0, 5.0), np.zeros(2000), np.ones(2000))
    fusion = Fusion.untrained(with_encoder=True).fit(logits, context, labels, np.ones(2000), inertia=0.3)

    def woman(lean, seconds):
        scores = np.tile([lean, 0.0, -9.0], (1, 4, 1))
        return fusion.predict_proba(scores, context_of(np.array([seconds]), np.zeros(1), np.ones(1)))[0, 0]

    assert woman(0.5, 20.0) > woman(0.5, 5.0) + 0.1
    assert woman(0.0, 20.0) == pytest.approx(0.5, abs=0.1)
