"""One live call's analysis, on the analysis thread."""

import copy
import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Self

from msgspec.structs import replace as replace_fields

from engine.analysis.analyzer import CallAnalyzer
from engine.schema.commands import AnalysisCommand, MarkOwnSpeech
from engine.schema.events import (
    AnalysisFailed,
    AudioArrived,
    CallAnalysed,
    CallEnded,
    CallEvent,
    CallOpened,
    DetailsChanged,
    Emit,
    PacketsLost,
    SidesChanged,
)
from engine.schema.voices import Update
from engine.schema.words import TranscriptChanged
from engine.units import RATE_HZ, Floats
from models.model import Model
from models.probability import Array

_log = logging.getLogger(__name__)


class AnalysedCall:
    """Passes a call's events on, adding what its analyzer finds. An exception ends that analysis and nothing else."""

    def __init__(self, model: Model, emit: Emit, opened: CallOpened, staff: Sequence[Array]) -> None:
        self.key, self.failed = opened.key, False
        self._model, self._emit, self._staff = model, emit, staff
        self._setup = replace(opened.setup, rate_hz=RATE_HZ)
        self._analyzer: CallAnalyzer | None = None

    def hear(self, audio: Floats, lost: bool, arrived: float | None, analysed: Floats | None = None) -> Update | None:
        """`analysed` stands in for `audio` in the analysis alone."""
        self._emit(AudioArrived(self.key, audio, lost, arrived))
        return self._analyse(lambda analyzer: analyzer.push(audio if analysed is None else analysed))

    def handle(self, message: CallEvent | AnalysisCommand) -> None:
        match message:
            case CallOpened():
                self._emit(replace_fields(message, setup=self._setup))
                self.set_own_speech(False)  # its first update says Listening or Waiting
            case SidesChanged():
                self._emit(message)
                self._analyse(lambda analyzer: analyzer.set_roles(message.sides, message.caller_channel))
            case MarkOwnSpeech():
                self.set_own_speech(message.speaking)
            case CallEnded():
                self._analyse(CallAnalyzer.finish)
                self._emit(message)
            case DetailsChanged() | PacketsLost() | TranscriptChanged():
                self._emit(message)

    def set_own_speech(self, own: bool) -> None:
        self._analyse(lambda analyzer: analyzer.set_own_speech(own))

    def operator_voiceprint(self) -> Array | None:
        return self._analyzer.operator_voiceprint() if self._analyzer else None

    def fork(self) -> Self:
        """A copy that can go on from here, whatever becomes of this one."""
        shared = (self._model, *vars(self._model).values())
        twin = copy.copy(self)
        twin._analyzer = copy.deepcopy(self._analyzer, {id(part): part for part in shared})
        return twin

    def fail(self) -> None:
        """Call while handling the exception."""
        if not self.failed:
            _log.exception("A call's analysis failed")
            self.failed, self._analyzer = True, None
            self._emit(AnalysisFailed(self.key))

    def _analyse(self, step: Callable[[CallAnalyzer], Update | None]) -> Update | None:
        if self.failed:
            return None
        try:
            self._analyzer = self._analyzer or CallAnalyzer(self._model, self._setup, self._staff)
            update = step(self._analyzer)
        except Exception:
            self.fail()
            return None
        if update:
            self._emit(CallAnalysed(self.key, update))
        return update
