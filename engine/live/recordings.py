"""Feeds recordings to the engine at the pace of a real call."""

import logging
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from engine.errors import InputError
from engine.live.engine import LiveEngine
from engine.schema.voices import CallSetup, Sides
from engine.sources.files.recording import Recording

TICK_SECONDS = 0.04
_LATEST_SECONDS = 1.0

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Cue:
    """One playing of a recording."""

    path: Path
    line: str
    description: str = ""
    sides: Sides = Sides.UNKNOWN
    caller_channel: int | None = None
    rate_hz: int | None = None
    wait_seconds: float = 0.0
    """Before it begins."""
    demo: bool = False
    call_id: str = field(default_factory=lambda: str(uuid.uuid4()))


class PacedRecordings:
    """Plays the cues of each track in turn, and the tracks side by side, on one thread of its own."""

    def __init__(
        self,
        engine: LiveEngine,
        tracks: Iterable[Iterable[Cue]],
        on_cue: Callable[[Cue], None],
        on_message: Callable[[str], None],
    ) -> None:
        """Both callbacks come on that thread, `on_cue` before the call opens."""
        self._engine, self._on_cue, self._on_message = engine, on_cue, on_message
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
                self._on_message(str(error))
            except Exception:
                _log.exception("A recording could not be played")
                self._on_message(f"{cue.path.name} could not be played.")
            yield True

    def _play(self, cue: Cue) -> Iterator[bool]:
        with Recording(cue.path, cue.rate_hz) as recording:
            if recording.channels > 1 and (cue.caller_channel or 0) >= recording.channels:
                raise InputError(f"{cue.path.name} has no channel {(cue.caller_channel or 0) + 1} for the caller")
            # A mono recording may hold both sides, whatever the setting for stereo ones says.
            caller_channel = cue.caller_channel if recording.channels > 1 else None
            self._on_cue(cue)
            setup = CallSetup(recording.rate_hz, recording.channels, cue.sides, caller_channel)
            feed = self._engine.open_call(cue.call_id, cue.line, setup)
            tick, owed = TICK_SECONDS * recording.rate_hz, 0.0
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
                        feed.push(part, wait=True)
            finally:
                feed.end()
            if recording.warning:
                self._on_message(f"{cue.path.name}: {recording.warning}")
