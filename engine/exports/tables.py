"""Calls as rows: CSV for spreadsheets, JSON Lines for programs, and manifests for training."""

import csv
import json
import locale
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path

from engine.exports.files import make_folder, stem_of, whole_file, whole_text
from engine.library import Library
from engine.library.originals import in_place
from engine.results import result_line
from engine.schema.records import Call, reviewed_result, reviewed_voices
from engine.schema.voices import ANSWERS, Role
from engine.sources.files.formats import needs_rate
from engine.units import RATE_HZ

_FORMULA_STARTS = tuple("=+-@\t\r\n\uff1d\uff0b\uff0d\uff20")
_CALL_COLUMNS = (
    *("call", "name", "recorded_local", "recorded_utc", "seconds", "reading", "confidence", "review", "reviewed_as"),
    *("operator_said", "roles_swapped", "note", "voices", "warning", "path", "sha256", "model"),
)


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


def _write_sheet(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    mark = decimal_mark()

    def cell(value: object) -> object:
        if isinstance(value, float):
            return str(round(value, 3)).replace(".", mark)
        if isinstance(value, datetime):
            return value.strftime("%Y-%m-%d %H:%M:%S")
        return f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS) else value

    with whole_text(path, "utf-8-sig") as file:  # without the mark, Excel does not take it for UTF-8
        writer = csv.writer(file, delimiter=";" if mark == "," else ",")
        writer.writerow(columns)
        writer.writerows(map(cell, row) for row in rows)


def write_calls(path: Path, library: Library, calls: Iterable[Call]) -> None:
    def row(call: Call) -> tuple[object, ...]:
        review, original = call.review, call.original
        voices = " | ".join(f"{v.role}: {v.reading.label}" for v in reviewed_voices(library.voices(call.id), review))
        return (
            *(call.id, call.name, call.recorded_at.astimezone(), call.recorded_at, call.seconds, call.label),
            *(
                call.confidence,
                call.state,
                review.label,
                review.operator_label,
                "yes" if review.roles_swapped else "no",
            ),
            *(review.note, voices, call.warning, original and str(original.path), original and original.sha256),
            call.model_version,
        )

    _write_sheet(path, _CALL_COLUMNS, map(row, calls))


def write_turns(path: Path, library: Library, calls: Iterable[Call]) -> None:
    def rows(call: Call) -> Iterator[tuple[object, ...]]:
        result = reviewed_result(library.timeline(call.id).result(), call.review)
        voices = {voice.id: voice for voice in result.voices}
        for turn in result.turns:
            voice, span = voices[turn.voice], (turn.start_sample / RATE_HZ, turn.end_sample / RATE_HZ)
            yield call.id, call.name, *span, turn.channel + 1, voice.id, voice.role, voice.reading.label

    columns = ("call", "name", "start", "end", "channel", "voice", "role", "reading")
    _write_sheet(path, columns, (row for call in calls for row in rows(call)))


def write_lines(path: Path, library: Library, calls: Iterable[Call]) -> None:
    with whole_text(path) as file:
        for call in calls:
            result, review, original = library.timeline(call.id).result(), call.review, call.original
            line = result_line(str(original.path) if original else call.uid, result, call.model_version) | {
                "label": call.label,
                "call": call.id,
                "name": call.name,
                "recorded_at": call.recorded_at.isoformat(timespec="seconds"),
                "sha256": original and original.sha256,
                "review": {
                    "state": call.state,
                    "label": review.label,
                    "operator_label": review.operator_label,
                    "roles_swapped": review.roles_swapped,
                    "voice": reviewed_result(result, review).voice,
                    "note": review.note,
                },
            }
            file.write(json.dumps(line | ({"warning": call.warning} if call.warning else {})) + "\n")


def write_audit(path: Path, library: Library, _: Iterable[Call]) -> None:
    rows = ((entry.at, entry.user, entry.action, entry.call_id, entry.detail) for entry in reversed(library.audit()))
    _write_sheet(path, ("utc", "user", "action", "call", "detail"), rows)


def write_manifest(path: Path, library: Library, calls: Iterable[Call]) -> None:
    """Kept audio is written to a folder beside it. Originals are named where they are."""
    with whole_text(path, "utf-8-sig") as file:
        writer = csv.writer(file)
        writer.writerow(("file", "label", "speaker", "channel", "start", "end"))
        for call in calls:
            if call.original:
                name = str(call.original.path)
            else:
                audio = path.with_name(f"{path.stem}-audio") / f"{stem_of(call)}.flac"
                make_folder(audio.parent)
                with whole_file(audio) as kept:
                    kept.write(library.flac(call.id) or b"")
                name = f"./{audio.parent.name}/{audio.name}"
            writer.writerows((name, call.review.label, f"call-{call.uid[:16]}", *row) for row in _spans(library, call))


def _spans(library: Library, call: Call) -> list[tuple[object, ...]]:
    """Channel, start and end. With no span, a manifest's reader picks out the caller as `analyze` would."""
    timeline = library.timeline(call.id)
    result = reviewed_result(timeline.result(), call.review)
    caller = next((voice for voice in result.voices if voice.id == result.voice), None)
    if caller is None:
        return [("", "", "")]
    several_channels = len(timeline.pitch_hz) > 1
    channel = caller.channel + 1 if several_channels else ""
    alone = sum(voice.channel == caller.channel for voice in result.voices) == 1
    if alone or (caller.role_assumed and not several_channels):
        return [(channel, "", "")]
    turns = [turn for turn in result.turns if turn.voice == caller.id]
    # Each row is scored as a call, and a lone "yes" would not be a fair one.
    turns = [turn for turn in turns if turn.end_sample - turn.start_sample >= RATE_HZ] or turns
    return [(channel, f"{turn.start_sample / RATE_HZ:.2f}", f"{turn.end_sample / RATE_HZ:.2f}") for turn in turns]


def why_not_in_manifest(library: Library, call: Call) -> str | None:
    if call.review.label not in ANSWERS:
        return "not reviewed as a woman, a man or a child"
    if call.original is None and not call.audio_kept:
        return "audio not kept"
    if call.original and not in_place(call.original):
        return "recording moved or changed"
    if call.original and needs_rate(call.original.path):
        return "a manifest cannot give the rate of a .vox or .raw file"
    voices = reviewed_voices(library.voices(call.id), call.review)
    return None if any(voice.role is not Role.OPERATOR for voice in voices) else "no caller heard"
