"""Stores calls, their reviews and the audit trail."""

import getpass
import json
import os
import time
import uuid
from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.library import packing, search
from engine.library.database import Database, LibraryError, default_library_path
from engine.schema.records import MOST_NOTE_CHARACTERS, AuditEntry, Call, Original, Query, Review, Statistics
from engine.schema.timeline import Timeline
from engine.schema.voices import Label, Role, Voice
from engine.sources.files.flac import to_flac

Audio = NDArray[np.float32] | NDArray[np.int16]
"""(sample,) or (sample, channel), at 8 kHz."""

_DAY_SECONDS = 86_400
_BURST_SECONDS = 0.06
_CALL = "SELECT facts, call, call IN (SELECT call FROM audio) FROM details"


def call_of(timeline: Timeline, uid: str, name: str, recorded_at: datetime, dated_by: str, model_version: str) -> Call:
    reading = timeline.shown.reading
    label = reading.label
    if label in (Label.LISTENING, Label.WAITING, Label.NO_AUDIO):  # the analysis was cut short
        label = Label.UNCERTAIN if reading.probabilities else Label.NO_SPEECH
    name, voices = packing.legible(name), len(timeline.voices)
    return Call(uid, name, recorded_at, dated_by, timeline.seconds, label, reading.confidence, voices, model_version)


def _user() -> str:
    try:
        return packing.legible(getpass.getuser())
    except (OSError, KeyError):  # a container's user may have no name
        return "unknown"


