"""An `AnalysisWorker` in a child process, for phone calls."""

import gc
import logging
import math
import queue
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from engine.errors import fault_words
from engine.schema.commands import AnalysisCommand
from engine.schema.events import (
    AnalysisFailed,
    AudioArrived,
    CallAnalysed,
    CallEnded,
    CallEvent,
    CallOpened,
    Emit,
    Event,
    PacketsLost,
)
from engine.schema.record import Gap
from engine.schema.voices import Voice
from engine.service.operator_voice import OperatorVoice
from engine.service.worker import AnalysisWorker
from engine.signal.chain import frames_of
from engine.sources.soundcard.own_sound import OwnSound
from engine.units import HOP_SAMPLES
from engine.workers import Child, Parent, Stopped
from models.encoder import MEL_BANDS
from models.model import Model
from models.probability import Array

HUNG_SECONDS = 30.0
_AS_BEFORE: Any = None

_log = logging.getLogger(__name__)


@dataclass
class _Report:
    """What the child sends after each round."""

    events: list[CallEvent] = field(default_factory=list)
    """A call's voices are left out of its update if they are as before, for they would be most of the traffic."""
    faults: list[str] = field(default_factory=list)
    behind_seconds: float = 0.0
    dropped_seconds: float = 0.0


class WorkerProcess:
    """The parent's side. A source's events go straight on to `emit`, and the child adds only what it finds.

    So if the child dies or hangs, its calls lose their analysis, and nothing else.
    """

    def __init__(self, model: Model, emit: Emit, staff: Sequence[Array]) -> None:
        self.alive = True
        self.child = Child(_serve)
        self._emit, self._report = emit, _Report()
        self._lock = threading.Lock()
        self._calls: dict[str, CallEnded | None] = {}
        """Until the child has ended each, with the source's ending if that has come."""
        self._unanswered_since = math.inf
        self._outbox: queue.SimpleQueue[CallEvent | AnalysisCommand | None] = queue.SimpleQueue()
        threading.Thread(target=self._send, args=(model, staff), name="to-worker", daemon=True).start()
        self._reader = threading.Thread(target=self._read, name="from-worker", daemon=True)
        self._reader.start()

    @property
    def call_count(self) -> int:
        return len(self._calls)

    @property
    def behind_seconds(self) -> float:
        return self._report.behind_seconds + max(0, time.monotonic() - self._unanswered_since) if self.alive else 0

    @property
    def dropped_seconds(self) -> float:
        return self._report.dropped_seconds

    def submit(self, message: CallEvent | AnalysisCommand) -> None:
        """Never waits for the child."""
        if isinstance(message, AudioArrived):  # as a feed would mark it, or it would pass for audio heard again
            message = AudioArrived(message.key, message.samples, message.lost, time.monotonic())
        if isinstance(message, CallEvent) and not isinstance(message, CallEnded):
            self._emit(message)
        with self._lock:
            if alive := self.alive:
                if isinstance(message, CallOpened | CallEnded):
                    self._calls[message.key] = message if isinstance(message, CallEnded) else None
                self._unanswered_since = min(self._unanswered_since, time.monotonic())
                self._outbox.put(message)
        if not alive and isinstance(message, CallOpened | CallEnded):
            self._fail(message.key, message if isinstance(message, CallEnded) else None)
        elif alive and time.monotonic() - self._unanswered_since > HUNG_SECONDS:
            self.child.kill()

    def close(self, timeout_seconds: float | None) -> None:
        """Waits until the last events are out."""
        self._outbox.put(None)
        if self._calls:
            self._reader.join(timeout_seconds)
        self.child.kill()
        self._reader.join()

    def _send(self, model: Model, staff: Sequence[Array]) -> None:
        self.child.send((model, staff))
        while True:
            messages = [self._outbox.get(), *(self._outbox.get() for _ in range(self._outbox.qsize()))]
            self.child.send([each for each in messages if each is not None])
            if None in messages:
                return self.child.ask_to_stop()

    def _read(self) -> None:
        voices: dict[str, tuple[Voice, ...]] = {}
        for report in self.child.messages():
            self._report, self._unanswered_since = report, math.inf
            for fault in report.faults:
                _log.error(f"A call's analysis failed: {fault}")
            for event in report.events:
                if isinstance(event, CallEnded):
                    del self._calls[event.key]
                    voices.pop(event.key, None)
                elif isinstance(event, CallAnalysed):
                    if event.update.voices is _AS_BEFORE:
                        event = CallAnalysed(event.key, replace(event.update, voices=voices[event.key]))
                    voices[event.key] = event.update.voices
                self._emit(event)
        with self._lock:
            self.alive = False
        self._outbox.put(None)
        if self._calls:
            _log.error("A worker process was lost, and its calls' analysis with it")
        for key, ending in self._calls.items():
            self._fail(key, ending)

    def _fail(self, key: str, ending: CallEnded | None) -> None:
        self._emit(AnalysisFailed(key))
        if ending:
            self._emit(ending)


class _Findings:
    """The child's side: gathers what its worker adds to the events that the parent has already."""

    def __init__(self) -> None:
        self.report = _Report()
        self._heard_samples: dict[str, int] = {}
        self._voices: dict[str, tuple[Voice, ...]] = {}

    def add(self, event: Event) -> None:
        events = self.report.events
        match event:
            case AudioArrived(key=key):
                start = self._heard_samples.get(key, 0)
                self._heard_samples[key] = start + len(event.samples)
                if event.lost:  # the parent has that audio, but must know that it was not analysed
                    events.append(PacketsLost(key, Gap(start, self._heard_samples[key])))
            case CallAnalysed(key=key, update=update):
                if update.voices is self._voices.get(key):
                    event = CallAnalysed(key, replace(update, voices=_AS_BEFORE))
                self._voices[key] = update.voices
                events.append(event)
            case AnalysisFailed():
                events.append(event)
                if error := sys.exception():
                    self.report.faults.append(fault_words(error))
            case CallEnded(key=key):
                events.append(event)
                self._heard_samples.pop(key, None)
                self._voices.pop(key, None)


def _serve(parent: Parent) -> None:
    logging.disable()  # the parent keeps the log
    model, staff = parent.receive()
    frames_of(np.zeros(HOP_SAMPLES, np.float32), model.network)  # these two load the networks
    model.encoder.encode(np.zeros((2, MEL_BANDS), np.float32))
    findings = _Findings()
    worker = AnalysisWorker(model, findings.add, staff, OwnSound(), OperatorVoice(model, None))

    def report() -> None:
        done, findings.report = findings.report, _Report()
        done.behind_seconds, done.dropped_seconds = worker.behind_seconds, worker.dropped_seconds
        with suppress(Stopped):
            parent.send(done)

    worker.after_round = report
    gc.freeze()  # a full collection of all that is loaded would hold up every call
    with suppress(Stopped):
        while True:
            for message in parent.receive():
                worker.submit(message)
    worker.close()
