import json
import subprocess
import sys

import pytest

from app.cli import main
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
