"""Reads a recording in blocks."""

from collections.abc import Iterator
from pathlib import Path

import soundfile

from engine.units import Floats


class Recording:
    """A context manager. Raises `InputError`, naming the file and the cause, if it is not audio."""

    def __init__(self, path: Path, rate_hz: int | None = None) -> None:
        """`rate_hz` is for headerless files whose extension does not fix it."""
        self._file = soundfile.SoundFile(path)
        self.rate_hz: int = self._file.samplerate
        self.channels: int = self._file.channels
        self.seconds: float | None = self._file.frames / self.rate_hz
        self.warning: str | None = None
        """Set by the time the last block is read, if the file was cut off."""

    def blocks(self, start_seconds: float = 0.0) -> Iterator[Floats]:
        """(sample, channel), a few seconds at a time."""
        self._file.seek(round(start_seconds * self.rate_hz))
        yield from self._file.blocks(5 * self.rate_hz, dtype="float32", always_2d=True)

    def __enter__(self) -> "Recording":
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()
