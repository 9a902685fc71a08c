"""The files that calls were imported from, which are only ever read, and a call's audio wherever it is."""

import hashlib
from dataclasses import replace
from pathlib import Path

from engine.errors import InputError
from engine.library.library import Library
from engine.library.rows import content_key
from engine.schema.record import CallRecord, Original
from engine.sources.files.opening import refusal_of
from engine.sources.files.recording import Recording, RecordingError
from engine.sources.files.scan import CallFiles, out_path_of

NOT_KEPT = "The audio of this call was not kept."

_HEADER_BYTES = 4096
_BLOCK_BYTES = 2**20


class OriginalMissing(InputError):
    """The file has been moved, deleted or changed."""


def _hashes(path: Path, size: int) -> tuple[str, str]:
    """Of the file's first `size` bytes, and of those after the header."""
    whole, body = hashlib.sha256(), hashlib.sha256()
    with path.open("rb") as file:
        whole.update(file.read(min(_HEADER_BYTES, size // 2)))
        while block := file.read(min(_BLOCK_BYTES, size - file.tell())):
            whole.update(block)
            body.update(block)
    return whole.hexdigest(), body.hexdigest()


def identify(path: Path) -> Original:
    if refusal := refusal_of(path):
        raise refusal
    try:
        status = path.stat()
        sha256, body_sha256 = _hashes(path, status.st_size)
    except OSError as error:
        raise RecordingError(path, f"cannot be read: {error.strerror}") from error
    return Original(path, sha256, status.st_size, status.st_mtime_ns, body_sha256=body_sha256)


def untouched(original: Original) -> bool:
    try:
        status = original.path.stat()
    except (OSError, ValueError):
        return False
    return (status.st_size, status.st_mtime_ns) == (original.size, original.modified_ns)


def in_place(original: Original) -> bool:
    """Whether the file at its path is still the one that was analysed."""
    try:
        return untouched(original) or identify(original.path).sha256 == original.sha256
    except (RecordingError, ValueError):
        return False


def continues(later: Original, earlier: Original) -> bool:
    """Whether it is the same recording, which its recorder has since made longer or closed."""
    if later.size < earlier.size:
        return False
    try:
        sha256, body_sha256 = _hashes(later.path, earlier.size)
    except OSError:
        return False
    return sha256 == earlier.sha256 or body_sha256 == earlier.body_sha256


def relocate(library: Library, call_id: int, found: tuple[Original, ...]) -> None:
    with library.database.writing():
        call = library.existing_call(call_id)
        pairs = zip(call.originals, found, strict=True)
        moved = tuple(replace(new, rate_hz=old.rate_hz, channels=old.channels) for old, new in pairs)
        library.save(replace(call, originals=moved))


def find_again(library: Library, call: CallRecord, path: Path) -> None:
    """Of a pair of files, `path` is the -in file."""
    library.check_may_manage("change where a recording is")
    path = path.resolve()
    paths = CallFiles(path, out_path_of(path) if len(call.originals) > 1 else None).paths
    found = tuple(identify(each) for each in paths if not library.database.owns(each))
    if content_key(found) != content_key(call.originals):
        raise RecordingError(path, "this is not the recording that was analysed: its content differs")
    relocate(library, call.id, found)


class CallAudio:
    """Opens a call's audio, as often as needed and on any thread."""

    def __init__(self, library: Library, call: CallRecord) -> None:
        for original in call.originals:
            if not in_place(original):
                elsewhere = "" if isinstance(library.location, Path) else ", or is on another machine"
                raise OriginalMissing(f"The recording has been moved or changed{elsewhere}: {original.path}")
        paths = [original.path for original in call.originals]
        if paths:
            self.files = CallFiles(paths[0], paths[1] if len(paths) > 1 else None)
        elif flac := library.flac(call.id):
            self.files = CallFiles(Path(f"call {call.id}"), content=flac)
        else:
            raise InputError(NOT_KEPT)
        self._rate_hz, self._channels = (
            (call.originals[0].rate_hz, call.originals[0].channels) if paths else (None, None)
        )

    def open(self) -> Recording:
        files = self.files
        return Recording(files.path, self._rate_hz, files.content, channels=self._channels, out_path=files.out_path)
