import threading

import pytest

from engine.live.engine import LiveEngine
from engine.live.events import CallOpened
from engine.live.state import CallBoard
from tests.sound import fake_portaudio


class Rig:
    """An engine, and every call that it has opened."""

    def __init__(self, model):
        self.board, self.calls, self.events = CallBoard(with_audio=True), [], []
        self.engine = LiveEngine(model, self._receive)

    def _receive(self, event):
        self.events.append(event)
        call = self.board.apply(event)
        if isinstance(event, CallOpened):
            self.calls.append(call)

    def settle(self, feed):
        done = threading.Event()
        feed.later(done.set)
        assert done.wait(30)

    def play(self, feed, *parts):
        for part in parts:
            feed.push(part, wait=True)
        self.settle(feed)

    def stall(self, feed):
        """Holds the engine's thread until the returned event is set."""
        stalled, release = threading.Event(), threading.Event()
        feed.later(lambda: (stalled.set(), release.wait(30)))
        assert stalled.wait(30)
        return release


@pytest.fixture
def rig(model):
    made = Rig(model)
    with made.engine:
        yield made


@pytest.fixture
def sound():
    with fake_portaudio() as fake:
        yield fake
