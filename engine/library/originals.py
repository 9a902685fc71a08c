"""The files that calls were imported from. They are only ever read."""

import hashlib
from pathlib import Path

from engine.errors import InputError
from engine.library.library import Library
from engine.schema.records import Call, Original
from engine.sources.files.recording import Recording, RecordingError

NOT_KEPT = "The audio of this call was not kept."


class OriginalMissing(InputError):
    """The file has been moved, deleted or changed."""


def identify(path: Path, rate_hz: int | None) -> Original:
    try:
        status = path.stat()
        if not path.is_file():
            raise RecordingError(path, "not a file")
        with path.open("rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise RecordingError(path, f"cannot be read: {error.strerror}") from error
    return Original(path, sha256, status.st_size, status.st_mtime_ns, rate_hz)


def untouched(original: Original) -> bool:
    try:
        status = original.path.stat()
    except (OSError, ValueError):
        return False
    return (status.st_size, status.st_mtime_ns) == (original.size, original.modified_ns)


def in_place(original: Original) -> bool:
    """Whether the file at its path is still the one that was analysed."""
    try:
        return untouched(original) or identify(original.path, None).sha256 == original.sha256
    except (RecordingError, ValueError):
        return False


def find_again(library: Library, call: Call, path: Path) -> None:
    found = (
        None
        if library.database.owns(path)
        else identify(path.resolve(), call.original.rate_hz if call.original else None)
    )
    if found is None or found.sha256 != call.uid:
        raise RecordingError(path, "this is not the recording that was analysed: its content differs")
    library.relocate(call.id, found)


class CallAudio:
    """Opens a call's audio, as often as needed and on any thread."""

    def __init__(self, library: Library, call: Call) -> None:
        self._call, self._flac = call, library.flac(call.id) if call.audio_kept else None
        if self._flac is None and call.original is None:
            raise InputError(NOT_KEPT)
        if call.original and not in_place(call.original):
            raise OriginalMissing(f"The recording has been moved or changed: {call.original.path}")

    def open(self) -> Recording:
        if original := self._call.original:
            return Recording(original.path, original.rate_hz)
        return Recording(Path(f"call {self._call.id}"), content=self._flac)
