import json
from dataclasses import replace

import numpy as np
import pytest
import soundfile

from app.cli import main
from app.commands import train_command
from engine.analysis.offline import read_span
from engine.model_file import open_model
from engine.training import from_scratch
from engine.units import RATE_HZ
from models.storage import model_bytes
from tests.calls import conversation
from tests.support import ROOT


@pytest.fixture
def calls(tmp_path, monkeypatch, woman, man, other_woman, other_man):
    """Writes a manifest of brief calls, of which the last woman and the last man are held out."""
    monkeypatch.chdir(tmp_path)
    voices = {"f": np.concatenate([woman, other_woman]), "m": np.concatenate([man, other_man])}

    def write(women=5, men=5, splits=True):
        rows = ["file,label,split"]
        for label, count in (("f", women), ("m", men)):
            for n in range(count):
                soundfile.write(f"{label}{n}.wav", voices[label][n * 20_000 :][:16_000], RATE_HZ)
                split = "test" if n == count - 1 else "train" if n else "dev"
                rows.append(f"{label}{n}.wav,{label},{split if splits else ''}")
        (tmp_path / "calls.csv").write_text("\n".join(rows))

    return write


def evaluated(capsys, *words):
    assert main(["evaluate", "calls.csv", *words, "--format", "json"]) == 0
    return json.loads(capsys.readouterr().out)


def refusal(capsys, *words):
    assert main(list(words)) == 1
    return capsys.readouterr().err


def test_evaluate_takes_the_test_split_if_the_manifest_names_splits_and_otherwise_every_row(calls, capsys, model):
    calls(2, 2)
    found = evaluated(capsys)
    assert (found["model"], found["tables"]["overall"]["rows"]["test split"]["calls"]) == (model.version, 2)
    assert found["tables"]["by_scorer"]["rows"]["encoder"]["accuracy"]["value"] == 100
    assert evaluated(capsys, "--split", "all")["tables"]["overall"]["rows"]["all"]["calls"] == 4
    calls(2, 2, splits=False)
    overall = evaluated(capsys)["tables"]["overall"]["rows"]["all"]
    assert (overall["calls"], overall["accuracy"]["value"]) == (4, 100)


def test_evaluate_reads_the_caller_and_not_the_operator(calls, tmp_path, capsys, woman, man):
    soundfile.write("call.wav", conversation(man, woman, turns=3), RATE_HZ)
    (tmp_path / "calls.csv").write_text("file,label\ncall.wav,F")
    for words, accuracy in (([], 100), (["--caller-channel", "1"], 0)):
        assert evaluated(capsys, *words)["tables"]["overall"]["rows"]["all"]["accuracy"]["value"] == accuracy


def test_an_experiment_prints_tables_and_writes_a_report(calls, tmp_path, capsys):
    calls(3, 3, splits=False)
    assert "the rule experiment cannot run" in refusal(capsys, "evaluate", "calls.csv", "rule")
    calls(4, 4)
    assert main(["evaluate", "calls.csv", "--report", "rule.html", "rule"]) == 0
    assert "Nearest mean" in capsys.readouterr().out
    assert "Nearest mean" in (tmp_path / "rule.html").read_text("utf-8")


def test_a_report_cannot_replace_the_manifest(calls, capsys):
    assert "must end in .html" in refusal(capsys, "evaluate", "calls.csv", "--report", "calls.csv")


def test_a_refit_undoes_a_bias_and_leaves_the_rest_of_the_model_alone(calls, tmp_path, capsys, model):
    calls()
    bias = model.fusion.bias.copy()
    bias[0, 0] += 6
    (tmp_path / "old.npz").write_bytes(model_bytes(replace(model, fusion=replace(model.fusion, bias=bias))))
    assert main(["train", "calls.csv", "--refit", "--model", "old.npz"]) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()[-6:-3]] == ["old", "new", "change"]
    new = open_model(tmp_path / "callerscope-model.npz")
    assert new.fusion.bias[0, 0] < bias[0, 0] - 0.05
    # With no children to learn from, what decides who is a child must not move.
    assert np.allclose(new.fusion.bias[1], bias[1], atol=1e-4)
    assert np.allclose(new.fusion.log_trust[1], model.fusion.log_trust[1], atol=1e-4)
    assert replace(new, fusion=model.fusion, early_fusion=model.early_fusion).version == model.version


