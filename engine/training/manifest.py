"""Reads the list of labelled clips that training and evaluation start from."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from engine.errors import InputError
from engine.training.splits import SPLITS, make_splits
from engine.training.spreadsheet import Row, Spreadsheet, read_spreadsheet
from models.classes import CLASSES

AROUSED_EMOTIONS = frozenset({"anger", "fear", "happiness", "surprise"})
DECADES = ("twenties", "thirties", "forties", "fifties", "sixties", "seventies", "eighties", "nineties")

_OPTIONAL = ("speaker", "split", "start", "end", "channel", "corpus", "gender", "age", "language", "emotion")
_LABELS = {name: name for name in CLASSES} | {
    "f": "female",
    "woman": "female",
    "m": "male",
    "man": "male",
    "c": "child",
}
_SPLITS = {name: name for name in SPLITS} | {"training": "train", "val": "dev", "validation": "dev"}
_SECONDS = re.compile(r"(?:(?:(\d{1,3}):)?(\d{1,4}):)?(\d{1,9}(?:[.,]\d*)?|[.,]\d+)(e[-+]?\d{1,2})?\s*s?", re.A | re.I)
_MAY_BE_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_CHANNEL = re.compile(r"0*([1-9]\d?)(?:[.,]0*)?")


@dataclass(frozen=True)
class Clip:
    """One row of a manifest: a call, or a span of one, and what is known of its caller."""

    file: Path
    label: str
    speaker: str
    split: str
    start_seconds: float = 0.0
    end_seconds: float | None = None
    channel: int | None = None
    """The caller's, counted from 0. Manifests count from 1."""
    corpus: str = ""
    age: str = ""
    language: str = ""
    emotion: str = ""
    gender: str = ""
    split_named: bool = True
    """False where the manifest gave no split, and one was made."""
    origin: str = field(default="", compare=False)
    """The manifest and line, for messages."""

    @property
    def aroused(self) -> bool:
        return self.emotion in AROUSED_EMOTIONS

    @property
    def whole_call(self) -> bool:
        """A span is the caller's speech. Without one, the operator may be heard too."""
        return not self.start_seconds and self.end_seconds is None


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def split_of(row: Row) -> str:
    return _choice(row, "split", _SPLITS, "train, dev or test") if row["split"] else ""


def _choice(row: Row, column: str, meanings: Mapping[str, str], allowed: str) -> str:
    if row[column].casefold() not in meanings:
        found = f"is {row[column]!r}" if row[column] else "is missing"
        raise InputError(f"the {column} {found}: use {allowed}")
    return meanings[row[column].casefold()]


def _channel(row: Row) -> int | None:
    match = _CHANNEL.fullmatch(row["channel"])
    if row["channel"] and not match:
        raise InputError(f"the channel is {row['channel']!r}: channels count from 1, which is the left")
    return int(match[1]) - 1 if match else None


class _ClipReader:
    def __init__(self, sheet: Spreadsheet) -> None:
        self._sheet = sheet
        self._folder = sheet.path.parent.resolve()
        self._lines: dict[tuple[object, ...], int] = {}
        self.named_splits: dict[str, tuple[str, int]] = {}
        # 1.250 is a fraction only where the table's other times, or its commas, show that a point marks one.
        times = (row[column] for row in sheet.rows for column in ("start", "end"))
        plain = "".join(time for time in times if not _MAY_BE_THOUSANDS.fullmatch(time))
        self._decimal_marks = {mark for mark in ".," if mark in plain} or ({"."} if sheet.delimiter == "," else set())

    def _seconds(self, row: Row, column: str) -> float | None:
        text = row[column]
        if not text:
            return None
        match, doubtful = _SECONDS.fullmatch(text), _MAY_BE_THOUSANDS.fullmatch(text)
        if not match:
            raise InputError(
                f"the {column} is {text!r}: give seconds with no thousands separator, such as 1275.5, or 21:15.5"
            )
        if doubtful and doubtful[1] not in self._decimal_marks:
            raise InputError(
                f"the {column} is {text!r}: write {text.replace(doubtful[1], '')}, or {text}0 for a fraction"
            )
        hours, minutes, seconds, exponent = match.groups("")
        return 3600 * int(hours or 0) + 60 * int(minutes or 0) + float(seconds.replace(",", ".") + exponent)

    def __call__(self, row: Row) -> Clip:
        label = _choice(row, "label", _LABELS, "female, male or child (F, M or C)")
        file, channel, split = self._sheet.file_named(row["file"]), _channel(row), split_of(row)
        start, end = self._seconds(row, "start") or 0.0, self._seconds(row, "end")
        if end is not None and end <= start:
            raise InputError(f"the end, {end:g} s, is not after the start, {start:g} s")
        if (first := self._lines.setdefault((file, channel, start, end), row.line)) != row.line:
            raise InputError(f"it lists the same audio as line {first}")
        # With no speaker named, a file is one. Its path from the manifest keeps the splits when the folder moves.
        name = row["speaker"] or (file.relative_to(self._folder) if self._folder in file.parents else file).as_posix()
        speaker = _folded(name)
        if split:
            other, line = self.named_splits.setdefault(speaker, (split, row.line))
            if other != split:
                raise InputError(f"{name!r} is in {split} here and in {other} on line {line}: a speaker has one split")
        return Clip(
            file,
            label,
            speaker,
            split,
            start,
            end,
            channel,
            corpus=_folded(row["corpus"]),
            age=_folded(row["age"]),
            language=_folded(row["language"]),
            emotion=_folded(row["emotion"]),
            gender=_LABELS.get(_folded(row["gender"]), _folded(row["gender"])),
            origin=self._sheet.origin(row),
        )


def read_manifest(path: Path) -> list[Clip]:
    """Every clip has a split, and no speaker is in two."""
    sheet = read_spreadsheet(path, ("file", "label"), _OPTIONAL)
    reader = _ClipReader(sheet)
    clips = sheet.convert(reader)
    named = {speaker: split for speaker, (split, _) in reader.named_splits.items()}
    by_label = sorted(clips, key=lambda clip: clip.label)  # so that the order of rows cannot matter
    unplaced = {clip.speaker: clip.label for clip in by_label if clip.speaker not in named}
    splits = named | make_splits(unplaced, with_test="test" not in named.values())
    return [
        clip if clip.split else replace(clip, split=splits[clip.speaker], split_named=clip.speaker in named)
        for clip in clips
    ]
