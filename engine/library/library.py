"""Opens a library, and gathers what can be done with one."""

from datetime import datetime
from pathlib import Path
from typing import Any

from engine.library import erasing, live_saving
from engine.library.database import Database, default_library_path
from engine.library.journal import LiveJournal
from engine.library.migrations import SCHEMA_VERSION, migrate
from engine.library.store import CallStore
from engine.schema.record import Answers
from engine.schema.timeline import Timeline
from engine.schema.voices import CallSetup
from engine.sources.files.flac import to_flac


class Library(CallStore):
    """Any thread may call it. A method that writes returns when the change is on the disk, or raises `LibraryError`.

    Opening a library migrates it, and lists any calls that were left running by a program that has since gone.
    """

    save_live = live_saving.save_live
    recover = live_saving.recover
    delete = erasing.delete
    retention = erasing.retention
    set_retention = erasing.set_retention
    expiry = erasing.expiry
    upkeep = erasing.upkeep

    def __init__(self, path: Path | None = None) -> None:
        super().__init__(Database((path or default_library_path()).absolute(), SCHEMA_VERSION))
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
        journal = LiveJournal(line, started_at, version, setup, self.uid_of(replacing or 0))
        entry = journal.entry(timeline, timeline.frame_count * 160, Answers(correction), audio=audio, ended=True)
        return self.save_live([entry])[journal.uid].id or 0

    def correct_live_call(self, call_id: int, label: Any) -> None:
        self.review(call_id, operator=Answers(label))

    def keep_audio(self, call_id: int, audio: Any) -> None:
        self.save(self.existing_call(call_id), flac=to_flac(audio))

    def apply_retention(self, *_: object) -> None:
        self.upkeep()