@pytest.mark.parametrize(("women", "men"), [(0, 5), (3, 5)])
def test_a_refit_needs_enough_women_and_men(calls, tmp_path, capsys, women, men):
    calls(women, men)
    assert "at least 3 women and 3 men" in refusal(capsys, "train", "calls.csv", "--refit")
    assert not list(tmp_path.glob("*.npz"))


def test_what_would_lose_work_is_refused_before_the_manifest_is_read(calls, tmp_path, capsys):
    (tmp_path / "mine.npz").write_text("precious")
    assert "--overwrite" in refusal(capsys, "train", "absent.csv", "--refit", "--output", "mine.npz")
    assert "cannot write" in refusal(capsys, "train", "absent.csv", "--refit", "--output", "nowhere/new.npz")
    assert (tmp_path / "mine.npz").read_text() == "precious"


def test_without_the_extra_training_afresh_says_what_to_do(calls, capsys, monkeypatch):
    monkeypatch.setattr(train_command, "find_spec", lambda _: None)
    assert "add --refit" in refusal(capsys, "train", "calls.csv")


def test_training_afresh_never_gets_the_test_split_nor_replaces_a_file_made_meanwhile(
    calls, tmp_path, monkeypatch, model
):
    given = []

    def train_afresh(base, train, dev, surroundings, plan, progress):
        given.extend(
            [[spoken.clip.file.stem for spoken in part] for part in (train, dev)] + [plan.steps, plan.checkpoint]
        )
        (tmp_path / "new.npz").write_text("precious")
        return model

    calls(3, 3)
    monkeypatch.setattr(train_command, "find_spec", lambda _: True)
    monkeypatch.setattr(from_scratch, "train_afresh", train_afresh)
    assert main(["train", "calls.csv", "--steps", "7", "--output", "new.npz"]) == 0
    assert given == [["f1", "m1"], ["f0", "m0"], 7, None]
    assert (tmp_path / "new.npz").read_text() == "precious"
    assert open_model(tmp_path / f"new-{model.version}.npz").version == model.version


def test_a_refit_gives_the_encoder_a_say_in_a_model_from_0_1_0(calls, tmp_path, woman):
    calls()
    old = ROOT / "tests" / "stored" / "0.1.0" / "model.npz"
    assert main(["train", "calls.csv", "--refit", "--model", str(old)]) == 0
    before, after = (read_span(woman, RATE_HZ, open_model(path)) for path in (old, tmp_path / "callerscope-model.npz"))
    assert before.votes[-1].share < 1e-6 < 0.1 < after.votes[-1].share


def test_one_command_trains_a_working_model_and_a_second_run_resumes_to_the_same_one(calls, tmp_path, woman, man):
    pytest.importorskip("torch")
    calls()
    rows = [
        f"{label}{n}.wav,{label},{split}"
        for label in "fm"
        for n, split in enumerate(["dev"] * 2 + ["train"] * 2 + ["test"])
    ]
    (tmp_path / "calls.csv").write_text("\n".join(["file,label,split", *rows]))
    for name in ("first.npz", "again.npz"):
        assert main(["train", "calls.csv", "--keep-network", "--checkpoint", "weights.pt", "--output", name]) == 0
    first, again = (open_model(tmp_path / name) for name in ("first.npz", "again.npz"))
    assert first.version == again.version != open_model().version
    for voice, likeliest in ((woman, 0), (man, 1)):
        assert np.argmax(read_span(voice, RATE_HZ, first).probabilities[:2]) == likeliest
