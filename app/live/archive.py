"""Takes finished calls to the library, on a thread of its own."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from weakref import WeakKeyDictionary

from engine.errors import InputError
from engine.library import Library
from engine.live.state import CallState
from engine.schema.timeline import Timeline
from engine.schema.voices import Label, Reading, ShownReading
from engine.units import FRAME_SAMPLES

RETRY_SECONDS = 5.0
_RETENTION_SECONDS = 3600.0

_log = logging.getLogger(__name__)


@dataclass
class Receipt:
    call_id: int | None = None
    has_audio: bool = False


def _snapshot(call: CallState) -> Timeline:
    """The window may yet rejoin the call, and go on changing its timeline."""
    live = call.timeline
    moments = list(live.readings)
    if call.failed:
        moments.append(ShownReading(live.frame_count * FRAME_SAMPLES, Reading(Label.UNCERTAIN)))
    return Timeline.restore(live.pitch_hz, live.level_db, live.voice_ids, moments, live.voices)


class Archive:
    """Called from the window's thread. What cannot be written, as on a full disk, waits in order and is tried again."""

    def __init__(self, path: Path | None, model_version: str, on_change: Callable[[], None]) -> None:
        """`on_change` is called on the archive's thread, after a write or a failure."""
        self.problem: str | None = None
        self._path, self._model_version, self._on_change = path, model_version, on_change
        self._receipts: WeakKeyDictionary[CallState, Receipt] = WeakKeyDictionary()
        self._jobs: deque[Callable[[Library], None]] = deque()
        self._retention: tuple[int | None, int | None] = (None, None)
        self._retention_due = 0.0
        self._wake = threading.Event()
        self._closed = False
        self._thread = threading.Thread(target=self._run, name="archive", daemon=True)
        self._thread.start()

    @property
    def waiting(self) -> int:
        return len(self._jobs)

    def receipt(self, call: CallState) -> Receipt:
        return self._receipts.setdefault(call, Receipt())

    def store(self, call: CallState) -> None:
        receipt, timeline, audio = self.receipt(call), _snapshot(call), call.audio() if call.keep else None
        facts = (call.started_at, call.line, self._model_version, call.correction)

        def job(library: Library) -> None:
            receipt.call_id = library.store_live_call(timeline, *facts, audio, replacing=receipt.call_id)
            receipt.has_audio = audio is not None

        self._add(job)

    def keep(self, call: CallState) -> None:
        receipt, audio = self.receipt(call), call.audio()

        def job(library: Library) -> None:
            if stored := library.call(receipt.call_id):
                library.keep_audio(stored.id, audio)
                receipt.has_audio = True

        self._add(job)

    def correct(self, call: CallState) -> None:
        receipt, label = self.receipt(call), call.correction

        def job(library: Library) -> None:
            if stored := library.call(receipt.call_id):
                library.correct_live_call(stored.id, label)

        self._add(job)

    def set_retention(self, call_days: int | None, audio_days: int | None) -> None:
        self._retention, self._retention_due = (call_days, audio_days), 0.0
        self._wake.set()

    def close(self) -> None:
        """Waits for what is still to be written."""
        self._closed = True
        self._wake.set()
        self._thread.join()

    def _add(self, job: Callable[[Library], None]) -> None:
        self._jobs.append(job)
        self._wake.set()

    def _run(self) -> None:
        last = False
        while not last:
            self._wake.wait(RETRY_SECONDS if self.problem else _RETENTION_SECONDS)
            self._wake.clear()
            last = self._closed
            if any(self._retention) and time.monotonic() >= self._retention_due and not last:
                self._retention_due = time.monotonic() + _RETENTION_SECONDS
                self._jobs.append(lambda library: library.apply_retention(*self._retention))
            if self._jobs:
                self._write()
                self._on_change()

    def _write(self) -> None:
        try:
            with Library(self._path) as library:  # not held open, or its cache would grow all shift
                self.problem = self._work_off(library)
        except InputError as error:
            if not self.problem:
                _log.exception("The library cannot be written")
            self.problem = f"Calls are not being saved: {error}. They wait in memory until they can be."

    def _work_off(self, library: Library) -> str | None:
        problem = None
        while self._jobs:
            try:
                self._jobs[0](library)
            except InputError:
                raise
            except Exception:  # trying again would not help, and would hold up every later call
                _log.exception("A call could not be stored")
                problem = "A call could not be saved. The log has the details."
            self._jobs.popleft()
        return problem
