"""Opens a recording's file, and says why when it cannot be used."""

import io
import os
import stat
from pathlib import Path
from typing import Any, BinaryIO

from engine.errors import InputError


class RecordingError(InputError):
    """A file or folder that cannot be read, with the path and the cause apart."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(path, cause)
        self.path, self.cause = path, cause

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"


class RateMissing(RecordingError):
    """A headerless file that could be read if its sample rate were given."""


class ChannelsMissing(RecordingError):
    """A headerless file that seems not to be mono, and could be read if its number of channels were given."""


def refusal_of(path: Path) -> RecordingError | None:
    """None for a regular file. A pipe or a device could keep a reader waiting for ever."""
    try:
        return None if stat.S_ISREG(path.stat().st_mode) else RecordingError(path, "not a file")
    except OSError as error:
        return RecordingError(path, f"cannot be read: {error.strerror}")


def open_regular_file(path: Path) -> BinaryIO:
    if refusal := refusal_of(path):
        raise refusal
    try:
        return path.open("rb")
    except OSError as error:
        raise RecordingError(path, f"cannot be read: {error.strerror}") from error


class FilePart(io.RawIOBase):
    """A stretch of an open file, as a file with a position of its own. Having no name, FFmpeg judges it by content."""

    def __init__(self, file: BinaryIO, span: range, head: bytes = b"") -> None:
        """`head` is read in place of the first bytes."""
        self._file, self._span, self._head = file, span, head
        self._position = 0

    def rewound(self) -> "FilePart":
        """The same stretch, for another reader."""
        return FilePart(self._file, self._span, self._head)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origin = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: len(self._span)}[whence]
        self._position = max(0, origin + offset)
        return self._position

    def readinto(self, buffer: Any) -> int:
        wanted = self._span[self._position : self._position + len(buffer)]
        self._file.seek(wanted.start)
        content = self._file.read(len(wanted))
        replaced = self._head[self._position : self._position + len(content)]
        buffer[: len(content)] = replaced + content[len(replaced) :]
        self._position += len(content)
        return len(content)
