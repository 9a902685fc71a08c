"""Language and words for live calls, in a process of low priority. No Qt."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from engine.schema.timeline import Timeline
from engine.schema.voices import Turn
from engine.schema.words import LanguageSample, Phrase, Transcript, TranscriptChanged, WordsOptions, WordsStatus
from engine.units import to_frames
from engine.words.installed import installed_model
from engine.words.jobs import Audio, JobPlanner, LanguageJob, WhisperJob, with_language
from engine.workers import Child, Parent, usable_cores

BEHIND_SECONDS = 6.0
MOST_WAIT_SECONDS = 300.0
"""Speech that has waited for this long is passed over, so that a busy server does not fall ever further behind."""

_OPEN_PLAN_FRAMES, _OTHER_PLAN_FRAMES = to_frames(0.24), to_frames(2)
_MOST_FAILURES, _WATCH_SECONDS = 3, 0.5
_NO_MODEL = "Language and words need the speech model, which is not installed."
_FAILED = "Language and words have stopped working. Everything else goes on."

_log = logging.getLogger(__name__)


@dataclass
class _Call:
    planner: JobPlanner
    transcript: Transcript
    turns: tuple[Turn, ...] = ()
    planned_frame: int = 0
    waiting: deque[tuple[float, WhisperJob]] = field(default_factory=deque)
    """Each job with the time when it was due. One leaves only when it is done."""


class WordsWorker:
    """Follows live calls, and reports their language and words as Whisper finds them. No method waits for Whisper.

    `emit` is called on the worker's own threads, with no lock held. Nothing here reaches the disk.
    """

    def __init__(self, options: WordsOptions, emit: Callable[[TranscriptChanged | WordsStatus], object]) -> None:
        self._options, self._emit = options, emit
        self._wake = threading.Condition()
        self._calls: dict[str, _Call] = {}
        self._open_keys: Collection[str] = ()
        self._stopped = threading.Event()
        self._child: Child | None = None
        self._threads = [
            threading.Thread(target=run, name="words", daemon=True) for run in (self._run, self._watch_delay)
        ]
        for thread in self._threads:
            thread.start()

    def follow(self, key: str, timeline: Timeline, audio: Audio, ended: bool = False) -> None:
        """Call it after each update, and at the end, on the thread that owns the timeline.

        `audio` is all the call's so far, as (sample, channel) at 8 kHz. What is needed of it is copied.
        """
        with self._wake:
            if self._stopped.is_set():
                return
            call = self._calls.setdefault(key, _Call(JobPlanner(self._options.words), self._options.blank_transcript()))
            step = _OPEN_PLAN_FRAMES if key in self._open_keys or len(self._calls) < 3 else _OTHER_PLAN_FRAMES
            if ended or timeline.frame_count >= call.planned_frame + step:
                call.turns, call.planned_frame = timeline.turns(), timeline.frame_count
                call.waiting += (
                    (time.monotonic(), job) for job in call.planner.jobs(timeline, call.turns, audio, ended)
                )
                if call.waiting:
                    self._wake.notify()

    def put_first(self, keys: Collection[str]) -> None:
        """Names the calls that are open on a screen."""
        with self._wake:
            self._open_keys = keys

    def rewind(self, key: str, sample: int) -> None:
        """The call goes back to this sample, as when it is split. Cut your own copy with `Transcript.before`."""
        with self._wake:
            if call := self._calls.get(key):
                call.planner.rewind(sample)
                call.transcript, call.planned_frame = call.transcript.before(sample), 0
                call.waiting = deque(entry for entry in call.waiting if entry[1].start_sample < sample)

    def busy_with(self, key: str) -> bool:
        """Whether more is to come of what it has been given of this call."""
        with self._wake:
            return key in self._calls and bool(self._calls[key].waiting)

    def forget(self, key: str) -> Transcript | None:
        """Drops any work on the call that is waiting. Returns its last transcript, whose event may be on its way."""
        with self._wake:
            call = self._calls.pop(key, None)
        return call.transcript if call else None

    def close(self) -> None:
        """Drops whatever is waiting. Call it without any lock that `emit` takes."""
        self._stop()
        for thread in self._threads:
            thread.join()

    def _stop(self) -> None:
        with self._wake:
            self._stopped.set()
            self._calls = {}
            self._wake.notify()
        if child := self._child:
            child.stop()

    # On its own threads

    def _run(self) -> None:
        for _ in range(_MOST_FAILURES if installed_model() else 0):
            try:
                self._child = Child(_serve, self._options, low_priority=True)
                if not self._stopped.is_set():
                    self._work(self._child)
                if self._stopped.is_set():
                    self._child.stop()
                    return
                _log.error("Whisper's process ended: %s", self._child.result())
            except Exception:
                _log.exception("Whisper failed")
        self._stop()
        self._emit(WordsStatus(problem=_FAILED if installed_model() else _NO_MODEL))

    def _work(self, child: Child) -> None:
        """Until it is stopped or the child dies. The child has one job at a time, so an urgent one waits little."""
        answers: Iterator[Any] = child.messages()
        if not next(answers, False):  # it has loaded the model
            return
        while chosen := self._next():
            key, call, entry = chosen
            child.send(with_language(entry[1], call.transcript, call.turns))
            found: Any = next(answers, False)
            self._finish(key, call, entry, found or None, lost=found is False)
            if found is False:
                return

    def _next(self) -> tuple[str, _Call, tuple[float, WhisperJob]] | None:
        def rank(choice: tuple[str, _Call, tuple[float, WhisperJob]]) -> tuple[bool, bool, float]:
            key, _, (due, job) = choice
            return key not in self._open_keys, not isinstance(job, LanguageJob), due

        with self._wake:
            self._wake.wait_for(lambda: self._stopped.is_set() or any(call.waiting for call in self._calls.values()))
            choices = ((key, call, entry) for key, call in self._calls.items() for entry in call.waiting)
            return min(choices, key=rank, default=None)

    def _finish(
        self, key: str, call: _Call, entry: tuple[float, WhisperJob], found: LanguageSample | Phrase | None, lost: bool
    ) -> None:
        """A job that was `lost` with its process is not tried again, for it may be what killed it."""
        with self._wake:
            if self._calls.get(key) is not call or entry not in call.waiting:  # forgotten or rewound meanwhile
                return
            call.waiting.remove(entry)
            call.transcript = replace(call.transcript, incomplete=True) if lost else call.transcript.adding(found)
            event = TranscriptChanged(key, call.transcript)
        self._emit(event)

    def _watch_delay(self) -> None:
        """On a thread of its own, as Whisper may get no processor time at all."""
        status = WordsStatus()
        while not self._stopped.wait(_WATCH_SECONDS):
            events: list[TranscriptChanged | WordsStatus] = []
            with self._wake:
                now = time.monotonic()
                waits = {key: now - call.waiting[0][0] for key, call in self._calls.items() if call.waiting}
                for key in (key for key, wait in waits.items() if wait > MOST_WAIT_SECONDS):
                    call = self._calls[key]
                    call.waiting = deque(entry for entry in call.waiting if now - entry[0] < MOST_WAIT_SECONDS / 2)
                    call.transcript = replace(call.transcript, incomplete=True)
                    events.append(TranscriptChanged(key, call.transcript))
            if (behind := tuple(key for key, wait in waits.items() if wait > BEHIND_SECONDS)) != status.behind:
                events.append(status := WordsStatus(behind))
            for event in events:
                self._emit(event)


def _serve(parent: Parent, options: WordsOptions) -> None:
    from engine.words.whisper import installed_whisper

    whisper = installed_whisper(usable_cores())  # at its priority, it gets only what the analysis leaves
    parent.send(True)
    while True:
        parent.send(whisper.do(parent.receive(), options))
