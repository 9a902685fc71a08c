"""Where exports are written: for their owner alone, and out of sight until the export is complete."""

import io
import os
import re
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TextIO

from engine.errors import InputError
from engine.schema.record import CallRecord


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


class ExportFiles:
    """The files of one export. A context manager: unless they are published, they are removed at its end."""

    def __init__(self, check_free: Callable[[Path], object] = lambda _: None) -> None:
        """`check_free` raises if a path may not be written."""
        self._check_free = check_free
        self._staged: dict[Path, Path] = {}
        self._new_folders: list[Path] = []

    def make_folder(self, path: Path) -> None:
        with _explained(path):
            if not path.is_dir():
                path.mkdir(mode=0o700)
                self._new_folders.append(path)

    @contextmanager
    def binary(self, path: Path) -> Iterator[BinaryIO]:
        with _explained(path):
            self._check_free(path)
            self._staged[path] = staged = path.with_name(f".{uuid.uuid4().hex[:8]}.part")
            with open(staged, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                yield file

    @contextmanager
    def text(self, path: Path, encoding: str = "utf-8") -> Iterator[TextIO]:
        with self.binary(path) as file, io.TextIOWrapper(file, encoding, "replace", newline="") as text:
            yield text

    def publish(self) -> None:
        for path, staged in self._staged.items():
            with _explained(path):
                staged.replace(path)
        self._staged, self._new_folders = {}, []

    def __enter__(self) -> "ExportFiles":
        return self

    def __exit__(self, *_: object) -> None:
        for remove in (*(each.unlink for each in self._staged.values()), *(each.rmdir for each in self._new_folders)):
            with suppress(OSError):
                remove()


@contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """A single file. It appears when it is complete, so a failure leaves what was there before."""
    with ExportFiles() as files:
        with files.binary(path) as file:
            yield file
        files.publish()


@contextmanager
def whole_text(path: Path) -> Iterator[TextIO]:
    with ExportFiles() as files:
        with files.text(path) as file:
            yield file
        files.publish()


def stem_of(call: CallRecord) -> str:
    """Unique in its library, valid on every system, and with no spaces."""
    name = call.name.rpartition(".")[0] if call.originals and "." in call.name else call.name
    return f"{call.id}-" + re.sub(r"[^\w-]+", "_", name)[:60]
