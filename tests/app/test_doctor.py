import sys

import pytest

from app.cli import main


def test_it_passes_without_portaudio_and_says_what_is_missing(capsys, monkeypatch, model):
    monkeypatch.setitem(sys.modules, "sounddevice", None)
    assert main(["doctor"]) == 0
    report = capsys.readouterr().out
    assert all(words in report for words in (model.version, "onnxruntime", "libportaudio2", "self-test passed"))


def test_a_damaged_model_fails_it(capsys, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "sounddevice", None)
    (tmp_path / "model.npz").write_bytes(b"junk")
    assert main(["doctor", "--model", str(tmp_path / "model.npz")]) == 1
    assert "is damaged" in capsys.readouterr().out


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere there is always a display")
def test_the_window_says_so_when_there_is_no_display(capsys, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    assert main([]) == 1
    assert "no display" in capsys.readouterr().err
