"""Finds the files that a table names, though it may have been written on Windows and read elsewhere."""

import os
import unicodedata
from contextlib import suppress
from pathlib import Path, PurePosixPath, PureWindowsPath

from engine.errors import InputError


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


class FileFinder:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._found: dict[str, Path] = {}
        self._listings: dict[Path, dict[str, list[Path]]] = {}
        self._moved_from: dict[Path, PureWindowsPath] = {}

    def find(self, written: str) -> Path:
        if not written:
            raise InputError("the file is missing")
        if written not in self._found:
            self._found[written] = self._search(written)
        return self._found[written]

    def _search(self, written: str) -> Path:
        windows = PureWindowsPath(written)
        if windows.drive and os.name != "nt":
            return self._moved(windows)
        found = self._under(self._folder, PurePosixPath(written.replace("\\", "/")).parts)
        if found is None:
            raise InputError(f"there is no file {self._folder / written}")
        return found

    def _moved(self, original: PureWindowsPath) -> Path:
        """A path from another machine stands for the longest end of it that is in the table's folder."""
        endings = (self._under(self._folder, original.parts[first:]) for first in range(1, len(original.parts)))
        found = next(filter(None, endings), None)
        if found is None:
            raise InputError(f"{original} is not in {self._folder.absolute()}: give its path from that folder")
        if self._moved_from.setdefault(found, original) != original:
            raise InputError(f"{original} and {self._moved_from[found]} would both be {found}: give their paths here")
        return found

    def _under(self, folder: Path, parts: tuple[str, ...]) -> Path | None:
        with suppress(OSError):
            path = folder.joinpath(*parts)
            if not path.is_file():
                path = folder
                for part in parts:
                    path = self._entry(path, part)
            if path.is_file():
                return path.resolve()
        return None

    def _entry(self, folder: Path, name: str) -> Path:
        """Windows ignores letter case, so a list that works there may not match the names exactly."""
        if folder not in self._listings:
            self._listings[folder] = {}
            for entry in folder.iterdir():
                self._listings[folder].setdefault(folded(entry.name), []).append(entry)
        alike = self._listings[folder].get(folded(name), [])
        return alike[0] if len(alike) == 1 else folder / name
