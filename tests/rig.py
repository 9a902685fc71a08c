"""A call service with one client that watches every call, for tests and benchmarks."""

import threading
from datetime import UTC, datetime

from engine.library import Library
from engine.schema.commands import Replay, Watch
from engine.schema.events import (
    AudioArrived,
    CallEnded,
    CallEvent,
    CallOpened,
    InputOpened,
    Origin,
    ReplayReady,
    new_key,
)
from engine.schema.queries import Query
from engine.schema.voices import CallSetup
from engine.service.service import CallService
from engine.service.state import CallBoard

PATIENCE = 60
MONO = CallSetup(8000)


class Source:
    """One call, or one sound card's input, as a source would report it to a service."""

    def __init__(self, service, key):
        self.service, self.key = service, key
        self.feed = service.worker.feeds[key]

    @classmethod
    def call(cls, service, setup=MONO, line="Line 1", origin=Origin.PHONE, source_id="id"):
        service.receive(CallOpened(key := new_key(), origin, line, setup, datetime.now(UTC), source_id))
        (source := cls(service, key)).settle()
        return source

    @classmethod
    def sound_card(cls, service, setup, quiet_seconds):
        service.receive(InputOpened(key := new_key(), "Desk", setup, quiet_seconds))
        return cls(service, key)

    def push(self, samples, lost=False):
        self.service.receive(AudioArrived(self.key, samples, lost))

    def play(self, *parts):
        """Returns when all of it has been analysed."""
        for part in parts:
            self.push(part)
            self.settle()

    def end(self):
        self.service.receive(CallEnded(self.key))
        self.settle()

    def settle(self):
        done = threading.Event()
        self.feed.later(done.set)
        assert done.wait(PATIENCE)

    def stall(self):
        """Holds the analysis thread until the returned event is set."""
        stalled, release = threading.Event(), threading.Event()
        self.feed.later(lambda: (stalled.set(), release.wait(PATIENCE)))
        assert stalled.wait(PATIENCE)
        return release


class Rig:
    def __init__(self, model, library_path=None, **options):
        self.board, self.calls, self.events = CallBoard(), [], []
        self.service = CallService(model, self._receive, library_path, **options)

    def _receive(self, event):
        self.events.append(event)
        if isinstance(event, CallEvent):
            call = self.board.apply(event)
            if isinstance(event, CallOpened):
                self.calls.append(call)
                self.service.handle(Watch(tuple(each.key for each in self.calls)))

    def of_kind(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    def send(self, command):
        """Returns when it has been carried out."""
        self.service.handle(command)
        for key in list(self.service.worker.feeds):
            Source(self.service, key).settle()

    def audio(self, call, seconds=1000):
        self.service.handle(Replay(call.key, seconds))
        return self.of_kind(ReplayReady)[-1].samples

    def close(self):
        return self.service.close()


def stored_calls(path=None):
    with Library(path) as library:
        return [library.call(number) for number in sorted(library.find(Query()))]
