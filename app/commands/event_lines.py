"""`callerscope listen --events`: what is said of each caller, for a dispatch program. See docs/connecting.md."""

import itertools
import json
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from engine.schema.events import (
    AnalysisFailed,
    CallAnalysed,
    CallEnded,
    CallOpened,
    DetailsChanged,
    Event,
    Health,
    MarksChanged,
    ServiceStatus,
)
from engine.schema.words import TranscriptChanged
from engine.service.state import CallBoard, CallerSummary, LiveCall

_PROBLEMS = {Health.STALLED: "stalled", Health.FAR_BEHIND: "overloaded"}


class EventLines:
    """A client of the call service. Each line holds all that is said of its call, and replaces the one before."""

    def __init__(self, board: CallBoard, write: Callable[[str], None]) -> None:
        self._board, self._write = board, write
        self._health = Health.WELL
        self._said: dict[str, tuple[str, CallerSummary, str | None]] = {}
        """Of the calls in progress."""
        self._numbers = itertools.count(1)

    def follow(self, event: Event) -> None:
        match event:
            case CallAnalysed() | MarksChanged() | TranscriptChanged() | DetailsChanged() | AnalysisFailed() if (
                event.key in self._said
            ):
                self._tell("changed", self._board.calls[event.key])
            case CallOpened():
                self._tell("started", self._board.calls[event.key])
            case CallEnded():
                call = self._board.calls[event.key]
                self._said.pop(call.key, None)
                outcome = _fields(call.summary(), "analysis_failed" if call.failed else None)
                self._print("ended", call, _fields(CallerSummary(), None) | {"outcome": outcome})
            case ServiceStatus() if event.health is not self._health:
                self._health = event.health
                for key in self._said:
                    self._tell("changed", self._board.calls[key])

    def _tell(self, kind: str, call: LiveCall) -> None:
        summary, problem = call.summary(), "analysis_failed" if call.failed else _PROBLEMS.get(self._health)
        if problem:  # only a person's word still holds
            summary = CallerSummary(summary.label, corrected=True) if summary.corrected else CallerSummary()
        if (call.line, summary, problem) != self._said.get(call.key):
            self._said[call.key] = call.line, summary, problem
            self._print(kind, call, _fields(summary, problem))

    def _print(self, kind: str, call: LiveCall, fields: dict[str, Any]) -> None:
        line = {
            "event": kind,
            "sequence": next(self._numbers),
            "at": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "desk": call.line,
            "call": call.key,
            "path": call.source_id,
            "seconds": round(call.seconds, 2),
        }
        self._write(json.dumps(line | fields))


def _fields(summary: CallerSummary, problem: str | None) -> dict[str, Any]:
    profile = summary.profile
    return {name: value for name, value in summary._asdict().items() if name != "profile"} | {
        "age_group": profile.age_group,
        "arousal": profile.arousal,
        "language": profile.language,
        "language_candidates": profile.languages,
        "problem": problem,
    }
