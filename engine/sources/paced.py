"""Plays recordings as calls, at the pace of a real call."""

import logging
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from engine.errors import InputError
from engine.schema.events import AudioArrived, CallEnded, CallOpened, Emit, Notice, Origin, new_key
from engine.schema.words import Transcript, TranscriptChanged
from engine.sources.files.options import FileOptions
from engine.sources.files.recording import Recording
from engine.sources.files.scan import CallFiles
from engine.units import to_samples

TICK_SECONDS = 0.04
_LATEST_SECONDS = 1.0

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Cue:
    """One playing of a recording."""

    files: CallFiles
    line: str
    description: str = ""
    options: FileOptions = field(default_factory=FileOptions)
    wait_seconds: float = 0.0
    """Before it begins."""
    origin: Origin = Origin.RECORDING
    script: Sequence[tuple[int, Transcript]] = ()
    """For a call whose words are known: all that has been said by each of these samples, at 8 kHz."""


class PacedRecordings:
    """Plays the cues of each track in turn, and the tracks side by side, on one thread of its own."""

    def __init__(self, tracks: Iterable[Iterable[Cue]], emit: Emit) -> None:
        self._emit = emit
        self._tracks = [self._play_track(track) for track in tracks]
        self._stopped = threading.Event()
        self._skips = 0
        self._thread = threading.Thread(target=self._run, name="recordings", daemon=True)
        self._thread.start()

    @property
    def playing(self) -> bool:
        return self._thread.is_alive()

    def skip(self) -> None:
        """On to the next cue, at once."""
        self._skips += 1

    def close(self) -> None:
        self._stopped.set()
        self._thread.join(2)

    def _run(self) -> None:
        due = time.monotonic()
        while self._tracks:
            self._tracks = [track for track in self._tracks if next(track, False)]
            due = max(due + TICK_SECONDS, time.monotonic() - _LATEST_SECONDS)
            self._pause(due - time.monotonic())

    def _pause(self, seconds: float) -> None:
        self._stopped.wait(seconds)

    def _play_track(self, cues: Iterable[Cue]) -> Iterator[bool]:
        """Yields once a tick."""
        for cue in cues:
            waited = 0.0
            while waited < cue.wait_seconds and not (self._skips or self._stopped.is_set()):
                waited += TICK_SECONDS
                yield True
            if self._stopped.is_set():
                return
            self._skips = 0
            try:
                yield from self._play(cue)
            except InputError as error:
                self._emit(Notice(cue.origin, str(error)))
            except Exception:
                _log.exception("A recording could not be played")
                self._emit(Notice(cue.origin, f"{cue.files.path.name} could not be played."))
            yield True

    def _play(self, cue: Cue) -> Iterator[bool]:
        files, options = cue.files, cue.options
        with Recording(files.path, options.rate_hz, channels=options.channels, out_path=files.out_path) as recording:
            setup = options.setup_for(files, recording)
            key = new_key()
            self._emit(CallOpened(key, cue.origin, cue.line, setup, datetime.now(UTC), description=cue.description))
            tick, owed = TICK_SECONDS * recording.rate_hz, 0.0
            script, seconds = list(cue.script), 0.0
            try:
                for block in recording.blocks():
                    while len(block):
                        if owed < 1:
                            yield True
                            owed += tick
                        if self._skips or self._stopped.is_set():
                            return
                        part, block = block[: int(owed)], block[int(owed) :]
                        owed -= len(part)
                        self._emit(AudioArrived(key, part))
                        seconds += len(part) / recording.rate_hz
                        if script and script[0][0] <= to_samples(seconds):
                            self._emit(TranscriptChanged(key, script.pop(0)[1]))
            finally:
                self._emit(CallEnded(key))
            if recording.warning:
                self._emit(Notice(cue.origin, f"{cue.files.path.name}: {recording.warning}"))
