"""The one thread that analyses a process's live calls."""

import logging
import math
import threading
import time
from collections.abc import Callable, Sequence

from engine.analysis.encoder_budget import Load
from engine.schema.commands import AnalysisCommand, LearnVoice
from engine.schema.events import AudioArrived, CallEnded, CallEvent, CallOpened, Emit, Event, InputOpened, Origin
from engine.service.analysis import AnalysedCall
from engine.service.feed import Feed, LineFeed, Schedule
from engine.service.line import SoundCardLine
from engine.service.operator_voice import OperatorVoice
from engine.service.phone_call import AnalysedPhoneCall
from engine.sources.soundcard.own_sound import OwnSound
from models.model import Model
from models.probability import Array

_CROWD = 8
_HEAVY_SHARE, _FULL_SHARE, _MEMORY_SECONDS = 0.6, 0.85, 0.3
"""With a crowd of calls, the load goes by the share of the time for which the thread has lately been working."""

_log = logging.getLogger(__name__)


class AnalysisWorker:
    """Takes sources' events from any thread, and passes them on, with what they show, on a thread of its own.

    It runs from construction to `close`.
    """

    def __init__(
        self, model: Model, emit: Emit, staff: Sequence[Array], own_sound: OwnSound, operator: OperatorVoice
    ) -> None:
        """`staff` has the voiceprints of operators on any line. The other two are the sound card's."""
        self.feeds: dict[str | None, Feed] = {}
        """Of the open calls and inputs, by key."""
        self.last_event_at = time.monotonic()
        self._model, self._on_event, self._staff = model, emit, staff
        self._own_sound, self._operator = own_sound, operator
        self._schedule = Schedule()
        self._serving_since: float | None = None
        self._busy_share, self._served_at = 0.0, time.monotonic()
        self.after_round: Callable[[], None] = lambda: None
        """Called on the thread, each time that it has served all the calls that were waiting."""
        self._thread = threading.Thread(target=self._run, name="analysis", daemon=True)
        self._thread.start()

    def submit(self, message: CallEvent | AnalysisCommand) -> None:
        """Only a recording's audio may wait. What comes for a call that has ended is ignored."""
        if isinstance(message, CallOpened):
            kind = AnalysedPhoneCall if message.origin is Origin.PHONE else AnalysedCall
            call = kind(self._model, self._emit, message, self._staff)
            self.feeds[message.key] = Feed(self._schedule, call, message.setup, can_wait=not message.origin.real)
        elif isinstance(message, InputOpened):
            line = SoundCardLine(self._model, self._emit, message, self._own_sound, self._operator)
            self.feeds[message.key] = LineFeed(self._schedule, line, message.setup)
        key = None if isinstance(message, LearnVoice) else message.key
        feed = self.feeds.pop(key, None) if isinstance(message, CallEnded) else self.feeds.get(key)
        if feed and isinstance(message, AudioArrived):
            feed.push(message.samples, message.lost)
        elif feed:
            feed.send(message)
        elif isinstance(message, AnalysisCommand):  # a call on a sound card has no feed of its own
            for feed in list(self.feeds.values()):
                if isinstance(feed, LineFeed):
                    feed.send(message)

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
        for key in filter(None, list(self.feeds)):
            self.submit(CallEnded(key))
        with self._schedule.lock:
            self._schedule.closed = True
            self._schedule.work.notify()
        self._thread.join(timeout_seconds)

    @property
    def _load(self) -> Load:
        if len(self.feeds) <= _CROWD or self._busy_share < _HEAVY_SHARE:
            return Load.LIGHT
        return Load.HEAVY if self._busy_share < _FULL_SHARE else Load.FULL

    def _emit(self, event: Event) -> None:
        self.last_event_at = time.monotonic()
        try:
            self._on_event(event)
        except Exception:  # the listener's fault must not cost the other calls their analysis
            _log.exception("An event could not be delivered")

    def _run(self) -> None:
        while feeds := self._next_round():
            began = time.monotonic()
            for feed in feeds:
                feed.run()
            calls = [feed.listener for feed in feeds if isinstance(feed.listener, AnalysedPhoneCall)]
            AnalysedPhoneCall.catch_up_together(calls, self._load)
            self._serving_since = None
            self.after_round()
            self._note_busy_since(began)

    def _next_round(self) -> list[Feed]:
        """Waits for work. There is none once the worker is closed and all is done."""
        schedule = self._schedule
        with schedule.lock:
            schedule.work.wait_for(lambda: schedule.due or schedule.closed)
            self._serving_since = next(iter(schedule.due.values()), None)
            return list(schedule.due)

    def _note_busy_since(self, began: float) -> None:
        now = time.monotonic()
        rested = self._busy_share * math.exp((self._served_at - began) / _MEMORY_SECONDS)
        self._busy_share, self._served_at = 1 - (1 - rested) * math.exp((began - now) / _MEMORY_SECONDS), now
