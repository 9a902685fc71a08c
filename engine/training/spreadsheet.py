"""Reads a CSV file as people and spreadsheet programs save it."""

import csv
import io
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import TypeVar

import charset_normalizer

from engine.errors import InputError
from engine.sources.files.opening import open_regular_file

MAX_BYTES = 128 * 2**20
_DELIMITERS = ",;\t|"
_TITLE_CHARACTERS = 20_000
_MOST_PROBLEMS = 10

Item = TypeVar("Item")
T = TypeVar("T")


@dataclass(frozen=True)
class Row:
    """One line's cells, by their column's name in lower case."""

    line: int
    cells: dict[str, str]
    overflows: bool

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")


def convert_all(converter: Callable[[Item], T], items: Iterable[Item], origin: Callable[[Item], str]) -> list[T]:
    """Names several bad rows at once, so that they can be put right in one go."""
    values, problems = [], []
    for item in items:
        try:
            values.append(converter(item))
        except InputError as error:
            problems.append(f"{origin(item)}: {error}")
            if len(problems) == _MOST_PROBLEMS:
                problems.append("(later rows were not checked)")
                break
    if problems:
        raise InputError("\n".join(problems))
    return values


@dataclass(frozen=True)
class Spreadsheet:
    """The rows under a CSV file's header."""

    path: Path
    delimiter: str
    rows: list[Row]

    def origin(self, row: Row) -> str:
        return f"{self.path}, line {row.line}"

    def file_named(self, written: str) -> Path:
        """A relative path starts at this file's folder. A backslash separates folders on every system."""
        if not written:
            raise InputError("the file is missing")
        if os.name != "nt" and PureWindowsPath(written).drive:
            raise InputError(f"{written} is a path on a Windows machine: give it from {self.path.parent.absolute()}")
        path = self.path.parent / written.replace("\\", "/")
        if not os.path.isfile(path):  # noqa: PTH113  (pathlib raises for a name that is too long)
            raise InputError(f"there is no file {path}: check its folder, spelling and letter case")
        return path.resolve()

    def convert(self, converter: Callable[[Row], T]) -> list[T]:
        """An `InputError` from `converter` gains the file and the line."""

        def checked(row: Row) -> T:
            if row.overflows:
                raise InputError("it has more cells than the header: put quotes around a cell that holds a separator")
            return converter(row)

        return convert_all(checked, self.rows, self.origin)


def _text_of(path: Path) -> str:
    with open_regular_file(path) as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} is larger than {MAX_BYTES // 2**20} MiB, the limit for a list of files")
    text = charset_normalizer.from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10).best()
    if text is None or "\0" in str(text):
        raise InputError(f"{path} is not a text table: save it as CSV UTF-8")
    return str(text)


def _records(text: str, delimiter: str, strict: bool) -> Iterator[tuple[int, list[str]]]:
    """Each record's first line, and its cells."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line}: its quotes do not match") from error


def _names(cells: list[str]) -> list[str]:
    return [cell.casefold() for cell in cells]


def _spreadsheet_in(text: str, path: Path, required: Sequence[str], optional: Sequence[str]) -> Spreadsheet | None:
    headers = [
        (len({*required, *optional} & set(_names(cells))), delimiter, line, _names(cells))
        for delimiter in _DELIMITERS
        for line, cells in _records(text[:_TITLE_CHARACTERS], delimiter, strict=False)
        if set(required) <= set(_names(cells))
    ]
    if not headers:
        return None
    _, delimiter, header_line, names = max(headers, key=lambda header: header[0])
    for name in (*required, *optional):
        if names.count(name) > 1:
            raise InputError(f"line {header_line}: there are two columns named {name}")
    rows = [
        Row(line, dict(zip(names, cells, strict=False)), any(cells[len(names) :]))
        for line, cells in _records(text, delimiter, strict=True)
        if line > header_line and any(cells) and _names(cells) != names
    ]
    return Spreadsheet(path, delimiter, rows)


def read_spreadsheet(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> Spreadsheet:
    """The header is the row that names the required columns; anything above it is a title."""
    text = _text_of(path)
    try:
        sheet = _spreadsheet_in(text, path, required, optional)
    except InputError as error:
        raise InputError(f"{path}, {error}") from error
    if sheet is None:
        raise InputError(f"{path} has no header row that names {' and '.join(f'a {name} column' for name in required)}")
    if not sheet.rows:
        raise InputError(f"{path} has a header but no rows")
    return sheet
