"""The questions that the library answers, and its answers. Frozen values, which views may draw."""

from dataclasses import dataclass
from datetime import date, datetime, time
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from engine.schema.record import ReviewState
from engine.schema.voices import AgeGroup, Arousal, Label

MOST_RETENTION_DAYS = 36_500
Days = Annotated[int, Meta(ge=1, le=MOST_RETENTION_DAYS)]


class SortKey(StrEnum):
    """What a list of calls is ordered by."""

    RECORDED = "recorded_at"
    NAME = "name"
    LENGTH = "seconds"
    ANSWER = "answer"
    CONFIDENCE = "confidence"
    STATE = "state"


@dataclass(frozen=True)
class Query:
    """Which calls, in what order."""

    text: str = ""
    """Every word must be in the name, folder, incident number, note or transcript. A number also finds that call."""
    first_day: date | None = None
    last_day: date | None = None
    """Both in local time, and both included."""
    label: Label | None = None
    """Like the profile's labels below, it is the one that stands."""
    least_confidence: float | None = None
    below_confidence: float | None = None
    state: ReviewState | None = None
    needs_a_look: bool = False
    desk: str | None = None
    """Empty for recordings."""
    from_time: time | None = None
    before_time: time | None = None
    """Local times of day, which may lie on either side of midnight."""
    least_seconds: float | None = None
    below_seconds: float | None = None
    age_group: AgeGroup | None = None
    arousal: Arousal | None = None
    language: str | None = None
    ids: tuple[int, ...] | None = None
    sort: SortKey = SortKey.RECORDED
    descending: bool = True


@dataclass(frozen=True)
class AuditEntry:
    """One line of the audit trail."""

    at: datetime
    user: str
    action: str
    call_id: int | None
    detail: str


@dataclass(frozen=True)
class Rights:
    """What a user may do besides seeing and correcting calls. Whoever can open a library's file may do everything."""

    manage: bool = True
    """Import, analyse again, delete, and answer as a supervisor."""
    set_retention: bool = True


@dataclass(frozen=True)
class Retention:
    """For how many days a library keeps calls, and their audio and words. None is for good."""

    call_days: Days | None = None
    audio_days: Days | None = None


@dataclass(frozen=True)
class InheritedRetention:
    """Limits that 0.1.0 kept in a user's settings. Only the library that those settings named adopts them."""

    library_path: Path | None
    """None is the default library."""
    limits: Retention


@dataclass(frozen=True)
class Expiry:
    """What some limits would delete now."""

    calls: int
    audio: int
    """Calls that would stay, but lose their kept audio or their words."""
