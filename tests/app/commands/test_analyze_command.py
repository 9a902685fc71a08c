import json
import os
import subprocess
import sys
from itertools import pairwise

import pytest

from app.cli import main
from tests.calls import conversation
from tests.review_support import save
from tests.support import ROOT


@pytest.fixture
def folder(tmp_path, woman):
    save(tmp_path / "a.wav", woman[:32_000])
    (tmp_path / "b.wav").write_text("not sound")
    (tmp_path / "c.wav").write_bytes((tmp_path / "a.wav").read_bytes()[:50_000])
    save(tmp_path / "d.wav", woman[:8000] * 0)
    return tmp_path


def test_result_lines_and_the_batch_goes_on(folder, capsys):
    assert main(["analyze", str(folder), "--format", "jsonl", "--jobs", "1"]) == 1
    good, bad, cut, silent = map(json.loads, capsys.readouterr().out.splitlines())
    assert (good["label"], good["voices"][0]["role"]) == ("female", "unknown")
    assert sum(good["probabilities"].values()) == pytest.approx(1, abs=1e-4)
    assert bad == {"path": str(folder / "b.wav"), "error": "not an audio file"}
    assert "cut off" in cut["warning"]
    assert (silent["label"], silent["probabilities"], silent["speech_seconds"]) == ("no_speech", None, 0)


def test_the_table_and_no_slow_imports(folder):
    code = "import sys; from app.cli import main; status = main(); print(*sys.modules); sys.exit(status)"
    command = [sys.executable, "-c", code, "analyze", folder / "a.wav"]
    _, row, modules = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout.splitlines()
    assert row.startswith("female")
    assert not {"PySide6", "pyqtgraph", "scipy", "sklearn", "torch", "sqlite3"} & set(modules.split())


def test_a_folder_with_no_recordings(tmp_path, capsys):
    assert main(["analyze", str(tmp_path)]) == 1
    assert "no recordings" in capsys.readouterr().err


def lines_of(capsys, *words, status=0):
    assert main(["analyze", *map(str, words), "--format", "jsonl", "--jobs", "1"]) == status
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


@pytest.mark.skipif(os.name == "nt", reason="needs links and named pipes")
def test_what_a_scan_cannot_read_is_a_line_in_its_place(tmp_path, capsys, woman):
    os.mkfifo(tmp_path / "a.wav")
    save(tmp_path / "b.wav", woman[:32_000])
    (tmp_path / "c.wav").symlink_to("c.wav")
    pipe, good, loop = lines_of(capsys, tmp_path, status=1)
    assert (pipe["error"], good["label"], loop["path"]) == ("not a file", "female", str(tmp_path / "c.wav"))


def test_the_in_file_of_a_pair_is_the_caller_whoever_speaks_first(tmp_path, capsys, woman, man):
    call = conversation(woman, man)
    caller, operator = save(tmp_path / "a-in.wav", call[:, 0]), save(tmp_path / "a-out.wav", call[:, 1])
    (line,) = lines_of(capsys, tmp_path, "--caller-channel", 2)
    assert (line["path"], line["out_path"], line["label"]) == (str(caller), str(operator), "female")
    assert {(voice["channel"], voice["role"]) for voice in line["voices"]} == {(1, "caller"), (2, "operator")}
    save(caller, call[:0, 0])
    assert main(["analyze", str(tmp_path)]) == 0
    row = capsys.readouterr().out.splitlines()[1]
    assert row.startswith("no speech") and row.endswith("s)") and "a-in.wav + a-out.wav" in row


def test_channels_for_a_headerless_file(tmp_path, capsys, woman, man):
    path = save(tmp_path / "a.raw", conversation(man, woman), format="RAW")
    assert "--channels" in lines_of(capsys, path, "--rate", 8000, status=1)[0]["error"]
    assert lines_of(capsys, path, "--rate", 8000, "--channels", 2, "--caller-channel", 2)[0]["label"] == "female"


@pytest.mark.parametrize(
    ("sides", "label", "role"), [("both", "no_speech", "operator"), ("caller-only", "male", "caller")]
)
def test_sides_say_whose_a_lone_voice_is(tmp_path, capsys, man, sides, label, role):
    (line,) = lines_of(capsys, save(tmp_path / "a.wav", man[:32_000]), "--sides", sides)
    assert (line["label"], [voice["role"] for voice in line["voices"]]) == (label, [role])


def test_as_live_adds_each_change_of_the_large_reading(tmp_path, capsys, woman, man):
    path = save(tmp_path / "a.wav", conversation(man, woman))
    assert "shown" not in lines_of(capsys, path)[0]
    (line,) = lines_of(capsys, path, "--caller-channel", 2, "--as-live")
    seconds, labels = zip(*line["shown"], strict=True)
    assert labels[-1] == line["label"] == "female" and "male" not in labels
    assert list(seconds) == sorted(seconds) and all(one != next_one for one, next_one in pairwise(labels))
    assert 2.9 < seconds[labels.index("female")] < line["seconds"]  # she starts to speak at 2.9 s
