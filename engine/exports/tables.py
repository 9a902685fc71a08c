"""Calls as rows: CSV for spreadsheets, and JSON Lines for programs."""

import csv
import json
import locale
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

from engine.exports.files import ExportFiles
from engine.library import Library
from engine.results import result_line
from engine.schema.record import CallRecord
from engine.schema.wording import trouble_words
from engine.schema.words import Transcript
from engine.units import RATE_HZ

_FORMULA_STARTS = tuple("=+-@\t\r\n\uff1d\uff0b\uff0d\uff20")
_CALL_COLUMNS: dict[str, Callable[[CallRecord], object]] = {
    "call": lambda call: call.id,
    "name": lambda call: call.name,
    "recorded_local": lambda call: call.recorded_at.astimezone(),
    "recorded_utc": lambda call: call.recorded_at.astimezone(UTC),
    "seconds": lambda call: call.seconds,
    "reading": lambda call: call.label,
    "confidence": lambda call: call.confidence,
    "review": lambda call: call.state,
    "reviewed_as": lambda call: call.review.label,
    "operator_said": lambda call: call.review.operator.label,
    "roles_swapped": lambda call: "yes" if call.roles_swapped else "no",
    "note": lambda call: call.review.note,
    "voices": lambda call: " | ".join(f"{voice.role}: {voice.reading.label}" for voice in call.reviewed.voices),
    "warning": trouble_words,
    "path": lambda call: " | ".join(str(original.path) for original in call.originals),
    "sha256": lambda call: " | ".join(original.sha256 for original in call.originals),
    "model": lambda call: call.analysis.model_version,
    "answer": lambda call: call.standing_label,
    "age_group": lambda call: call.profile.age_group,
    "arousal": lambda call: call.profile.arousal,
    "language": lambda call: " | ".join(call.profile.languages),
    "incident": lambda call: call.incident,
}


def decimal_mark() -> str:
    """The user's own, which their spreadsheet expects."""
    before = locale.setlocale(locale.LC_NUMERIC)
    try:
        locale.setlocale(locale.LC_NUMERIC, "")
        return str(locale.localeconv()["decimal_point"])
    except locale.Error:
        return "."
    finally:
        locale.setlocale(locale.LC_NUMERIC, before)


def _write_sheet(files: ExportFiles, path: Path, columns: Iterable[str], rows: Iterable[Sequence[object]]) -> None:
    mark = decimal_mark()

    def cell(value: object) -> object:
        if isinstance(value, float):
            return str(round(value, 3)).replace(".", mark)
        if isinstance(value, datetime):
            return value.strftime("%Y-%m-%d %H:%M:%S")
        return f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS) else value

    with files.text(path, "utf-8-sig") as file:  # without the mark, Excel does not take it for UTF-8
        writer = csv.writer(file, delimiter=";" if mark == "," else ",")
        writer.writerow(columns)
        writer.writerows(map(cell, row) for row in rows)


def write_calls(files: ExportFiles, path: Path, library: Library, calls: Iterable[CallRecord]) -> None:
    _write_sheet(files, path, _CALL_COLUMNS, ([cell(call) for cell in _CALL_COLUMNS.values()] for call in calls))


def write_turns(files: ExportFiles, path: Path, library: Library, calls: Iterable[CallRecord]) -> None:
    def rows(call: CallRecord) -> Iterator[tuple[object, ...]]:
        voices = {voice.id: voice for voice in call.reviewed.voices}
        for turn in call.reviewed.turns:
            voice, span = voices[turn.voice], (turn.start_sample / RATE_HZ, turn.end_sample / RATE_HZ)
            yield call.id, call.name, *span, turn.channel + 1, voice.id, voice.role, voice.reading.label

    columns = ("call", "name", "start", "end", "channel", "voice", "role", "reading")
    _write_sheet(files, path, columns, (row for call in calls for row in rows(call)))


def write_lines(files: ExportFiles, path: Path, library: Library, calls: Iterable[CallRecord]) -> None:
    with files.text(path) as file:
        file.writelines(json.dumps(_line(call, library.transcript(call))) + "\n" for call in calls)


def _line(call: CallRecord, heard: Transcript) -> dict[str, object]:
    review, original = call.review, next(iter(call.originals), None)
    path = str(original.path) if original else call.uid
    line = result_line(path, call.listed, call.analysis.model_version, heard) | {
        "seconds": round(call.seconds, 2),
        "call": call.id,
        "name": call.name,
        "incident": call.incident,
        "recorded_at": call.recorded_at.isoformat(timespec="seconds"),
        "sha256": original and original.sha256,
        "review": {
            "state": call.state,
            "label": review.label,
            "operator_label": review.operator.label,
            "roles_swapped": call.roles_swapped,
            "voice": call.reviewed.voice,
            "note": review.note,
            "answer": call.standing_label,
            "age_group": call.profile.age_group,
            "arousal": call.profile.arousal,
            "language": call.profile.language,
        },
    }
    if len(call.originals) > 1:
        line["out_path"] = str(call.originals[1].path)
    if trouble := trouble_words(call):
        line["warning"] = trouble
    return line


def write_audit(files: ExportFiles, path: Path, library: Library, _: Iterable[CallRecord]) -> None:
    rows = ((entry.at, entry.user, entry.action, entry.call_id, entry.detail) for entry in reversed(library.audit()))
    _write_sheet(files, path, ("utc", "user", "action", "call", "detail"), rows)
