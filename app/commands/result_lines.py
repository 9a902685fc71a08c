"""What `callerscope listen` prints by default: a line for each call, when it has ended and its words are in."""

import json
from collections.abc import Callable
from dataclasses import replace

from app.commands.terminal import error_row, result_row, table_heading
from engine.results import result_line
from engine.schema.events import CallSettled, Event, ServiceStatus
from engine.schema.wording import gap_words
from engine.schema.words import WordsOptions
from engine.service.state import CallBoard, LiveCall

_FAILED = "the call's analysis failed"
_PASSED_OVER = "Whisper passed over some speech"


class ResultLines:
    """A client of the call service."""

    def __init__(
        self,
        board: CallBoard,
        write: Callable[[str], None],
        layout: str,
        model_version: str,
        whisper: WordsOptions | None,
    ) -> None:
        self._board, self._write, self._model_version = board, write, model_version
        self._table = self._heading_due = layout == "table"
        self._wants_words = bool(whisper and whisper.words)

    def follow(self, event: Event) -> None:
        if isinstance(event, CallSettled):
            self._write(self._line(self._board.calls[event.key]))
        elif self._heading_due and isinstance(event, ServiceStatus) and event.phone_addresses:
            self._heading_due = False
            self._write(table_heading("CALL"))

    def _line(self, call: LiveCall) -> str:
        """Result lines end up in files, so they leave the caller's number out."""
        name, heard = call.source_id, call.transcript
        if self._wants_words:
            heard = replace(heard, phrases=heard.phrases or ())
        unheard = call.details.unheard and f"cannot hear the caller: {call.details.unheard}"
        warning = "; ".join(filter(None, (unheard, gap_words(call.gaps), _PASSED_OVER * heard.incomplete)))
        if call.failed:
            return error_row(name, _FAILED) if self._table else json.dumps({"path": name, "error": _FAILED})
        result = call.final_timeline().result()
        if self._table:
            return result_row(name, result, warning, heard)
        line = result_line(name, result, self._model_version, heard)
        line |= {"line": call.line, "started_at": call.started_at.isoformat(timespec="seconds")}
        line |= {"codec": call.details.codec, "loss": call.details.loss}
        return json.dumps(line | ({"warning": warning} if warning else {}))
