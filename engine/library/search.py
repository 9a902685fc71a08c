"""Finding and counting calls."""

import unicodedata
from collections import Counter, defaultdict
from datetime import date, datetime, time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.library.database import CASELESS, CONTAINS, JOINED, LOCAL_DAY, UNINDEXED, Connection
from engine.schema.queries import Query, SortKey, Statistics
from engine.schema.record import ReviewState
from engine.schema.voices import Label

_MOST_WORDS = 32
_IDS = JOINED.format("id")
_END_OF_DAY = time(23, 59, 59, 999_999)
_SORT_TEXT: dict[SortKey, list[str]] = {SortKey.READING: list(Label), SortKey.STATE: list(ReviewState)}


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
        ("label = ?", query.label),
        ("confidence >= ?", query.least_confidence),
        ("confidence < ?", query.below_confidence),
        ("state = ?", query.state),
        ("needs_a_look = ?", 1 if query.needs_a_look else None),
        *((CONTAINS.format("words"), word) for word in searchable(query.text).split()[:_MOST_WORDS]),
    ]
    used = [(condition, value) for condition, value in conditions if value is not None]
    return " AND ".join(condition for condition, _ in used) or "1 = 1", [value for _, value in used]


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
    return ids[::-1] if query.descending else ids


def count(sql: Connection, query: Query) -> int:
    where, values = _where(query)
    return int(sql.execute(f"SELECT count(*) FROM calls WHERE {where}", values).fetchone()[0])


def statistics(sql: Connection, query: Query) -> Statistics:
    where, values = _where(query)
    by_day: dict[date, dict[Label, int]] = defaultdict(Counter)
    states: Counter[ReviewState] = Counter()
    answers: Counter[tuple[Label, Label]] = Counter()
    for day, label, people_label, state, calls in sql.execute(
        f"SELECT {LOCAL_DAY.format('recorded_at')}, label, people_label, state, count(*) "
        f"FROM calls WHERE {where} GROUP BY 1, 2, 3, 4",
        values,
    ):
        by_day[date.fromisoformat(day)][Label(label)] += calls
        states[ReviewState(state)] += calls
        if people_label:
            answers[Label(label), Label(people_label)] += calls
    return Statistics(dict(by_day), states, answers)
