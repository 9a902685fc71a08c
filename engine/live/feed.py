"""A source's handle on the engine: a bounded queue of its audio and commands, in order."""

import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from typing import Generic, TypeVar

import numpy as np

from engine.live.call import RunningCall
from engine.live.events import CallDetails
from engine.live.line import SoundCardLine
from engine.schema.voices import CallSetup, Sides
from engine.signal.resampler import Resampler
from engine.units import HOP_SAMPLES, RATE_HZ, Floats

QUEUE_SECONDS = 10.0
RESAMPLER_SECONDS = 0.003
"""No more than this is held back when the rate changes."""

_IDLE_HOPS = 12
_STIRRING = 6.0  # times the power of the quiet line
_GAP_STEP_SECONDS = 5

Listener = TypeVar("Listener", RunningCall, SoundCardLine)


@dataclass(eq=False)
class _Block:
    samples: Floats | None
    """None is a gap."""
    count: int
    arrived: float


class Schedule:
    """The feeds that have work for the engine's thread, oldest first. One lock guards it and all their queues."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.work = threading.Condition(self.lock)
        self.room = threading.Condition(self.lock)
        self.due: dict[Feed, float] = {}
        self.open: set[Feed] = set()
        self.hops_per_turn = 1
        self.dropped_seconds = 0.0
        self.closed = False


class Feed(Generic[Listener]):
    """Any thread may call any method but `run`. None waits, unless it says so."""

    def __init__(self, schedule: Schedule, listener: Listener, setup: CallSetup) -> None:
        self._schedule, self._rate_hz, self._channels = schedule, setup.rate_hz, setup.channels
        self._listener: Listener = listener
        self._queue: deque[_Block | Callable[[], None]] = deque()
        self._queued = self._pushed = self._hops_taken = 0
        self._held_back = 0 if setup.rate_hz == RATE_HZ else round(RESAMPLER_SECONDS * RATE_HZ)
        self.ended = False
        self._resamplers: list[Resampler] = []
        self._rest = np.zeros((0, setup.channels), np.float32)
        self._rest_arrived = 0.0

    def push(self, samples: Floats, wait: bool = False) -> None:
        """Takes (sample,) or (sample, channel), and keeps the array.

        If the engine is too far behind, the oldest audio becomes a gap. A file passes `wait` instead.
        """
        block = _Block(samples.reshape(-1, self._channels), samples.size // self._channels, time.monotonic())
        schedule, limit = self._schedule, QUEUE_SECONDS * self._rate_hz
        with schedule.lock:
            while wait and self._queued and self._queued + block.count > limit and self in schedule.due:
                schedule.room.wait()
            if self.ended:
                return
            self._drop_oldest(limit - block.count if self in schedule.due else np.inf)
            self._queued += block.count
            self._add(block)

    def skip(self, count: int) -> None:
        """Marks a gap of `count` samples that the source lost."""
        with self._schedule.lock:
            if not self.ended:
                self._add(_Block(None, count, time.monotonic()))

    def set_roles(self, sides: Sides, caller_channel: int | None) -> None:
        self.later(lambda: self._listener.command(lambda analyzer: analyzer.set_roles(sides, caller_channel)))

    def swap_roles(self) -> None:
        self.later(lambda: self._listener.command(lambda analyzer: analyzer.swap_roles()))

    def set_own_speech(self, own: bool) -> None:
        self.later(lambda: self._listener.set_own_speech(own))

    def set_details(self, number: str | None = None, codec: str | None = None, loss: float | None = None) -> None:
        """None leaves a detail as it was."""
        self.later(lambda: self._listener.set_details(CallDetails(number, codec, loss)))

    def end(self) -> None:
        """What was pushed is analysed first. Audio that comes later is ignored."""
        with self._schedule.lock:
            if not self.ended:
                self.ended = True
                self._schedule.open.discard(self)
                self._queue.append(self._finish)
                self._make_due()

    def later(self, command: Callable[[], None]) -> None:
        """Runs `command` on the engine's thread, after the audio pushed so far."""
        with self._schedule.lock:
            self._queue.append(command)
            self._make_due()

    def _add(self, block: _Block) -> None:
        self._queue.append(block)
        self._pushed += block.count
        # Waking a thread costs as much as analysing a hop, so it sleeps until it can do something.
        if self._hops() - self._hops_taken >= self._hops_wanted(block.samples):
            self._make_due()

    def _hops_wanted(self, newest: Floats | None) -> int:
        return self._schedule.hops_per_turn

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
        """Works off the queue, on the engine's thread. One long push costs far less than many short ones."""
        with self._schedule.lock:
            queue, self._queue, self._queued, self._hops_taken = self._queue, deque(), 0, self._hops()
            del self._schedule.due[self]
            self._schedule.room.notify_all()
        for _, group in groupby(queue, lambda item: item.samples is None if isinstance(item, _Block) else item):
            items = list(group)
            try:
                if blocks := [item for item in items if isinstance(item, _Block)]:
                    self._hear(blocks)
                for command in filter(callable, items):
                    command()
            except Exception:
                self._listener.fail()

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
            self._listener.hear(audio[:whole], arrived, lost)

    def _finish(self) -> None:
        try:
            self._pass_on(self._rest[:0], self._rest_arrived, last=True)
        except Exception:
            self._listener.fail()
        self._listener.end()


class LineFeed(Feed[SoundCardLine]):
    _quiet_power = np.inf

    def _hops_wanted(self, newest: Floats | None) -> int:
        """An idle line is looked at once a second, but at once if it grows louder."""
        if not self._listener.idle:
            return 1
        if newest is None or not len(newest):
            return _IDLE_HOPS
        power = float(np.vdot(newest, newest)) / len(newest) + 1e-10
        self._quiet_power = min(power, self._quiet_power * 1.2)
        return 1 if power > _STIRRING * self._quiet_power else _IDLE_HOPS

    def new_call(self) -> None:
        self.later(self._listener.new_call)

    def rejoin(self) -> None:
        self.later(lambda: self._listener.rejoin(time.monotonic()))
