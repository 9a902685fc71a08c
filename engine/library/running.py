"""Calls in progress. They wait in tables of their own, which are only appended to, and are not listed."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from engine.library.database import Database, LibraryError
from engine.library.journal import JournalEntry
from engine.library.timelines import DAMAGE, TimelinePart, join_parts
from engine.schema import codec
from engine.schema.record import CallAnalysis, CallRecord, CallStatus
from engine.schema.timeline import Timeline


class JournalLost(LibraryError):
    """While its writer was cut off, a call was listed as interrupted. Save it again from a new `LiveJournal`."""


class RunningCalls:
    """The journals of the live calls that any process is saving to a library."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def append(self, entry: JournalEntry) -> None:
        assert entry.record and entry.part
        database, part = self._database, entry.part
        if not (part.first_frame or part.first_reading):
            database.change("DELETE FROM running_timelines WHERE uid = ?", entry.uid)
        elif (database.value("SELECT frames + 1 FROM running_calls WHERE uid = ?", entry.uid) or 0) <= part.first_frame:
            raise JournalLost(f"the library {database.location} no longer has the start of a running call")
        database.put(
            "running_calls",
            uid=entry.uid,
            desk=entry.record.desk,
            writer=database.claim(),
            frames=part.frame_count,
            record=codec.to_json(entry.record).decode(),
        )
        database.insert("running_timelines", uid=entry.uid, part=codec.to_msgpack(entry.part))
        if entry.audio is not None:
            pcm = entry.audio.astype("<i2").tobytes()
            database.insert("running_audio", uid=entry.uid, first_sample=entry.first_sample, pcm=pcm)

    def erase_audio(self, uid: str) -> int:
        return self._database.change("DELETE FROM running_audio WHERE uid = ?", uid)

    def erase(self, uid: str) -> int:
        return self._database.change("DELETE FROM running_calls WHERE uid = ?", uid)

    def abandoned(self) -> list[str]:
        """The uids of those whose writer has gone."""
        running = self._database.rows("SELECT uid, writer FROM running_calls")
        alive = {writer for writer in {writer for _, writer in running} if self._database.is_alive(writer)}
        return [uid for uid, writer in running if writer not in alive]

    def as_interrupted(self, uid: str) -> JournalEntry | None:
        """The last entry, which its writer never made. None if the journal is gone or damaged."""
        text = self._database.value("SELECT record FROM running_calls WHERE uid = ?", uid)
        try:
            record, timeline = codec.from_json(text or "", CallRecord), self._timeline(uid)
            audio = self._audio(uid, len(timeline.pitch_hz))
        except DAMAGE:
            return None
        before = record.analysis
        analysis = CallAnalysis.of(timeline, before.model_version, before.setup, before.failed)
        record = replace(record, analysis=replace(analysis, languages=before.languages), status=CallStatus.INTERRUPTED)
        return JournalEntry(uid, record, TimelinePart.of(timeline), audio)

    def _timeline(self, uid: str) -> Timeline:
        parts = self._database.column("SELECT part FROM running_timelines WHERE uid = ? ORDER BY id", uid)
        return join_parts(codec.from_msgpack(part, TimelinePart) for part in parts)

    def _audio(self, uid: str, channels: int) -> NDArray[np.int16] | None:
        joined = bytearray()
        statement = "SELECT first_sample, pcm FROM running_audio WHERE uid = ? ORDER BY id"
        for first_sample, pcm in self._database.rows(statement, uid):
            start = 2 * channels * first_sample
            joined[start:] = bytes(max(0, start - len(joined))) + pcm
        return np.frombuffer(joined, "<i2").reshape(-1, channels) if joined else None
