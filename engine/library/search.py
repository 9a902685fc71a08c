"""Finding and counting calls."""

import re
import unicodedata
from datetime import date, datetime, time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.library.database import CASELESS, CONTAINS, JOINED, LOCAL_HOUR, LOCAL_TIME, UNINDEXED, Connection
from engine.schema.queries import Query, SortKey
from engine.schema.record import ReviewState
from engine.schema.statistics import Statistics
from engine.schema.voices import Label

_MOST_WORDS = 32
_IDS = JOINED.format("id")
_END_OF_DAY = time(23, 59, 59, 999_999)
_SORT_TEXT: dict[SortKey, list[str]] = {SortKey.ANSWER: list(Label), SortKey.STATE: list(ReviewState)}
_CALL_NUMBER = re.compile(r"(#|call )? *([0-9]{1,15})")
_HAS_WORD = CONTAINS.format("searchable")


def call_number(text: str) -> int | None:
    """The call that a search for `12`, `#12` or `call 12` names."""
    named = _CALL_NUMBER.fullmatch(searchable(text).strip())
    return int(named[2]) if named else None


def searchable(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _timestamp(day: date | None, at: time) -> float | None:
    # Windows cannot place local times before 1970.
    return datetime.combine(min(max(day, date(1970, 1, 3)), date(2999, 1, 1)), at).timestamp() if day else None


def _where(query: Query) -> tuple[str, list[Any]]:
    recorded_at = UNINDEXED.format("recorded_at")  # one pass over the table beats a look-up for each of many rows
    conditions = [
        (f"{recorded_at} >= ?", _timestamp(query.first_day, time())),
        (f"{recorded_at} <= ?", _timestamp(query.last_day, _END_OF_DAY)),
        ("answer = ?", query.label),
        ("confidence >= ?", query.least_confidence),
        ("confidence < ?", query.below_confidence),
        ("state = ?", query.state),
        ("needs_a_look = ?", 1 if query.needs_a_look else None),
        ("desk = ?", query.desk),
        ("seconds >= ?", query.least_seconds),
        ("seconds < ?", query.below_seconds),
        ("age_group = ?", query.age_group),
        ("arousal = ?", query.arousal),
        ("language = ?", query.language),
    ]
    used: list[tuple[str, list[Any]]] = [(condition, [value]) for condition, value in conditions if value is not None]
    if query.from_time and query.before_time:
        at, joint = LOCAL_TIME.format("recorded_at"), "AND" if query.from_time < query.before_time else "OR"
        times = [f"{each:%H:%M:%S}" for each in (query.from_time, query.before_time)]
        used.append((f"timed = 1 AND ({at} >= ? {joint} {at} < ?)", times))
    if query.ids is not None:
        used.append((f"id IN ({', '.join(str(int(each)) for each in (0, *query.ids))})", []))
    if query.text.lstrip().startswith("#") and (number := call_number(query.text)):
        used.append(("id = ?", [number]))
    elif words := searchable(query.text).split()[:_MOST_WORDS]:
        anywhere = f"({_HAS_WORD} OR EXISTS (SELECT 1 FROM transcripts WHERE call = id AND {_HAS_WORD}))"
        found = f"(id = ? OR {' AND '.join([anywhere] * len(words))})"
        used.append((found, [call_number(query.text), *(word for word in words for _ in range(2))]))
    return " AND ".join(condition for condition, _ in used) or "1 = 1", [value for _, own in used for value in own]


def _numbers(text: str) -> NDArray[np.int64]:
    return np.fromstring(text, np.int64, sep=",")


def find(sql: Connection, query: Query) -> NDArray[np.int64]:
    """One pass over the table, fetched as a single row and sorted by numpy."""
    where, values = _where(query)
    if query.sort is SortKey.NAME:
        key = "NULL"
    elif query.sort in _SORT_TEXT:
        ranks = " ".join(f"WHEN '{word}' THEN {rank}" for rank, word in enumerate(_SORT_TEXT[query.sort]))
        key = JOINED.format(f"CASE {query.sort} {ranks} END")
    else:
        key = JOINED.format(f"CAST(coalesce({query.sort}, -1) * 1e6 AS BIGINT)")
    id_text, key_text = sql.execute(f"SELECT {_IDS}, {key} FROM calls WHERE {where}", values).fetchone()
    if id_text is None:
        return np.zeros(0, np.int64)
    ids = _numbers(id_text)
    if query.sort is SortKey.NAME:
        by_name = f"SELECT {_IDS} FROM (SELECT id FROM calls ORDER BY {CASELESS.format('name')}) AS named"
        everything = _numbers(sql.execute(by_name).fetchone()[0])
        ids = everything[np.isin(everything, ids)]
    else:
        ids = ids[np.argsort(_numbers(key_text), kind="stable")]
    ids = ids[::-1] if query.descending else ids
    number = call_number(query.text)
    return ids[np.argsort(ids != number, kind="stable")] if number else ids


def count(sql: Connection, query: Query) -> int:
    where, values = _where(query)
    return int(sql.execute(f"SELECT count(*) FROM calls WHERE {where}", values).fetchone()[0])


def statistics(sql: Connection, query: Query) -> Statistics:
    (where, values), found = _where(query), Statistics()

    def counts(*columns: str) -> Any:
        listed = ", ".join(columns)
        return sql.execute(f"SELECT {listed}, count(*) FROM calls WHERE {where} GROUP BY {listed}", values)

    for hour, timed, answer, calls in counts(LOCAL_HOUR.format("recorded_at"), "timed", "answer"):
        found.by_day[date.fromisoformat(hour[:-3])][Label(answer)] += calls
        if timed:
            found.by_hour[int(hour[-2:])][Label(answer)] += calls
    columns = ("state", "desk", "label", "people_label", "age_group", "arousal", "language", "profile_corrected")
    for state, desk, label, people_label, age_group, arousal, language, corrected, calls in counts(*columns):
        found.by_desk[desk][ReviewState(state)] += calls
        if people_label:
            found.answers[Label(label), Label(people_label)] += calls
        found.profiles.update({age_group: calls, arousal: calls})
        found.languages[language] += calls
        found.corrected_profiles[bool(corrected)] += calls
    return found
