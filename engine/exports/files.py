"""Where exports are written."""

import io
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO

from engine.errors import InputError
from engine.schema.records import Call


@contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """The file appears when it is complete, so a failure leaves what was there before."""
    unfinished = path.with_name(f".{uuid.uuid4().hex[:8]}.part")
    try:
        try:
            with unfinished.open("xb") as file:
                yield file
            unfinished.replace(path)
        finally:
            unfinished.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


@contextmanager
def whole_text(path: Path, encoding: str = "utf-8") -> Iterator[TextIO]:
    with whole_file(path) as file, io.TextIOWrapper(file, encoding, "replace", newline="") as text:
        yield text


def make_folder(path: Path) -> None:
    try:
        path.mkdir(exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {path}: {error.strerror}") from error


def stem_of(call: Call) -> str:
    """Unique in its library, valid on every system, and with no spaces."""
    name = call.name.rpartition(".")[0] if call.original and "." in call.name else call.name
    return f"{call.id}-" + re.sub(r"[^\w-]+", "_", name)[:60]
