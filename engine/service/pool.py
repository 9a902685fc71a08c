"""Spreads a room's calls over the processor's cores."""

import sys
from collections.abc import Sequence

from engine.schema.commands import AnalysisCommand, LearnVoice
from engine.schema.events import CallEnded, CallEvent, CallOpened, Emit, Origin
from engine.service.operator_voice import OperatorVoice
from engine.service.worker import AnalysisWorker
from engine.service.worker_process import WorkerProcess
from engine.sources.soundcard.own_sound import OwnSound
from engine.workers import usable_cores
from models.model import Model
from models.probability import Array

_FIRST_PROCESSES = 2
_CALLS_BEFORE_ANOTHER = 8


class AnalysisPool(AnalysisWorker):
    """A worker that can hand phone calls to child processes, of which there are more as the room fills."""

    def __init__(
        self, model: Model, emit: Emit, staff: Sequence[Array], own_sound: OwnSound, operator: OperatorVoice
    ) -> None:
        self.processes: list[WorkerProcess] = []
        self._process_of: dict[str | None, WorkerProcess] = {}
        self._dropped_by_the_dead = 0.0
        super().__init__(model, emit, staff, own_sound, operator)

    def start_processes(self) -> None:
        """From now on they take the phone calls. Starting takes a second, which the first calls should not wait for."""
        # Each reading now passes through several threads here, and must not wait Python's usual 5 ms for each.
        sys.setswitchinterval(0.001)
        while len(self.processes) < min(_FIRST_PROCESSES, usable_cores()):
            self.processes.append(WorkerProcess(self._model, self._emit, self._staff))

    def submit(self, message: CallEvent | AnalysisCommand) -> None:
        if isinstance(message, CallOpened) and message.origin is Origin.PHONE and self.processes:
            self._process_of[message.key] = self._least_busy()
        key = None if isinstance(message, LearnVoice) else message.key
        process = self._process_of.pop(key, None) if isinstance(message, CallEnded) else self._process_of.get(key)
        if process:
            process.submit(message)
        else:
            super().submit(message)

    @property
    def behind_seconds(self) -> float:
        return max([super().behind_seconds, *(each.behind_seconds for each in self.processes)])

    @property
    def dropped_seconds(self) -> float:
        in_children = sum(each.dropped_seconds for each in self.processes)
        return super().dropped_seconds + self._dropped_by_the_dead + in_children

    def close(self, timeout_seconds: float | None = None) -> None:
        for key in filter(None, list(self._process_of)):
            self.submit(CallEnded(key))
        super().close(timeout_seconds)
        for process in self.processes:
            process.close(timeout_seconds)

    def _least_busy(self) -> WorkerProcess:
        self._dropped_by_the_dead += sum(each.dropped_seconds for each in self.processes if not each.alive)
        living = [each for each in self.processes if each.alive]
        if len(living) < usable_cores() and all(each.call_count >= _CALLS_BEFORE_ANOTHER for each in living):
            living.append(WorkerProcess(self._model, self._emit, self._staff))
        self.processes = living
        return min(living, key=lambda each: each.call_count)
