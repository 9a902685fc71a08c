from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.library.dating import recording_time

COPIED = datetime(2025, 6, 1, 8, tzinfo=UTC)
LOCAL = datetime(2024, 1, 31, 14, 25, 1).astimezone()
UNIVERSAL = LOCAL.replace(tzinfo=UTC)


@pytest.mark.parametrize(
    ("stem", "tags", "expected"),
    [
        ("20240131-142501", {}, LOCAL),
        ("in-112-20240131142501123", {}, LOCAL),
        ("Line 3 2024-01-31 14.25.01", {}, LOCAL),
        ("Call 2024-01-31 at 14.25.01", {}, LOCAL),
        ("2024_01_31_14h25", {}, LOCAL.replace(second=0)),
        ("20240131T142501Z", {}, UNIVERSAL),
        ("q-112-1706711101.42", {}, UNIVERSAL),
        ("call", {"date": "2024-01-31", "creation_time": "14-25-01"}, LOCAL),
        ("call", {"creation_time": "2024-01-31T14:25:01.000000Z"}, UNIVERSAL),
        ("call", {"date": "2024-01-31 14:25:01 UTC"}, UNIVERSAL),
        ("call", {"date": "2024-01-31T15:25:01+01:00"}, UNIVERSAL),
        ("20240131-142501", {"creation_time": "2025-05-05T01:01:01Z"}, LOCAL),
        ("2024-01-31 fire", {}, LOCAL.replace(hour=12, minute=0, second=0)),
        ("20240131_0007", {}, LOCAL.replace(hour=12, minute=0, second=0)),
        ("call", {"creation_time": "1970-01-01T00:00:00Z"}, COPIED),
        ("+442012051030", {}, COPIED),
        ("2012051030", {}, COPIED),
        ("20241399-142501", {}, COPIED),
    ],
)
def test_when_it_was_recorded(stem, tags, expected):
    assert recording_time(stem, tags, int(COPIED.timestamp() * 1e9))[0] == expected


@given(st.text("0129-_:.TZ+ ", max_size=30), st.text("0129-:+TZ ", max_size=30), st.integers(-(2**63), 2**63))
def test_any_name_gets_a_date(stem, tag, modified_ns):
    assert 1970 <= recording_time("2020" + stem, {"date": "2020-01-01" + tag}, modified_ns)[0].year <= 2106
