"""Analyses recorded calls, on several cores when there are several."""

import multiprocessing
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from engine.analysis.offline import analyze_blocks
from engine.progress import Progress, unreported
from engine.schema.timeline import Timeline
from engine.schema.voices import CallSetup
from engine.schema.words import NOTHING_HEARD, Transcript
from engine.sources.files.options import FileOptions
from engine.sources.files.recording import ChannelsMissing, RateMissing, Recording, RecordingError
from engine.sources.files.scan import CallFiles
from engine.staff_files import read_staff
from engine.units import Floats
from engine.words.installed import require_model
from engine.words.offline import hear_recording
from engine.workers import QUEUED_PER_WORKER, WorkerLost, map_in_workers
from models.model import Model
from models.probability import Array

_STAGE = "analysing"
_MOST_WHISPERS = 4  # each takes half a gigabyte
_SHARE_BEFORE_WORDS = 0.1


@dataclass(frozen=True)
class AnalysedFile:
    """A call that was analysed, with its file's tags and whatever was wrong with the file."""

    path: Path
    setup: CallSetup
    timeline: Timeline
    warning: str | None
    tags: dict[str, str]
    heard: Transcript = NOTHING_HEARD


@dataclass(frozen=True)
class FailedFile:
    """A call that could not be analysed."""

    path: Path
    cause: str
    needs_rate: bool = False
    needs_channels: bool = False
    """Like `needs_rate`: it is a headerless file, and the user can supply what is missing."""


_Analyzer = Callable[[CallFiles, Callable[[float], object]], AnalysedFile | FailedFile]


def analyze_calls(
    calls: Iterable[CallFiles],
    model: Model,
    options: FileOptions,
    jobs: int,
    progress: Progress = unreported,
    total: int = 0,
) -> Generator[AnalysedFile | FailedFile, None, None]:
    """In the order given. Takes calls only as it needs them; `total` is their number, for `progress`."""
    staff = read_staff(options.staff_paths, model)
    if options.whisper:
        require_model()
    calls = iter(calls)
    first = list(islice(calls, min(jobs, _MOST_WHISPERS) if options.whisper else jobs))
    analyze = partial(_analyze, model, staff, options, jobs // max(1, len(first)))
    # A fork would lose the threads of a Whisper that this process had loaded.
    run = partial(_in_workers, len(first), not options.whisper) if len(first) > 1 else _in_this_process
    yield from run(analyze, chain(first, calls), lambda done: progress(_STAGE, done, total))


def _analyze(
    model: Model,
    staff: Sequence[Array],
    options: FileOptions,
    threads: int,
    call: CallFiles,
    report_share: Callable[[float], object],
) -> AnalysedFile | FailedFile:
    before_words = _SHARE_BEFORE_WORDS if options.whisper and options.whisper.words else 1

    def reported_blocks(recording: Recording) -> Iterator[Floats]:
        seconds = 0.0
        for block in recording.blocks():
            yield block
            seconds += len(block) / recording.rate_hz
            report_share(before_words * min(seconds / recording.seconds, 1) if recording.seconds else 0)

    try:
        recording = Recording(
            call.path, options.rate_hz, call.content, channels=options.channels, out_path=call.out_path
        )
        with recording:
            setup = options.setup_for(call, recording)
            timeline = analyze_blocks(reported_blocks(recording), model, setup, staff)
            found = AnalysedFile(call.path, setup, timeline, recording.warning, recording.tags)
            if options.whisper is None:
                return found
            heard = hear_recording(
                recording,
                timeline,
                options.whisper,
                threads,
                lambda done: report_share(before_words + done * (1 - before_words)),
            )
            return replace(found, heard=heard)
    except RecordingError as error:
        return FailedFile(call.path, error.cause, isinstance(error, RateMissing), isinstance(error, ChannelsMissing))
    except Exception as error:  # one file must not end a night's batch
        return FailedFile(call.path, f"the analysis failed: {error!r}")


def _in_this_process(
    analyze: _Analyzer, calls: Iterator[CallFiles], report: Callable[[float], object]
) -> Iterator[AnalysedFile | FailedFile]:
    for finished, call in enumerate(calls):
        result = analyze(call, lambda share: report(finished + share))  # noqa: B023
        report(finished + 1)
        yield result


def _in_workers(
    workers: int, fork: bool, analyze: _Analyzer, calls: Iterator[CallFiles], report: Callable[[float], object]
) -> Iterator[AnalysedFile | FailedFile]:
    # How much of each queued call is done, in shared memory. Each has its own slot, so a crash leaves no lock held.
    shares = multiprocessing.RawArray("d", workers * QUEUED_PER_WORKER)
    queued: deque[tuple[int, CallFiles]] = deque()
    finished = 0

    def with_slots() -> Iterator[tuple[int, CallFiles]]:
        for number, call in enumerate(calls):
            queued.append((number % len(shares), call))
            yield queued[-1]

    def report_all() -> None:
        report(finished + sum(shares))

    job = partial(_analyze_in_slot, analyze, shares)
    with closing(map_in_workers(job, with_slots(), workers, fork=fork, while_waiting=report_all)) as results:
        for result in results:
            slot, call = queued.popleft()
            shares[slot], finished = 0, finished + 1
            report_all()
            yield FailedFile(call.path, f"the analysis {result}") if isinstance(result, WorkerLost) else result


def _analyze_in_slot(analyze: _Analyzer, shares: Any, queued: tuple[int, CallFiles]) -> AnalysedFile | FailedFile:
    slot, call = queued
    return analyze(call, partial(shares.__setitem__, slot))
