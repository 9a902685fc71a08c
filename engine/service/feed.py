"""What waits for the analysis thread: a bounded queue for each call or input, of its audio and messages in order."""

import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from typing import Generic, TypeVar

import numpy as np

from engine.schema.commands import AnalysisCommand
from engine.schema.events import CallEnded, CallEvent
from engine.schema.voices import CallSetup
from engine.service.analysis import AnalysedCall
from engine.service.line import SoundCardLine
from engine.service.phone_call import AnalysedPhoneCall
from engine.signal.resampler import Resampler
from engine.sources.soundcard.capture import RESAMPLER_SECONDS
from engine.units import HOP_SAMPLES, RATE_HZ, Floats

QUEUE_SECONDS = 10.0

_IDLE_HOPS = 12
_STIRRING = 6.0  # times the power of the quiet line
_GAP_STEP_SECONDS = 5

Listener = TypeVar("Listener", AnalysedCall, SoundCardLine)


@dataclass(eq=False)
class _Block:
    samples: Floats | None
    """None is a gap."""
    count: int
    arrived: float


class Schedule:
    """The feeds that have work for the analysis thread, oldest first. One lock guards it and all their queues."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.work = threading.Condition(self.lock)
        self.room = threading.Condition(self.lock)
        self.due: dict[Feed, float] = {}
        self.dropped_seconds = 0.0
        self.closed = False


class Feed(Generic[Listener]):
    """One source's queue. Any thread may call any method but `run`."""

    def __init__(self, schedule: Schedule, listener: Listener, setup: CallSetup, can_wait: bool = False) -> None:
        """If the analysis is too far behind, a source that `can_wait` is held up. Another's oldest audio is skipped."""
        self._can_wait = can_wait
        self._schedule, self._rate_hz, self._channels = schedule, setup.rate_hz, setup.channels
        self.listener: Listener = listener
        self._queue: deque[_Block | Callable[[], None]] = deque()
        self._queued = self._pushed = self._hops_taken = 0
        self._held_back = 0 if setup.rate_hz == RATE_HZ else round(RESAMPLER_SECONDS * RATE_HZ)
        self._resamplers: list[Resampler] = []
        self._rest = np.zeros((0, setup.channels), np.float32)
        self._rest_arrived = 0.0

    def push(self, samples: Floats, lost: bool = False) -> None:
        """Takes (sample,) or (sample, channel), and keeps the array. Of lost audio, only the length counts."""
        kept = None if lost else samples.reshape(-1, self._channels)
        block = _Block(kept, len(samples), time.monotonic())
        schedule, room = self._schedule, QUEUE_SECONDS * self._rate_hz - block.count
        with schedule.lock:
            if not lost:
                while self._can_wait and self._queued > max(0, room) and self in schedule.due:
                    schedule.room.wait()
                self._drop_oldest(room if self in schedule.due else np.inf)
                self._queued += block.count
            self._add(block)

    def send(self, message: CallEvent | AnalysisCommand) -> None:
        """The listener gets it after the audio pushed so far."""
        if isinstance(message, CallEnded):
            self.later(lambda: self._pass_on(self._rest[:0], self._rest_arrived, last=True))
        self.later(lambda: self.listener.handle(message))

    def later(self, work: Callable[[], None]) -> None:
        """Runs `work` on the analysis thread, after the audio pushed so far."""
        with self._schedule.lock:
            self._queue.append(work)
            self._make_due()

    def _add(self, block: _Block) -> None:
        self._queue.append(block)
        self._pushed += block.count
        # Waking a thread costs as much as analysing a hop, so it sleeps until it can do something.
        if self._hops() - self._hops_taken >= self._hops_wanted(block.samples):
            self._make_due()

    def _hops_wanted(self, newest: Floats | None) -> int:
        return 1

    def _hops(self) -> int:
        return max(0, self._pushed * RATE_HZ // self._rate_hz - self._held_back) // HOP_SAMPLES

    def _make_due(self) -> None:
        if self not in self._schedule.due and not self._schedule.closed:
            self._schedule.due[self] = time.monotonic()
            self._schedule.work.notify()

    def _drop_oldest(self, room: float) -> None:
        if self._queued <= room:
            return
        # Half of it, so that a long overload leaves stretches that can be heard, and this search stays rare.
        for block in self._queue:
            if isinstance(block, _Block) and block.samples is not None and self._queued > room / 2:
                block.samples = None
                self._queued -= block.count
                self._schedule.dropped_seconds += block.count / self._rate_hz

    def run(self) -> None:
        """Works off the queue, on the analysis thread. One long push costs far less than many short ones."""
        with self._schedule.lock:
            queue, self._queue, self._queued, self._hops_taken = self._queue, deque(), 0, self._hops()
            del self._schedule.due[self]
            self._schedule.room.notify_all()
        for _, group in groupby(queue, lambda item: item.samples is None if isinstance(item, _Block) else item):
            items = list(group)
            try:
                if blocks := [item for item in items if isinstance(item, _Block)]:
                    self._hear(blocks)
                for work in filter(callable, items):
                    if isinstance(self.listener, AnalysedPhoneCall):
                        self.listener.catch_up()
                    work()
            except Exception:
                self.listener.fail()

    def _hear(self, blocks: list[_Block]) -> None:
        arrived = self._rest_arrived if len(self._rest) else blocks[0].arrived
        self._rest_arrived = blocks[-1].arrived
        if parts := [block.samples for block in blocks if block.samples is not None]:
            self._pass_on(np.concatenate(parts, dtype=np.float32), arrived)
            return
        missing, step = sum(block.count for block in blocks), _GAP_STEP_SECONDS * self._rate_hz
        for first in range(0, missing, step):
            self._pass_on(np.zeros((min(step, missing - first), self._channels), np.float32), arrived, lost=True)

    def _pass_on(self, samples: Floats, arrived: float, lost: bool = False, last: bool = False) -> None:
        if self._rate_hz != RATE_HZ:
            self._resamplers = self._resamplers or [Resampler(self._rate_hz, RATE_HZ) for _ in range(self._channels)]
            samples = np.array([each.process(samples[:, i], last) for i, each in enumerate(self._resamplers)]).T
        audio = np.concatenate([self._rest, samples])
        whole = len(audio) if last else len(audio) // HOP_SAMPLES * HOP_SAMPLES
        self._rest = audio[whole:].copy()
        if whole:
            self.listener.hear(audio[:whole], lost, arrived)


class LineFeed(Feed[SoundCardLine]):
    """A sound card's queue, which lets the analysis thread sleep between calls."""

    _quiet_power = np.inf

    def _hops_wanted(self, newest: Floats | None) -> int:
        """An idle line is looked at once a second, but at once if it grows louder."""
        if not self.listener.idle:
            return 1
        if newest is None or not len(newest):
            return _IDLE_HOPS
        power = float(np.vdot(newest, newest)) / len(newest) + 1e-10
        self._quiet_power = min(power, self._quiet_power * 1.2)
        return 1 if power > _STIRRING * self._quiet_power else _IDLE_HOPS