class Library:
    """Any thread may call it. A method that writes returns when the change is on the disk, or raises `LibraryError`."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = (path or default_library_path()).absolute()
        self.database = Database(self.path)

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> "Library":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # Live calls

    def store_live_call(
        self,
        timeline: Timeline,
        started_at: datetime,
        line_name: str,
        model_version: str,
        correction: Label | None = None,
        audio: Audio | None = None,
        replacing: int | None = None,
    ) -> int:
        """Returns the call's number. `replacing` is that of the same call, stored before it was rejoined."""
        call = call_of(
            timeline,
            uuid.uuid4().hex,
            line_name,
            started_at.astimezone(UTC),
            "the start of the live call",
            model_version,
        )
        flac = None if audio is None or not len(audio) else to_flac(audio)
        with self.database.writing():
            if earlier := self.call(replacing):
                call = replace(call, id=earlier.id, uid=earlier.uid, review=earlier.review)
            call_id = self.add(call, timeline, flac)
            self.correct_live_call(call_id, correction)
        return call_id

    def correct_live_call(self, call_id: int, label: Label | None) -> None:
        """The operator's word on a stored call. None takes it back."""
        self.review(call_id, operator_label=label)

    def keep_audio(self, call_id: int, audio: Audio) -> None:
        if len(audio):
            self.keep_flac(call_id, to_flac(audio))

    def keep_flac(self, call_id: int, flac: bytes) -> None:
        with self.database.writing() as sql:
            self._existing(call_id)
            sql.execute("INSERT OR REPLACE INTO audio VALUES (?, ?)", (call_id, flac))

    # Writing

    def add(self, call: Call, timeline: Timeline, flac: bytes | None = None) -> int:
        """A call that has a number takes the place of the one with that number."""
        packed = packing.pack_timeline(timeline)
        with self.database.writing() as sql:
            call_id = self._save(call)
            sql.execute("INSERT OR REPLACE INTO timelines VALUES (?, ?)", (call_id, packed))
            sql.execute("DELETE FROM voices WHERE call = ?", (call_id,))
            sql.executemany(
                "INSERT INTO voices VALUES (?, ?, ?, ?, ?, ?)",
                (
                    (call_id, v.id, v.channel, v.role, v.role_assumed, json.dumps(packing.pack_reading(v.reading)))
                    for v in timeline.voices
                ),
            )
            if flac:
                self.keep_flac(call_id, flac)
        return call_id

    def _save(self, call: Call) -> int:
        path, review = call.original and call.original.path, call.review
        folder = packing.legible(path.parent.name) if path else ""
        columns = {
            "recorded_at": call.recorded_at.timestamp(),
            "label": call.label,
            "confidence": call.confidence,
            "state": call.state,
            "needs_a_look": review.needs_a_look(call.label),
            "people_label": review.label,
            "seconds": call.seconds,
            "name": call.name,
            "words": search.searchable(f"{call.name} {folder} {review.note}"),
        }
        names, places = ", ".join(columns), ", ".join("?" * len(columns))
        with self.database.writing() as sql:
            if call_id := call.id:
                sql.execute(f"UPDATE calls SET ({names}) = ({places}) WHERE id = ?", (*columns.values(), call_id))
            else:
                call_id = (
                    sql.execute(f"INSERT INTO calls ({names}) VALUES ({places})", [*columns.values()]).lastrowid or 0
                )
            details = (call_id, call.uid, path and os.fsencode(path), packing.pack_call(call))
            sql.execute("INSERT OR REPLACE INTO details VALUES (?, ?, ?, ?)", details)
        return call_id

    def review(self, call_id: int, **changes: Any) -> Review:
        """Changes the named fields of a call's `Review`, and returns what it was."""
        if len(changes.get("note", "")) > MOST_NOTE_CHARACTERS:
            raise LibraryError(f"a note may have up to {MOST_NOTE_CHARACTERS:,} characters")
        with self.database.writing():
            call = self._existing(call_id)
            old, new = call.review, replace(call.review, **changes)
            if new == old:
                return old
            self._save(replace(call, review=new))
            if new.roles_swapped != old.roles_swapped:
                self.record("roles swapped" if new.roles_swapped else "roles restored", call_id)
            for who, was, now in (
                ("operator", old.operator_label, new.operator_label),
                ("supervisor", old.supervisor_label, new.supervisor_label),
            ):
                if now != was:
                    action = "answer withdrawn" if now is None else new.state(call.label)
                    self.record(action, call_id, f"{who}: {now or was}; model: {call.label}")
            if new.note != old.note:
                self.record("note changed", call_id)
        return old

    def relocate(self, call_id: int, original: Original) -> None:
        with self.database.writing():
            self._save(replace(self._existing(call_id), original=original))

    def record(self, action: str, call_id: int | None = None, detail: str = "") -> None:
        """Adds to the audit trail."""
        with self.database.writing() as sql:
            entry = (time.time(), _user(), action, call_id, packing.legible(detail))
            sql.execute("INSERT INTO audit VALUES (?, ?, ?, ?, ?)", entry)

    def delete(self, call_ids: Iterable[int], action: str = "deleted") -> None:
        """Of each call, the audit trail keeps only who did what to its number, and when. Originals are not touched."""
        self._erase(call_ids, action, "DELETE FROM calls WHERE id = ?", "UPDATE audit SET detail = '' WHERE call = ?")

    def apply_retention(self, call_days: int | None, audio_days: int | None) -> None:
        """Deletes calls, and kept audio, recorded more than so many days ago. None keeps them."""

        def older(table: str, days: int | None) -> list[int]:
            if days is None:
                return []
            with self.database.reading() as sql:
                limit = time.time() - days * _DAY_SECONDS
                return [
                    call_id for (call_id,) in sql.execute(f"SELECT id FROM {table} WHERE recorded_at < ?", (limit,))
                ]

        self.delete(older("calls", call_days), "deleted by the retention limit")
        expired = older("audio JOIN calls ON id = call", audio_days)
        self._erase(expired, "audio deleted by the retention limit", "DELETE FROM audio WHERE call = ?")

    def _erase(self, call_ids: Iterable[int], action: str, statement: str, *afterwards: str) -> None:
        """In short bursts, so that others who want to write are never kept waiting for long."""
        waiting = deque(call_ids)
        while waiting:
            with self.database.writing() as sql:
                until = time.monotonic() + _BURST_SECONDS
                while waiting and time.monotonic() < until:
                    call_id = waiting.popleft()
                    if sql.execute(statement, (call_id,)).rowcount:
                        for each in afterwards:
                            sql.execute(each, (call_id,))
                        self.record(action, call_id)
            if waiting:
                time.sleep(_BURST_SECONDS / 2)
            else:
                self.database.scrub()

    # Reading

    def _one(self, statement: str, *values: Any) -> Any:
        with self.database.reading() as sql:
            return sql.execute(statement, values).fetchone()

    def _call_where(self, condition: str, value: Any) -> Call | None:
        row = self._one(f"{_CALL} WHERE {condition} = ? ORDER BY call DESC", value)
        return row and packing.unpack_call(row[0], row[1], bool(row[2]))

    def call(self, call_id: int | None) -> Call | None:
        return self._call_where("call", call_id) if call_id and abs(int(call_id)) < 2**63 else None

    def call_with_uid(self, uid: str) -> Call | None:
        return self._call_where("uid", uid)

    def call_from(self, path: Path) -> Call | None:
        return self._call_where("path", os.fsencode(path))

    def _existing(self, call_id: int) -> Call:
        if call := self.call(call_id):
            return call
        raise LibraryError(f"call {call_id} is not in the library")

    def timeline(self, call_id: int) -> Timeline:
        with self.database.reading():
            self._existing(call_id)
            row = self._one("SELECT packed FROM timelines WHERE call = ?", call_id)
        try:
            return packing.unpack_timeline(row[0])
        except packing.DAMAGE as error:
            raise LibraryError(f"call {call_id} is damaged in the library {self.path}") from error

    def voices(self, call_id: int) -> tuple[Voice, ...]:
        with self.database.reading() as sql:
            rows = sql.execute("SELECT * FROM voices WHERE call = ? ORDER BY number", (call_id,))
            return tuple(
                Voice(number, channel, Role(role), bool(assumed), packing.unpack_reading(json.loads(reading)))
                for _, number, channel, role, assumed, reading in rows
            )

    def flac(self, call_id: int) -> bytes | None:
        row = self._one("SELECT flac FROM audio WHERE call = ?", call_id)
        return row and row[0]

    def find(self, query: Query) -> NDArray[np.int64]:
        with self.database.reading() as sql:
            return search.find(sql, query)

    def count(self, query: Query) -> int:
        with self.database.reading() as sql:
            return search.count(sql, query)

    def statistics(self, query: Query) -> Statistics:
        with self.database.reading() as sql:
            return search.statistics(sql, query)

    def audit(self, call_id: int | None = None, most: int = -1) -> list[AuditEntry]:
        """Newest first."""
        where, values = ("WHERE call = ?", (call_id, most)) if call_id else ("", (most,))
        with self.database.reading() as sql:
            rows = sql.execute(f"SELECT * FROM audit {where} ORDER BY rowid DESC LIMIT ?", values)
            return [AuditEntry(datetime.fromtimestamp(at, UTC), *rest) for at, *rest in rows]
