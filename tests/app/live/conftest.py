import threading

import pytest
from PySide6.QtCore import Qt

from app.main_window import MainWindow
from app.settings import Settings
from engine.schema.voices import Sides
from engine.sources.soundcard import capture
from tests.rig import Source
from tests.sound import FakePortAudio, eventually, fake_portaudio

PATIENCE_MS = 40_000


class Desk:
    """The real window, and an operator at its keyboard."""

    def __init__(self, qtbot, window):
        self.qtbot, self.window, self.session, self.live = qtbot, window, window.session, window.live
        window.show()
        self.focus(window)

    def focus(self, window):
        window.activateWindow()
        self.until(window.isActiveWindow)

    def press(self, key, modifier=Qt.KeyboardModifier.NoModifier):
        self.qtbot.keyClick(self.window.focusWidget() or self.window, key, modifier)

    def command(self, key):
        self.press(key, Qt.KeyboardModifier.AltModifier)

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE_MS)

    def until_it_says(self, words):
        self.until(lambda: self.headline.words == words)

    def until_noticed(self, words):
        self.until(lambda: words in " ".join(self.window.notices.lines))

    def settle(self):
        """Until the window has all that the analysis was given."""
        service = self.session.service
        for key in list(service.worker.feeds):
            Source(service, key).settle()
        self.qtbot.wait(1)

    def quit(self):
        """As the command does. Returns the number of calls that could not be saved."""
        self.window.quit()
        return self.session.close()

    @property
    def headline(self):
        return self.live.reading.value


@pytest.fixture
def open_desk(qtbot, model):
    """Fails a test that leaves a thread behind."""
    before, windows = set(threading.enumerate()), []

    def open_desk(**settings):
        windows.append(MainWindow(model, Settings(**settings)))
        return Desk(qtbot, windows[-1])

    yield open_desk
    for window in windows:
        window.quit()
        window.session.close()
        window.deleteLater()
    eventually(lambda: set(threading.enumerate()) <= before)


@pytest.fixture
def sound(monkeypatch):
    for name, seconds in {"WATCH": 0.02, "RETRY": 0.05, "MUTE": 600, "START": 600}.items():
        monkeypatch.setattr(capture, f"{name}_SECONDS", seconds)
    with fake_portaudio() as fake:
        yield fake


@pytest.fixture
def desk(sound, open_desk):
    """With a headset that carries the caller only."""
    made = open_desk(input_device=FakePortAudio.NAME, input_sides=Sides.CALLER_ONLY)

    def hear(*parts):
        for part in parts:
            sound.open_input().deliver(part)
            made.settle()

    made.hear = hear
    return made
