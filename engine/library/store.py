"""Reads and writes stored calls, their reviews and the audit trail."""

import getpass
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from engine.library import search
from engine.library.catalogue import Catalogue, Ids, distinct, language_of
from engine.library.database import Database, LibraryError, NotAllowed
from engine.library.rows import content_key, count_change, read_record, read_transcript, write_record
from engine.library.running import RunningCalls
from engine.library.timelines import DAMAGE, TimelinePart, unpack_timeline
from engine.library.tombstones import Tombstones
from engine.schema import codec
from engine.schema.queries import AuditEntry, Query, Rights
from engine.schema.record import MOST_NOTE_CHARACTERS, CallRecord, Original, Review
from engine.schema.statistics import Statistics
from engine.schema.timeline import Timeline
from engine.schema.words import NOTHING_HEARD, Transcript, captions

_MOST_NAMESAKES = 3


class DamagedCall(LibraryError):
    """One call cannot be read. The rest of the library can."""


class CallStore:
    """The calls in one database. Open it as a `Library`."""

    def __init__(self, database: Database) -> None:
        self.database, self.location, self._catalogue = database, database.location, Catalogue(database)
        self.tombstones, self.running = Tombstones(database), RunningCalls(database)

    @property
    def rights(self) -> Rights:
        return self.database.rights()

    def check_may_manage(self, what: str) -> None:
        """Only for a plain message, and an early one. It is the database that enforces it."""
        if not self.rights.manage:
            raise NotAllowed(f"an operator may not {what}: ask a supervisor")

    # Reading

    def call(self, call_id: int | None) -> CallRecord | None:
        if not call_id or abs(int(call_id)) >= 2**63:
            return None
        held = ", ".join(
            f"EXISTS (SELECT 1 FROM {each} WHERE call = records.call)" for each in ("audio", "transcripts")
        )
        for text, audio, words in self.database.rows(f"SELECT record, {held} FROM records WHERE call = ?", call_id):
            try:
                return replace(read_record(text), id=int(call_id), audio_kept=bool(audio), has_words=bool(words))
            except DAMAGE as error:
                raise self._damaged(call_id) from error
        return None

    def existing_call(self, call_id: int) -> CallRecord:
        if call := self.call(call_id):
            return call
        raise LibraryError(f"call {call_id} is not in the library")

    def _damaged(self, call_id: int) -> DamagedCall:
        return DamagedCall(f"call {call_id} is damaged in the library {self.location}")

    def uid_of(self, call_id: int) -> str | None:
        return self.database.value("SELECT uid FROM records WHERE call = ?", call_id)

    def id_with_uid(self, uid: str) -> int | None:
        return self.database.value("SELECT call FROM records WHERE uid = ?", uid)

    def id_with_content(self, originals: Sequence[Original]) -> int | None:
        return self.database.value("SELECT min(call) FROM records WHERE content = ?", content_key(originals))

    def id_from(self, path: Path) -> int | None:
        """The latest call that was imported from this path."""
        return self.database.value("SELECT max(call) FROM originals WHERE path = ?", os.fsencode(path))

    def ids_named(self, name: str) -> list[int]:
        """The latest few."""
        caseless = self.database.dialect["caseless"].format
        statement = f"SELECT id FROM calls WHERE {caseless('name')} = {caseless('?')} ORDER BY id DESC LIMIT ?"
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

    def transcript(self, call: CallRecord) -> Transcript:
        packed = self.database.value("SELECT packed FROM transcripts WHERE call = ?", call.id)
        try:
            return replace(read_transcript(packed) if packed else NOTHING_HEARD, languages=call.analysis.languages)
        except DAMAGE as error:
            raise self._damaged(call.id) from error

    # Listing

    @contextmanager
    def _listing(self) -> Iterator[Catalogue]:
        with self.database.reading():
            self._catalogue.refresh()
            yield self._catalogue

    def desks(self) -> list[str]:
        with self._listing() as catalogue:
            return sorted(catalogue.desks.values())

    def languages(self) -> list[str]:
        with self._listing() as catalogue:
            return [code for code in map(language_of, distinct(catalogue.facts["language"]).tolist()) if code]

    def find(self, query: Query) -> Ids:
        with self._listing() as catalogue:
            return search.find(catalogue, query)

    def count(self, query: Query) -> int:
        with self._listing() as catalogue:
            return int(search.matching(catalogue, query).sum())

    def statistics(self, query: Query) -> Statistics:
        with self._listing() as catalogue:
            return search.statistics(catalogue, query)

    def revision(self) -> int:
        """Rises when anyone changes a listed call or the audit trail."""
        return int(self.database.value("SELECT revision FROM library"))

    # Writing

    def save(self, call: CallRecord, packed_timeline: bytes | None = None, flac: bytes | None = None) -> int:
        """Inserts a call, or updates it by its id, and returns the id. A timeline or audio that is not given stays.

        Only callers' arousal is written.
        """
        with self.database.writing():
            call_id = write_record(self.database, call.with_arousal_of_callers())
            if packed_timeline:
                part = codec.from_msgpack(packed_timeline, TimelinePart).with_arousal_of(call.caller_ids)
                self.database.put("timelines", call=call_id, packed=codec.to_msgpack(part))
            if flac:
                self.database.put("audio", call=call_id, flac=flac)
        return call_id

    def save_words(self, call_id: int, heard: Transcript) -> bool:
        """Returns whether it did. Words are as private as audio, so not where that was not kept, or has expired."""
        if heard.phrases is None:
            return False
        with self.database.writing():
            call = self.existing_call(call_id)
            if allowed := call.has_audio and not self.tombstones.has_audio(call.uid):
                text = " ".join(caption.text for caption in captions(heard.phrases, call.analysis.result.turns))
                packed = codec.to_msgpack(replace(heard, languages=()))
                self.database.put("transcripts", call=call_id, searchable=search.searchable(text), packed=packed)
                count_change(self.database)
        return allowed

    def review(self, call_id: int, **changes: Any) -> Review:
        """Changes the named fields of a call's `Review`, and returns what it was."""
        if len(changes.get("note", "")) > MOST_NOTE_CHARACTERS:
            raise LibraryError(f"a note may have up to {MOST_NOTE_CHARACTERS:,} characters")
        if "note" in changes:
            changes["note"] = codec.legible(changes["note"])
        if changes.keys() != {"operator"}:
            self.check_may_manage("write notes, or answer as a supervisor")
        if "operator" in changes:
            changes["operator"] = replace(changes["operator"], afterwards=True)
        with self.database.writing():
            call = self.existing_call(call_id)
            reviewed = replace(call, review=replace(call.review, **changes))
            if reviewed.review != call.review:
                write_record(self.database, reviewed)
                self.audit_review(call, reviewed)
            if new_operator := bool(call.caller_ids - reviewed.caller_ids):
                self.database.insert("stale_arousal", call=call_id)
                self.erase_stale_arousal()
        if new_operator:
            self.database.scrub()
        return call.review

    def erase_stale_arousal(self) -> None:
        """That of anyone who has turned out to be no caller. Operators may not rewrite analyses, so others do it."""
        if self.database.value("SELECT 1 FROM stale_arousal") and self.rights.manage:
            with self.database.writing():
                for call_id in self.database.column("SELECT DISTINCT call FROM stale_arousal"):
                    with suppress(DamagedCall, *DAMAGE):
                        self.save(call := self.existing_call(call_id))
                        self.save(call, self.packed_timeline(call_id))
                self.database.change("DELETE FROM stale_arousal")

    def audit_review(self, before: CallRecord, after: CallRecord) -> None:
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
            # Without the value, which may later prove to have been said of an operator.
            for name, words in (("age_group", "age group"), ("arousal", "distress"), ("language", "language")):
                if getattr(now, name) != getattr(was, name):
                    self.add_to_audit(f"{words} {'stated' if getattr(now, name) else 'withdrawn'}", after.id, who)
        if new.note != old.note:
            self.add_to_audit("note changed", after.id)

    def remove(self, call_id: int) -> int:
        """With no tombstone and no audit entry. Returns how many calls went."""
        change = self.database.change
        change("DELETE FROM pending_paths WHERE path IN (SELECT path FROM originals WHERE call = ?)", call_id)
        removed = change("DELETE FROM calls WHERE id = ?", call_id)
        change("UPDATE audit_trail SET detail = '' WHERE call = ?", call_id)
        change("UPDATE library SET revision = revision + 1, removals = removals + 1")
        return removed

    def remove_audio(self, call_id: int) -> int:
        """And the words with it."""
        if removed := self.remove_words(call_id) + self.database.change("DELETE FROM audio WHERE call = ?", call_id):
            count_change(self.database)
        elif self.database.value("SELECT 1 FROM audio WHERE call = ?", call_id):  # row security refuses in silence
            self.check_may_manage("erase kept audio")
        return removed

    def remove_words(self, call_id: int) -> int:
        return self.database.change("DELETE FROM transcripts WHERE call = ?", call_id)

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


def _login() -> str:
    try:
        return codec.legible(getpass.getuser())
    except (OSError, KeyError):  # a container's user may have no name
        return "unknown"
