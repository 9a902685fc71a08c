import io

import numpy as np
import pytest

import resources
from models.fusion import Fusion, context_of
from models.model import FORMAT_VERSION, ModelError, load_model
from models.pitch_rule import PitchRule


def test_a_saved_model_comes_back_the_same(model, tmp_path):
    (tmp_path / "copy.npz").write_bytes(model.to_bytes())
    assert load_model(tmp_path / "copy.npz").version == model.version


def with_arrays(**changes):
    buffer = io.BytesIO()
    with np.load(resources.MODEL) as arrays:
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
    ],
)
def test_a_bad_model_file_is_refused(tmp_path, content, message):
    (tmp_path / "model.npz").write_bytes(content())
    with pytest.raises(ModelError, match=message):
        load_model(tmp_path / "model.npz")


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
    start = Fusion.untrained()
    fusion = start.fit(logits, context, labels, np.ones(800), inertia=0.3)
    pitch_trust = fusion.trust(context)[:, 0, 0]
    assert pitch_trust[raised == 0].mean() > 3 * pitch_trust[raised == 1].mean()
    np.testing.assert_array_equal(fusion.bias[1], start.bias[1], "with no children, nothing is learnt about them")
