"""One call on the engine's thread: its analyzer, and the events that come of it."""

import copy
import itertools
import logging
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Self

from engine.analysis.analyzer import CallAnalyzer
from engine.live.events import CallDetails, CallEnded, CallFailed, CallOpened, CallUpdated, DetailsChanged, Event
from engine.schema.voices import CallSetup, Update
from engine.units import RATE_HZ, Floats
from models.model import Model

if TYPE_CHECKING:
    from engine.live.feed import Feed

Emit = Callable[[Event], None]
Command = Callable[[CallAnalyzer], Update | None]

_log = logging.getLogger(__name__)
_keys = itertools.count(1)


class RunningCall:
    """An exception in its analysis ends that analysis and nothing else."""

    def __init__(self, model: Model, emit: Emit, setup: CallSetup) -> None:
        self.key = next(_keys)
        self.failed = False
        self._model, self._emit, self._setup = model, emit, replace(setup, rate_hz=RATE_HZ)
        self._analyzer: CallAnalyzer | None = None
        self._details = CallDetails()

    def open(self, feed: "Feed", call_id: str, line: str, number: str | None, at: datetime | None = None) -> None:
        self._details = CallDetails(number)
        self._emit(CallOpened(self.key, call_id, line, self._setup, at or datetime.now(UTC), self._details, feed))
        self.command(lambda analyzer: analyzer.set_own_speech(False))  # its first update says Listening or Waiting

    def hear(self, audio: Floats, arrived: float, lost: bool, analysed: Floats | None = None) -> Update | None:
        """`analysed` stands in for `audio` in the analysis alone."""
        update = self._guarded(lambda analyzer: analyzer.push(audio if analysed is None else analysed))
        self._emit(CallUpdated(self.key, update, audio, arrived, lost))
        return update

    def command(self, command: Command) -> None:
        if update := self._guarded(command):
            self._emit(CallUpdated(self.key, update))

    def set_own_speech(self, own: bool) -> None:
        self.command(lambda analyzer: analyzer.set_own_speech(own))

    def set_details(self, details: CallDetails) -> None:
        merged = replace(self._details, **{name: value for name, value in vars(details).items() if value is not None})
        if merged != self._details:
            self._details = merged
            self._emit(DetailsChanged(self.key, merged))

    def end(self, rejoinable: bool = False) -> None:
        self._emit(CallEnded(self.key, self._guarded(CallAnalyzer.finish), rejoinable))

    def fork(self) -> Self:
        """A copy that can go on after this one has ended."""
        shared = (self._model, *vars(self._model).values())
        twin = copy.copy(self)
        twin._analyzer = copy.deepcopy(self._analyzer, {id(part): part for part in shared})
        return twin

    def fail(self) -> None:
        """Call while handling the exception."""
        if not self.failed:
            _log.exception("A call's analysis failed")
            self.failed, self._analyzer = True, None
            self._emit(CallFailed(self.key))

    def _guarded(self, command: Command) -> Update | None:
        if self.failed:
            return None
        try:
            self._analyzer = self._analyzer or CallAnalyzer(self._model, self._setup)
            return command(self._analyzer)
        except Exception:
            self.fail()
            return None
