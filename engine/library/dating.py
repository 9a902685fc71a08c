"""When a recording was made. A file's own time is the last resort: copying a file resets it."""

import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta

from engine.schema.record import DateSource

_DAY = r"(?<!\d)((?:19|20)\d\d)([-_.:/]?)(\d\d)\2(\d\d)"
# Four digits alone after the day are as likely to be a serial number as a time.
_TIME = r"(?:[-_ T.]{0,3}|\sat\s)(?!\d{4}(?!\d))(\d\d)[-_.:h]?(\d\d)(?:[-_.:m]?(\d\d)(?:\.?\d{3}|\.\d{1,9})?)?(?!\d)"
_ZONE = r"(\s?(?:Z|UTC|GMT)(?![A-Za-z+-])|[+-]\d\d:\d\d)?"
_DAY_AND_TIME = re.compile(_DAY + _TIME + _ZONE, re.ASCII)
_DAY_ALONE = re.compile(_DAY + r"(?!\d)", re.ASCII)
_ASTERISK_ID = re.compile(r"(?<![\d+])(1\d{9})\.\d{1,7}(?!\d)", re.ASCII)  # Unix time, then a serial number
_EARLIEST = datetime(1990, 1, 1, tzinfo=UTC)


def recording_time(stem: str, tags: Mapping[str, str], modified_ns: int) -> tuple[datetime, DateSource]:
    """The time, and where it came from. Times that name no zone are local."""
    modified = datetime.fromtimestamp(min(max(modified_ns / 1e9, 0), 2**32), UTC)
    latest = datetime.now(UTC) + timedelta(days=1)
    day, created = tags.get("date", ""), tags.get("creation_time", "")
    candidates = (
        (_times(f"{day} {created}" if len(created) <= 8 else ""), DateSource.HEADER),  # Broadcast WAV
        (_times(stem), DateSource.NAME),
        ((datetime.fromtimestamp(int(found), UTC) for found in _ASTERISK_ID.findall(stem)), DateSource.NAME),
        # Other tags come after the name, because converting a file rewrites them.
        (_times(f"{created} | {day}"), DateSource.HEADER),
        (_days(stem, modified), DateSource.NAME_DAY),
        (_days(day, modified), DateSource.HEADER_DAY),
    )
    for times, source in candidates:
        for time in times:
            if _EARLIEST < time < latest:
                return time, source
    return modified, DateSource.MODIFIED


def _parsed(text: str) -> Iterator[datetime]:
    try:
        yield datetime.fromisoformat(text).astimezone(UTC)
    except (ValueError, OSError, OverflowError):  # digits that only looked like a date
        return


def _times(text: str) -> Iterator[datetime]:
    for year, _, month, day, hour, minute, second, zone in _DAY_AND_TIME.findall(text):
        offset = zone if zone[:1] in ("", "+", "-") else "Z"
        yield from _parsed(f"{year}-{month}-{day}T{hour}:{minute}:{second or '00'}{offset}")


def _days(text: str, modified: datetime) -> Iterator[datetime]:
    for year, _, month, day in _DAY_ALONE.findall(text):
        for noon in _parsed(f"{year}-{month}-{day}T12:00"):
            yield modified if modified.astimezone().date() == noon.astimezone().date() else noon
