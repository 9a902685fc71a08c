"""What became of each file or call in an import."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path


class ImportStatus(StrEnum):
    """Its value is what the closing count calls it."""

    ADDED = "added"
    ANALYSED_AGAIN = "analysed again"
    TRANSCRIBED = "transcribed"
    KNOWN = "already there"
    MOVED = "found again"
    DELETED = "left out as deleted or expired"
    FAILED = "failed"


@dataclass(frozen=True)
class ImportOutcome:
    """What became of one recording, or of one call in a bundle."""

    path: Path
    status: ImportStatus
    message: str | None = None
    """Why it failed, or what was wrong with a file that could be read all the same."""
    needs_rate: bool = False
    needs_channels: bool = False
    """Like `needs_rate`: the file has no header, and the user can supply what is missing."""


def summary(outcomes: Iterable[ImportOutcome]) -> str:
    counts = Counter(outcome.status for outcome in outcomes)
    return ", ".join(f"{counts[status]:,} {status}" for status in ImportStatus if counts[status]) or "no calls"
