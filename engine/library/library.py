"""Stores calls, their reviews and the audit trail."""

import getpass
import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.library import search
from engine.library.database import CASELESS, Database, LibraryError, default_library_path
from engine.library.journal import JournalEntry, LiveJournal, SavedCall
from engine.library.migrations import SCHEMA_VERSION, migrate
from engine.library.rows import content_key, count_change, write_record
from engine.library.running import RunningCalls
from engine.library.timelines import DAMAGE, unpack_timeline
from engine.library.tombstones import Tombstones
from engine.schema import codec
from engine.schema.queries import AuditEntry, Expiry, InheritedRetention, Query, Retention, Statistics
from engine.schema.record import MOST_NOTE_CHARACTERS, Answers, CallRecord, CallStatus, Original, Review
from engine.schema.timeline import Timeline
from engine.schema.voices import CallSetup
from engine.schema.wording import retention_words
from engine.sources.files.flac import to_flac

_DAY_SECONDS = 86_400
_BURST_SECONDS = 0.06
_MOST_NAMESAKES = 3


class DamagedCall(LibraryError):
    """One call cannot be read. The rest of the library can."""


class Library:
    """Any thread may call it. A method that writes returns when the change is on the disk, or raises `LibraryError`.

    Opening a library migrates it, and lists any calls that were left running by a program that has since gone.
    """

    def __init__(self, path: Path | None = None) -> None:
        self.path = (path or default_library_path()).absolute()
        self.database = Database(self.path, SCHEMA_VERSION)
        self.tombstones, self._running = Tombstones(self.database), RunningCalls(self.database)
        try:
            migrate(self.database)
        except BaseException:
            self.close()
            raise
        self.recover()

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> "Library":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # Reading

    def call(self, call_id: int | None) -> CallRecord | None:
        if not call_id or abs(int(call_id)) >= 2**63:
            return None
        statement = "SELECT record, EXISTS (SELECT 1 FROM audio WHERE call = ?) FROM records WHERE call = ?"
        for text, audio_kept in self.database.rows(statement, call_id, call_id):
            try:
                return replace(codec.from_json(text, CallRecord), id=int(call_id), audio_kept=bool(audio_kept))
            except DAMAGE as error:
                raise self._damaged(call_id) from error
        return None

    def existing_call(self, call_id: int) -> CallRecord:
        if call := self.call(call_id):
            return call
        raise LibraryError(f"call {call_id} is not in the library")

    def _damaged(self, call_id: int) -> DamagedCall:
        return DamagedCall(f"call {call_id} is damaged in the library {self.path}")

    def id_with_uid(self, uid: str) -> int | None:
        return self.database.value("SELECT call FROM records WHERE uid = ?", uid)

    def id_with_content(self, originals: Sequence[Original]) -> int | None:
        return self.database.value("SELECT min(call) FROM records WHERE content = ?", content_key(originals))

    def id_from(self, path: Path) -> int | None:
        """The latest call that was imported from this path."""
        return self.database.value("SELECT max(call) FROM originals WHERE path = ?", os.fsencode(path))

    def ids_named(self, name: str) -> list[int]:
        """The latest few."""
        statement = f"SELECT id FROM calls WHERE {CASELESS.format('name')} = ? ORDER BY id DESC LIMIT ?"
        return self.database.column(statement, name, _MOST_NAMESAKES)

    def timeline(self, call_id: int) -> Timeline:
        packed = self.packed_timeline(call_id)
        try:
            return unpack_timeline(packed)
        except DAMAGE as error:
            raise self._damaged(call_id) from error

    def packed_timeline(self, call_id: int) -> bytes:
        with self.database.reading():
            if packed := self.database.value("SELECT packed FROM timelines WHERE call = ?", call_id):
                return bytes(packed)
            raise self._damaged(self.existing_call(call_id).id)

    def flac(self, call_id: int) -> bytes | None:
        return self.database.value("SELECT flac FROM audio WHERE call = ?", call_id)

    def find(self, query: Query) -> NDArray[np.int64]:
        with self.database.reading() as sql:
            return search.find(sql, query)

    def count(self, query: Query) -> int:
        with self.database.reading() as sql:
            return search.count(sql, query)

    def statistics(self, query: Query) -> Statistics:
        with self.database.reading() as sql:
            return search.statistics(sql, query)

    def revision(self) -> int:
        """Rises when anyone changes a listed call or the audit trail."""
        return int(self.database.value("SELECT revision FROM library"))

    # Writing

    def save(self, call: CallRecord, packed_timeline: bytes | None = None, flac: bytes | None = None) -> int:
        """Inserts a call, or updates it by its id, and returns the id. A timeline or audio that is not given stays."""
        with self.database.writing():
            call_id = write_record(self.database, call)
            if packed_timeline:
                self.database.put("timelines", call=call_id, packed=packed_timeline)
            if flac:
                self.database.put("audio", call=call_id, flac=flac)
        return call_id

    def review(self, call_id: int, **changes: Any) -> Review:
        """Changes the named fields of a call's `Review`, and returns what it was."""
        if len(changes.get("note", "")) > MOST_NOTE_CHARACTERS:
            raise LibraryError(f"a note may have up to {MOST_NOTE_CHARACTERS:,} characters")
        with self.database.writing():
            call = self.existing_call(call_id)
            reviewed = replace(call, review=replace(call.review, **changes))
            if reviewed.review != call.review:
                self.save(reviewed)
                self._audit_review(call, reviewed)
        return call.review

    def _audit_review(self, before: CallRecord, after: CallRecord) -> None:
        old, new = before.review, after.review
        for who, was, now in (("operator", old.operator, new.operator), ("supervisor", old.supervisor, new.supervisor)):
            if now.roles != was.roles:
                swapped = who == "supervisor" and after.roles_swapped
                self.add_to_audit(
                    "roles swapped" if swapped else "roles stated" if now.roles else "roles restored", after.id, who
                )
            if now.label != was.label:
                action = after.state if now.label else "answer withdrawn"
                self.add_to_audit(action, after.id, f"{who}: {now.label or was.label}; model: {after.label}")
        if new.note != old.note:
            self.add_to_audit("note changed", after.id)

    # The audit trail

    def add_to_audit(self, action: str, call_id: int | None = None, detail: str = "") -> None:
        with self.database.writing():
            self.database.insert(
                "audit_trail", at=time.time(), login=_login(), action=action, call=call_id, detail=codec.legible(detail)
            )
            count_change(self.database)

    def audit(self, call_id: int | None = None, most: int = 2**62) -> list[AuditEntry]:
        """Newest first."""
        where, values = ("WHERE call = ?", (call_id, most)) if call_id else ("", (most,))
        statement = f"SELECT at, login, action, call, detail FROM audit_trail {where} ORDER BY id DESC LIMIT ?"
        return [
            AuditEntry(datetime.fromtimestamp(at, UTC), *rest) for at, *rest in self.database.rows(statement, *values)
        ]

    # Live calls

    def save_live(self, entries: Sequence[JournalEntry]) -> dict[str, SavedCall]:
        """All or none. Keep the library open while calls run, or they count as interrupted.

        Returns what is now saved of each call, by its uid. One that was withdrawn or deleted is left out.
        """
        # Entries can queue up, as on a full disk. What has been taken back since must not reach the disk at all.
        last_whole = {e.uid: place for place, e in enumerate(entries) if _is_final(e)}
        last_unkept = {e.uid: place for place, e in enumerate(entries) if e.audio is None}
        entries = [
            replace(entry, audio=None, first_sample=0) if place < last_unkept.get(entry.uid, 0) else entry
            for place, entry in enumerate(entries)
            if place >= last_whole.get(entry.uid, 0)
        ]
        flacs = [_flac(entry) for entry in entries]  # before the write lock is taken
        saved, erased = {}, 0
        with self.database.writing():
            for entry, flac in zip(entries, flacs, strict=True):
                call_id = self.id_with_uid(entry.uid)
                if entry.record is None or self.tombstones.has_call(entry.uid):
                    erased += self._running.erase(entry.uid) + (call_id is not None and self._remove(call_id))
                    continue
                if entry.audio is None:
                    erased += self._remove_audio(call_id)
                if entry.first_sample == 0:
                    erased += self._running.erase_audio(entry.uid)
                if _is_final(entry):
                    call_id = self._store_ended(entry, call_id, flac)
                else:
                    self._running.append(entry)
                saved[entry.uid] = SavedCall(call_id, entry.audio is not None)
        if erased:
            self.database.scrub()
        return saved

    def _store_ended(self, entry: JournalEntry, call_id: int | None, flac: bytes | None) -> int:
        """It replaces an earlier version, as after a rejoin, but for what a supervisor has said."""
        assert entry.record
        review = Review()
        with suppress(DamagedCall):
            review = earlier.review if (earlier := self.call(call_id)) else review
        call_id = self.save(replace(entry.record, id=call_id or 0, review=review), codec.to_msgpack(entry.part), flac)
        self.review(call_id, operator=entry.record.review.operator)
        self._running.erase(entry.uid)
        return call_id

    def recover(self) -> None:
        """Lists, as interrupted, the calls whose program has gone. If that cannot be written now, they wait."""
        with suppress(LibraryError):
            for uid in (abandoned := self._running.abandoned()):
                with self.database.writing():
                    if entry := self._running.as_interrupted(uid):
                        self.save_live([entry])
                    self._running.erase(uid)
            if abandoned:
                self.database.forget_dead_writers()

    # Until the window saves through journals

    def store_live_call(
        self,
        timeline: Timeline,
        started_at: datetime,
        line: str,
        version: str,
        correction: Any = None,
        audio: Any = None,
        replacing: int | None = None,
    ) -> int:
        setup = CallSetup(8000, len(timeline.pitch_hz))
        journal = LiveJournal(line, started_at, version, setup, self._uid(replacing or 0))
        entry = journal.entry(timeline, timeline.frame_count * 160, Answers(correction), audio=audio, ended=True)
        return self.save_live([entry])[journal.uid].id or 0

    def correct_live_call(self, call_id: int, label: Any) -> None:
        self.review(call_id, operator=Answers(label))

    def keep_audio(self, call_id: int, audio: Any) -> None:
        self.save(self.existing_call(call_id), flac=to_flac(audio))

    def apply_retention(self, *_: object) -> None:
        self.upkeep()

    # Deleting and retention

    def delete(self, call_ids: Iterable[int], action: str = "deleted") -> None:
        """Of each call, the audit trail keeps only who did what to its number, and when. Originals are not touched."""

        def delete_one(call_id: int) -> None:
            if (uid := self._uid(call_id)) is None:
                return
            originals: tuple[Original, ...] = ()
            with suppress(DamagedCall):
                originals = self.existing_call(call_id).originals
            self.tombstones.add_call(uid, originals)
            self._running.erase(uid)
            self._remove(call_id)
            self.add_to_audit(action, call_id)

        self._in_bursts(delete_one, call_ids)

    def _uid(self, call_id: int) -> str | None:
        return self.database.value("SELECT uid FROM records WHERE call = ?", call_id)

    def _remove(self, call_id: int) -> int:
        change = self.database.change
        change("DELETE FROM pending_paths WHERE path IN (SELECT path FROM originals WHERE call = ?)", call_id)
        change("UPDATE audit_trail SET detail = '' WHERE call = ?", call_id)
        count_change(self.database)
        return change("DELETE FROM calls WHERE id = ?", call_id)

    def _remove_audio(self, call_id: int | None) -> int:
        if removed := self.database.change("DELETE FROM audio WHERE call = ?", call_id):
            count_change(self.database)
        return removed

    def _in_bursts(self, erase: Callable[[int], None], call_ids: Iterable[int]) -> None:
        """So that others who want to write are never kept waiting for long."""
        waiting = deque(call_ids)
        while waiting:
            with self.database.writing():
                until = time.monotonic() + _BURST_SECONDS
                while waiting and time.monotonic() < until:
                    erase(waiting.popleft())
            if waiting:
                time.sleep(_BURST_SECONDS / 2)
            else:
                self.database.make_shrinkable()
                self.database.scrub()

    def retention(self, inherited: InheritedRetention | None = None) -> Retention:
        """The library's own limits. If it has never had any, it adopts those that 0.1.0 kept for it in the settings."""
        if stored := self.database.value("SELECT retention FROM library"):
            return codec.from_json(stored, Retention)
        if inherited and self.database.owns(inherited.library_path or default_library_path()):
            self.set_retention(inherited.limits)
            return inherited.limits
        return Retention()

    def set_retention(self, limits: Retention) -> None:
        """Nothing is deleted until the next `upkeep`. Show people `expiry` first."""
        with self.database.writing():
            self.database.change("UPDATE library SET retention = ?", codec.to_json(limits).decode())
            self.add_to_audit("retention set", detail=retention_words(limits))

    def expiry(self, limits: Retention) -> Expiry:
        calls, audio = self._expired(limits)
        return Expiry(len(calls), len(set(audio) - set(calls)))

    def _expired(self, limits: Retention) -> tuple[list[int], list[int]]:
        older = "SELECT call FROM records WHERE first_stored_at < ?"
        with_audio = f"{older} AND call IN (SELECT call FROM audio)"
        column = self.database.column
        return column(older, cut_off(limits.call_days)), column(with_audio, cut_off(limits.audio_days))

    def upkeep(self, inherited: InheritedRetention | None = None) -> None:
        """Applies the retention limits, and tidies up after programs that were killed. It can take long."""

        def expire_audio(call_id: int) -> None:
            if self._remove_audio(call_id):
                self.tombstones.add_audio(self._uid(call_id) or "")
                self.add_to_audit("audio deleted by the retention limit", call_id)

        self.recover()
        limits = self.retention(inherited)
        calls, audio = self._expired(limits)
        self.delete(calls, "deleted by the retention limit")
        self._in_bursts(expire_audio, audio)
        self.database.change("DELETE FROM pending_imports WHERE requested_at < ?", cut_off(limits.call_days))
        self.database.forget_dead_writers()
        self.database.scrub()


def cut_off(days: int | None) -> float:
    """The Unix time before which a limit deletes things."""
    return time.time() - days * _DAY_SECONDS if days else -np.inf


def _is_final(entry: JournalEntry) -> bool:
    return entry.record is None or entry.record.status is not CallStatus.RUNNING


def _flac(entry: JournalEntry) -> bytes | None:
    return to_flac(entry.audio) if _is_final(entry) and entry.audio is not None and len(entry.audio) else None


def _login() -> str:
    try:
        return codec.legible(getpass.getuser())
    except (OSError, KeyError):  # a container's user may have no name
        return "unknown"
