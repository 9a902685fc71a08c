"""Reads the list of labelled clips that training and evaluation start from."""

import csv
from dataclasses import dataclass
from pathlib import Path

AROUSED_EMOTIONS = frozenset({"anger", "fear", "happiness", "surprise"})


@dataclass(frozen=True)
class Clip:
    file: Path
    label: str
    speaker: str
    split: str
    start_seconds: float = 0.0
    end_seconds: float | None = None
    channel: int | None = None
    corpus: str = ""
    age: str = ""
    language: str = ""
    emotion: str = ""

    @property
    def aroused(self) -> bool:
        return self.emotion in AROUSED_EMOTIONS


def read_manifest(path: Path) -> list[Clip]:
    with path.open(newline="", encoding="utf-8-sig") as file:
        return [
            Clip(
                path.parent / row["file"],
                row["label"],
                row["speaker"],
                row["split"],
                float(row["start"]),
                float(row["end"]),
                None,
                row["corpus"],
                row["age"],
                row["language"],
                row["emotion"],
            )
            for row in csv.DictReader(file)
        ]
