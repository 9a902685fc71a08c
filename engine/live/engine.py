"""The one thread that analyses every live call."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Self

from engine.live.call import RunningCall
from engine.live.events import Event
from engine.live.feed import Feed, LineFeed, Schedule
from engine.live.line import SoundCardLine
from engine.schema.voices import CallSetup
from engine.sources.soundcard.own_sound import OwnSound
from models.model import Model

_CROWD = 12
"""With more calls than this, each is analysed two hops at a time, which nearly halves the work."""

_log = logging.getLogger(__name__)


class LiveEngine:
    """Runs from construction to `close`. Any thread may call it; `on_event` is called on the engine's own."""

    def __init__(self, model: Model, on_event: Callable[[Event], None]) -> None:
        self.model, self._on_event = model, on_event
        self._schedule = Schedule()
        self._serving_since: float | None = None
        self._thread = threading.Thread(target=self._run, name="engine", daemon=True)
        self._thread.start()

    def open_call(self, call_id: str, line: str, setup: CallSetup, number: str | None = None) -> Feed:
        """A call whose source knows when it begins and ends. `number` is only ever shown."""
        call = RunningCall(self.model, self._emit, setup)
        feed = Feed(self._schedule, call, setup)
        self._admit(feed, lambda: call.open(feed, call_id, line, number))
        return feed

    def open_line(
        self, name: str, setup: CallSetup, quiet_seconds: float, own_sound: OwnSound | None = None
    ) -> LineFeed:
        """A sound card's input, on which calls come and go."""
        line = SoundCardLine(self.model, self._emit, setup, name, quiet_seconds, own_sound or OwnSound())
        feed = LineFeed(self._schedule, line, setup)
        self._admit(feed, lambda: line.open(feed))
        return feed

    @property
    def behind_seconds(self) -> float:
        """How long the oldest unfinished work has waited. It grows through a stall or an overload."""
        with self._schedule.lock:
            since = self._serving_since or next(iter(self._schedule.due.values()), None)
        return 0.0 if since is None else time.monotonic() - since

    @property
    def dropped_seconds(self) -> float:
        """Audio that overload has turned into gaps, over all calls."""
        return self._schedule.dropped_seconds

    def close(self, timeout_seconds: float | None = None) -> None:
        """Ends every call, and waits until their last events are out."""
        with self._schedule.lock:
            feeds = list(self._schedule.open)
        for feed in feeds:
            feed.end()
        with self._schedule.lock:
            self._schedule.closed = True
            self._schedule.work.notify()
        self._thread.join(timeout_seconds)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _admit(self, feed: Feed, first: Callable[[], None]) -> None:
        with self._schedule.lock:
            self._schedule.open.add(feed)
        feed.later(first)

    def _emit(self, event: Event) -> None:
        try:
            self._on_event(event)
        except Exception:  # the listener's fault must not cost the other calls their analysis
            _log.exception("An event could not be delivered")

    def _run(self) -> None:
        while self._serve_next():
            pass

    def _serve_next(self) -> bool:
        schedule = self._schedule
        with schedule.lock:
            self._serving_since = None
            schedule.work.wait_for(lambda: schedule.due or schedule.closed)
            if not schedule.due:
                return False
            feed, self._serving_since = next(iter(schedule.due.items()))
            schedule.hops_per_turn = 2 if len(schedule.open) > _CROWD else 1
        feed.run()
        return True
