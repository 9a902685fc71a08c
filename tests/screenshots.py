"""Remakes the pictures of the operator's window in docs/images: `python -m tests.screenshots`."""

import time
from unittest import mock

from app.settings import ThemeName
from engine.sources.demo import demo_calls
from engine.sources.paced import TICK_SECONDS, PacedRecordings
from tests.desk import open_window, run_for, run_until
from tests.sound import FakePortAudio, eventually, fake_portaudio
from tests.support import ROOT

IMAGES = ROOT / "docs" / "images"


def save(widget, name):
    IMAGES.mkdir(exist_ok=True)
    widget.grab().save(str(IMAGES / f"{name}.png"), quality=0)


def demo_call(theme, name, seconds):
    with open_window(theme=theme) as window:
        window.play_demo([call.name for call in demo_calls()].index(name))
        run_until(lambda: window.session.shown and window.session.shown.seconds > seconds)
        save(window, f"live-{theme}")
        if theme is ThemeName.DARK:
            window.switch_strip()
            save(window.strip, "strip")


def busy_room():
    """The calls wait for the analysis, so that a busy computer is not shown as overloaded."""

    def pause(recordings, seconds):
        time.sleep(TICK_SECONDS)
        eventually(lambda: window.session.service.worker.behind_seconds < 0.1)

    with mock.patch.object(PacedRecordings, "_pause", pause), open_window() as window:
        window.play_busy_room()
        run_until(lambda: any(call.seconds > 13.8 for call in window.session.board.calls.values()))
        save(window, "lines")


def settings():
    with open_window(input_device=FakePortAudio.NAME) as window:
        window.dialogs.open_settings()
        run_for(0.2)
        save(window.dialogs.current, "settings")


if __name__ == "__main__":
    with fake_portaudio():  # so that it neither plays aloud nor shows this computer's devices
        demo_call(ThemeName.DARK, "accidente", 16.3)
        demo_call(ThemeName.LIGHT, "handover", 19)
        busy_room()
        settings()
