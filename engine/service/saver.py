"""Saves calls to the library as they go, on a thread of its own."""

import logging
import threading
import time
from collections.abc import Callable
from pathlib import Path

from engine.errors import InputError
from engine.library import Library
from engine.library.journal import JournalEntry, LiveJournal
from engine.schema.events import CallSaved, Emit, SaveFinished
from engine.service.held import HeldCall

SAVE_SECONDS = 2.0
_LONGER_FOR_EACH_CALL_SECONDS = 0.015  # so a full room is saved half as often, and a kill still loses under 5 s
RETRY_SECONDS = 5.0

_log = logging.getLogger(__name__)


class CallSaver:
    """Writes each call that has changed. What cannot be written, as on a full disk, waits in memory and is tried again.

    Callers hold `lock`, which guards the calls. It is never held while the library is in use.
    """

    def __init__(
        self, path: Path, model_version: str, lock: threading.RLock, emit: Emit, on_problem: Callable[[], None]
    ) -> None:
        """`emit` and `on_problem` are called on the saver's thread."""
        self.problem: str | None = None
        self._path, self._model_version, self._emit, self._on_problem = path, model_version, emit, on_problem
        self._wake = threading.Condition(lock)
        self._changed: dict[str, HeldCall] = {}
        self._withdrawn: set[str] = set()
        self._journals: dict[str, tuple[str, LiveJournal]] = {}
        """With the line that each was begun on."""
        self._library: Library | None = None
        self._urgent: dict[str, None] = {}
        """The keys of the calls that do not wait for the next round, in order."""
        self._asked = self._closed = False
        self._thread = threading.Thread(target=self._run, name="saver", daemon=True)
        self._thread.start()

    def note(self, held: HeldCall, urgent: bool = False, rewritten: bool = False) -> None:
        """The call has changed. If it was `rewritten`, what has been saved of it no longer holds."""
        if rewritten:
            self._journals.pop(held.call.key, None)
        if urgent:
            self._urgent[held.call.key] = None
        if urgent or not self._changed:
            self._wake.notify()
        self._changed[held.call.key] = held

    def withdraw(self, held: HeldCall) -> None:
        """Erases a call that has become part of another."""
        self._withdrawn.add(held.call.key)
        self.note(held, urgent=True)

    def save_now(self) -> None:
        """`SaveFinished` follows."""
        self._asked = True
        self._wake.notify()

    def close(self) -> int:
        """Call without the lock. Waits for one last try, and returns the number of calls that are not saved in full."""
        with self._wake:
            self._closed = True
            self._wake.notify()
        self._thread.join()
        return len(self._changed)

    def _run(self) -> None:
        last, round_at = False, 0.0
        while not last:
            with self._wake:
                self._wake.wait_for(lambda: self._changed or self._asked or self._closed)
                usual_seconds = SAVE_SECONDS + _LONGER_FOR_EACH_CALL_SECONDS * len(self._journals)
                round_at = round_at or time.monotonic() + (RETRY_SECONDS if self.problem else usual_seconds)
                self._wake.wait_for(
                    lambda: self._asked or self._closed or (self._urgent and not self.problem),
                    round_at - time.monotonic(),
                )
                asked, last = self._asked, self._closed
                if asked or last or time.monotonic() >= round_at:
                    keys, round_at = list(self._changed), 0.0
                else:
                    keys = [key for key in self._urgent if key in self._changed]
                self._urgent, self._asked = {}, False
            problem = self._save_singly(keys) if self.problem else self._save(keys)
            if problem != self.problem:
                self.problem = problem
                self._on_problem()
            if asked:
                self._emit(SaveFinished(complete=problem is None))
        if self._library:
            self._library.close()

    def _save_singly(self, keys: list[str]) -> str | None:
        """A call that cannot be saved must not hold up the rest, nor a long backlog be copied out for nothing."""
        problem, failed_last = None, False
        for key in keys:
            failure = self._save([key])
            problem = failure or problem
            if failure and failed_last:
                break
            failed_last = bool(failure)
        return problem

    def _save(self, keys: list[str]) -> str | None:
        """In one transaction. Returns what went wrong, for the user."""
        if not keys:
            return None
        batch, entries = {}, []
        try:
            for key in keys:
                with self._wake:  # for one call at a time, or a hundred would hold up every reading
                    batch[key] = self._changed.pop(key)
                    entries.append(self._entry(batch[key]))
            self._library = self._library or Library(self._path)
            saved = self._library.save_live(entries)
        except Exception as error:
            if not self.problem:
                _log.exception("The library cannot be written")
            with self._wake:
                # Entries are made afresh for the next try, or audio that is no longer kept would reach the disk.
                self._changed |= batch
                for key in batch:
                    self._journals.pop(key, None)
            cause = error if isinstance(error, InputError) else "the log has the details"
            return f"Calls are not being saved: {cause}. They wait in memory until they can be."
        with self._wake:
            for key in batch.keys() - self._changed.keys():
                self._withdrawn.discard(key)
                if batch[key].call.ended and key in saved:
                    self._emit(CallSaved(key, saved[key].audio_kept))
        return None

    def _entry(self, held: HeldCall) -> JournalEntry:
        call = held.call
        line, journal = self._journals.pop(call.key, (None, None))
        if journal is None or line != call.line:
            journal = LiveJournal(call.line, call.started_at, self._model_version, call.setup, uid=call.key)
        if call.key in self._withdrawn:
            return journal.withdrawal()
        if not call.ended:
            self._journals[call.key] = call.line, journal
        return journal.entry(
            call.final_timeline() if call.ended else call.timeline,
            call.sample_count,
            answers=call.marks.answers,
            gaps=tuple(call.gaps_before(call.sample_count)),
            failed=call.failed,
            audio=held.audio if call.marks.keep else None,
            ended=call.ended,
            interrupted=bool(call.ending and call.ending.interrupted),
            packet_loss=call.details.loss,
            setup=call.setup,
            transcript=call.transcript,
            incident=call.marks.incident,
        )
