"""Analyses recordings, on several cores when there are several files."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from engine.analysis.offline import analyze_blocks
from engine.schema.timeline import Timeline
from engine.schema.voices import CallSetup
from engine.sources.files.recording import Recording, RecordingError
from engine.units import Floats
from models.model import Model

Progress = Callable[[float], object]
"""Is told how many more files are done, in fractions of a file."""

_QUEUED_PER_WORKER = 32
_PROGRESS_SECONDS = 0.2
# A forked worker is ready at once, where a spawned one spends half a second on imports.
_START_METHOD = "fork" if sys.platform == "linux" else "spawn"
if _START_METHOD == "fork":
    # Collecting an inherited FFmpeg filter would wait for ever on threads that the fork left behind.
    os.register_at_fork(after_in_child=gc.freeze)


@dataclass(frozen=True)
class FileOptions:
    rate_hz: int | None = None
    caller_channel: int | None = None
    usual_caller_channel: int | None = None
    """From the settings. It says nothing about a mono file, which may have both sides on it."""

    def setup_for(self, recording: Recording) -> CallSetup:
        channel, channels = self.caller_channel, recording.channels
        if channel is None and channels > 1:
            channel = self.usual_caller_channel
        if channel is not None and channel >= channels:
            raise RecordingError(recording.path, f"it has no channel {channel + 1} for the caller, only {channels}")
        return CallSetup(recording.rate_hz, channels, caller_channel=channel)


@dataclass(frozen=True)
class Analysis:
    path: Path
    timeline: Timeline
    warning: str | None
    tags: dict[str, str]


@dataclass(frozen=True)
class Failure:
    path: Path
    cause: str


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def analyze_file(path: Path, model: Model, options: FileOptions, progress: Progress) -> Analysis | Failure:
    done = 0.0

    def counted(recording: Recording) -> Iterator[Floats]:
        nonlocal done
        for block in recording.blocks():
            yield block
            step = min(len(block) / recording.rate_hz / recording.seconds, 1 - done) if recording.seconds else 0
            done += step
            progress(step)

    outcome: Analysis | Failure
    try:
        with Recording(path, options.rate_hz) as recording:
            timeline = analyze_blocks(counted(recording), model, options.setup_for(recording))
            outcome = Analysis(path, timeline, recording.warning, recording.tags)
    except RecordingError as error:
        outcome = Failure(path, error.cause)
    except Exception as error:  # one file must not end a night's batch
        outcome = Failure(path, f"the analysis failed: {error!r}")
    progress(1 - done)
    return outcome


def analyze_files(
    paths: Iterable[Path], model: Model, options: FileOptions, jobs: int, progress: Progress
) -> Iterator[Analysis | Failure]:
    """In the order given. Takes paths only as it needs them."""
    paths = iter(paths)
    waiting = deque(islice(paths, jobs))
    if len(waiting) < 2:
        for each in (waiting, paths):
            yield from (analyze_file(path, model, options, progress) for path in each)
        return
    jobs = len(waiting)
    while waiting:
        try:
            yield from _in_pool(waiting, paths, model, options, jobs, progress)
        except futures.BrokenExecutor:
            # A decoder crashed, or memory ran out. Alone in a process, a file shows whether it was the cause.
            suspect = waiting.popleft()
            try:
                yield from _in_pool(deque([suspect]), iter(()), model, options, 1, progress)
            except futures.BrokenExecutor:
                yield Failure(suspect, "the analysis crashed")
            waiting.extend(islice(paths, 1))


def _in_pool(
    waiting: deque[Path], more: Iterator[Path], model: Model, options: FileOptions, jobs: int, progress: Progress
) -> Iterator[Analysis | Failure]:
    """A path leaves `waiting` when its outcome is yielded."""
    context: Any = multiprocessing.get_context(_START_METHOD)
    worker = _Worker(model, options, context.RawArray("d", jobs), context.Value("i"), context.RawValue("b"))
    pool, reported = futures.ProcessPoolExecutor(jobs, context, _start_worker, (worker,)), 0.0
    try:
        running = deque(pool.submit(_work, path) for path in waiting)
        while running:
            for path in islice(more, jobs * _QUEUED_PER_WORKER - len(running)):
                waiting.append(path)
                running.append(pool.submit(_work, path))
            finished = futures.wait([running[0]], _PROGRESS_SECONDS).done
            done = sum(worker.files_done)
            progress(done - reported)
            reported = done
            if finished:
                outcome = running.popleft().result()
                waiting.popleft()
                yield outcome
    finally:
        worker.stopping.value = True
        pool.shutdown(cancel_futures=True)


@dataclass
class _Worker:
    model: Model
    options: FileOptions
    files_done: Any
    """Shared memory, like the next two. Each worker adds to its own slot, so a crash leaves no lock held."""
    started: Any
    stopping: Any
    slot: int = 0

    def progress(self, files: float) -> None:
        if self.stopping.value:
            raise KeyboardInterrupt
        self.files_done[self.slot] += files


_worker: _Worker


def _start_worker(worker: _Worker) -> None:
    global _worker
    _worker = worker
    with worker.started.get_lock():
        worker.slot = worker.started.value
        worker.started.value += 1
    follow_parent()


def follow_parent() -> None:
    """For a worker process: leaves Ctrl+C to its parent, and ends when the parent does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _work(path: Path) -> Analysis | Failure:
    return analyze_file(path, _worker.model, _worker.options, _worker.progress)
