"""Finds the calls in the files and folders that a user names."""

import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from engine.sources.files.formats import EXTENSIONS
from engine.sources.files.opening import RecordingError, refusal_of

# Wastebaskets, indexes and snapshots of Windows, Linux and network drives.
_SYSTEM_FOLDERS = frozenset(
    {"$recycle.bin", "system volume information", "lost+found", "#recycle", "#snapshot", "@recycle", "@eadir"}
)
_IN_SIDE = re.compile(r"(.+)-(in|IN)")


@dataclass(frozen=True)
class CallFiles:
    """Where one call is recorded: in a file, or in Asterisk's pair, whose -in file is the caller."""

    path: Path
    out_path: Path | None = None
    content: bytes | None = field(default=None, repr=False)
    """Read in place of the file, as with the kept audio of a live call."""

    @property
    def paths(self) -> tuple[Path, ...]:
        return (self.path, self.out_path) if self.out_path else (self.path,)


def out_path_of(path: Path) -> Path | None:
    """What the other side would be called, if this is named as an -in file."""
    match = _IN_SIDE.fullmatch(path.stem)
    if match is None or path.suffix.lower() not in EXTENSIONS:
        return None
    return path.with_stem(f"{match[1]}-{'out' if match[2] == 'in' else 'OUT'}")


def find_calls(paths: Iterable[Path], extensions: tuple[str, ...] = EXTENSIONS) -> list[CallFiles | RecordingError]:
    """Files as named, and in folders at any depth those with one of the extensions, each once and in order.

    What cannot be read is in the list too, as an error.
    """
    # os.path is used throughout, because pathlib raises on a link loop and in a folder that may not be entered.
    seen_folders: set[Path] = set()
    found: list[Path | RecordingError] = []
    for path in dict.fromkeys(paths):
        if os.path.isdir(path):  # noqa: PTH112
            found += _walk(path, extensions, seen_folders)
        else:
            found.append(refusal_of(path) or path)
    found = list(dict.fromkeys(found))
    files = {each for each in found if isinstance(each, Path)}
    pairs = {path: out_path for path in files if (out_path := out_path_of(path)) in files}
    out_paths = set(pairs.values())
    return [
        CallFiles(each, pairs.get(each)) if isinstance(each, Path) else each for each in found if each not in out_paths
    ]


def _walk(top: Path, extensions: tuple[str, ...], seen: set[Path]) -> Iterator[Path | RecordingError]:
    """Linked folders come last, so that a folder with a link to it, such as `latest`, is found by its own name."""
    waiting = deque([top])
    above = Path(os.path.realpath(top)).parents
    while waiting:
        folder = waiting.popleft()
        real = Path(os.path.realpath(folder))
        if real in seen:
            continue
        if real in above:
            yield RecordingError(folder, f"not followed: it is a link to a folder above {top}")
            continue
        seen.add(real)
        try:
            with os.scandir(folder) as listing:
                # Hidden names are the system's: macOS leaves a "._" twin of each file on a shared drive.
                entries = sorted((each for each in listing if not each.name.startswith(".")), key=lambda e: e.name)
        except OSError as error:
            yield RecordingError(folder, f"cannot read the folder: {error.strerror}")
            continue
        subfolders = []
        for entry in entries:
            path, name = folder / entry.name, entry.name.lower()
            if name in _SYSTEM_FOLDERS:
                continue
            if entry.is_symlink() and os.path.isdir(path):  # noqa: PTH112
                waiting.append(path)
            elif entry.is_dir(follow_symlinks=False):
                subfolders.append(path)
            elif name.endswith(extensions):
                yield refusal_of(path) or path
            elif entry.is_symlink() and not path.suffix and not os.path.exists(path):  # noqa: PTH110
                yield refusal_of(path) or path  # perhaps a folder on a drive that is not mounted
        waiting.extendleft(reversed(subfolders))
