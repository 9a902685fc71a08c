"""The commands that open the window, from their words to what it shows."""

import numpy as np
import pytest
import soundfile

from app.cli import main
from app.commands import demo_command, window_command


@pytest.fixture
def started(sound, open_desk, monkeypatch):
    def started(*words):
        desk = open_desk()
        for command in (window_command, demo_command):
            monkeypatch.setattr(command, "run_window", lambda _, begin, live_sources: begin(desk.window) or 0)
        assert main(list(map(str, words))) == 0
        return desk

    return started


def test_window_plays_a_recording_with_its_options(started, woman, tmp_path):
    soundfile.write(path := tmp_path / "call.raw", np.stack([0 * woman, woman], axis=1), 8000, "PCM_16")
    desk = started("window", path, "--rate", 8000, "--channels", 2, "--caller-channel", 2)
    desk.until(lambda: desk.session.shown)
    assert (desk.session.shown.setup.channels, desk.session.shown.setup.caller_channel) == (2, 1)


def test_demo_plays_a_room(started):
    desk = started("demo", "--room")
    desk.until(lambda: len(desk.session.board.in_progress) > 1)
