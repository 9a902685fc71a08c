"""Finding and counting calls."""

import math
import re
import unicodedata
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from operator import eq, ge, le, lt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.library.catalogue import (
    DAY_SECONDS,
    WORDS,
    Catalogue,
    Ids,
    desk_code,
    distinct,
    language_code,
    language_of,
    local_seconds,
    numbers,
)
from engine.library.database import Database
from engine.schema.codec import legible
from engine.schema.queries import Query
from engine.schema.record import FINAL_LABELS, ReviewState
from engine.schema.statistics import Statistics
from engine.schema.voices import Label

_MOST_WORDS = 32
_END_OF_DAY = time(23, 59, 59, 999_999)
# By a word's place in `WORDS`. A damaged one must not spoil the totals.
_LABELS = [Label(word) if word in FINAL_LABELS else Label.UNCERTAIN for word in WORDS]
_STATES = [ReviewState(word) if word in list(ReviewState) else ReviewState.UNREVIEWED for word in WORDS]
_CALL_NUMBER = re.compile(r"(#|call )? *([0-9]{1,15})")


def call_number(text: str) -> int | None:
    """The call that a search for `12`, `#12` or `call 12` names."""
    named = _CALL_NUMBER.fullmatch(searchable(text).strip())
    return int(named[2]) if named else None


def searchable(text: str) -> str:
    return unicodedata.normalize("NFKC", legible(text)).casefold()


def _timestamp(day: date | None, at: time) -> float | None:
    # Windows cannot place local times before 1970.
    return datetime.combine(min(max(day, date(1970, 1, 3)), date(2999, 1, 1)), at).timestamp() if day else None


def matching(catalogue: Catalogue, query: Query) -> NDArray[np.bool_]:
    """For each call in the catalogue, whether the query finds it."""
    facts, found = catalogue.facts, np.ones(len(catalogue.ids), bool)
    for name, holds, value in (
        ("recorded_at", ge, _timestamp(query.first_day, time())),
        ("recorded_at", le, _timestamp(query.last_day, _END_OF_DAY)),
        ("answer", eq, query.label and WORDS.index(query.label)),
        ("confidence", ge, query.least_confidence),
        ("confidence", lt, query.below_confidence),
        ("confidence", ge, None if query.below_confidence is None else 0),  # a call may have none
        ("state", eq, query.state and WORDS.index(query.state)),
        ("needs_a_look", eq, query.needs_a_look or None),
        ("desk", eq, None if query.desk is None else desk_code(query.desk)),
        ("seconds", ge, query.least_seconds),
        ("seconds", lt, query.below_seconds),
        ("age_group", eq, query.age_group and WORDS.index(query.age_group)),
        ("arousal", eq, query.arousal and WORDS.index(query.arousal)),
        ("language", eq, query.language and language_code(query.language)),
    ):
        if value is not None:
            found &= holds(facts[name], value)
    if query.from_time and query.before_time:
        start, end = (3600 * at.hour + 60 * at.minute + at.second for at in (query.from_time, query.before_time))
        since_start = (local_seconds(facts["recorded_at"]) - start) % DAY_SECONDS
        found &= facts["timed"] & (since_start < ((end - start) % DAY_SECONDS or DAY_SECONDS))
    if query.ids is not None:
        found &= _among(catalogue, np.array([each for each in query.ids if 0 < each < 2**63], np.int64))
    if words := searchable(query.text).split()[:_MOST_WORDS]:
        number = call_number(query.text) or 0
        only_that = number and words[0].startswith("#")
        with_words = numbers("") if only_that else _with_words(catalogue.database, words)
        found &= _among(catalogue, np.append(with_words, number))
    return found


def _among(catalogue: Catalogue, ids: Ids) -> NDArray[np.bool_]:
    found = np.zeros(len(catalogue.ids), bool)
    found[catalogue.places(ids)] = True
    return found


def _with_words(database: Database, words: list[str]) -> Ids:
    """Each word may be in the call's description, or in its transcript."""
    listed, contains = database.dialect["listed"].format("call"), database.dialect["contains"].format
    here, described = contains("searchable"), contains("(SELECT searchable FROM descriptions WHERE call = spoken.call)")
    any_here, all_here = (joint.join([here] * len(words)) for joint in (" OR ", " AND "))
    all_anywhere = " AND ".join([f"({here} OR {described})"] * len(words))
    in_description = database.value(f"SELECT {listed} FROM descriptions WHERE {all_here}", *words)
    spoken = f"SELECT {listed} FROM transcripts AS spoken WHERE ({any_here}) AND {all_anywhere}"
    with_transcript = database.value(spoken, *words, *(word for word in words for _ in range(2)))
    return np.append(numbers(in_description), numbers(with_transcript))


def find(catalogue: Catalogue, query: Query) -> Ids:
    order = catalogue.order(query.sort)
    ids = catalogue.ids[order[matching(catalogue, query)[order]]]
    ids = ids[::-1] if query.descending else ids
    number = call_number(query.text)
    return ids[np.argsort(ids != number, kind="stable")] if number else ids


def _counts(*columns: NDArray[Any]) -> Iterator[tuple[int, ...]]:
    """Each combination of values that occurs, and last, how often."""
    values = [np.arange(len(WORDS)) if column.itemsize == 1 else distinct(column) for column in columns]
    places = [c if c.itemsize == 1 else np.searchsorted(known, c) for known, c in zip(values, columns, strict=True)]
    shape = [max(1, len(each)) for each in values]
    counts = np.bincount(np.ravel_multi_index(places, shape, "clip"), minlength=math.prod(shape)).reshape(shape)
    used = np.nonzero(counts)
    combinations = (known[place].tolist() for known, place in zip(values, used, strict=True))
    return zip(*combinations, counts[used].tolist(), strict=True)


def statistics(catalogue: Catalogue, query: Query) -> Statistics:
    facts, found = catalogue.facts.compress(matching(catalogue, query)), Statistics()
    days, seconds = np.divmod(local_seconds(facts["recorded_at"]), DAY_SECONDS)
    for day, answer, calls in _counts(days, facts["answer"]):
        found.by_day[date(1970, 1, 1) + timedelta(day)][_LABELS[answer]] += calls
    for hour, answer, calls in _counts(seconds[facts["timed"]] // 3600, facts["answer"][facts["timed"]]):
        found.by_hour[hour][_LABELS[answer]] += calls
    for desk, state, calls in _counts(facts["desk"], facts["state"]):
        found.by_desk[catalogue.desks[desk]][_STATES[state]] += calls
    for label, people_label, calls in _counts(facts["label"], facts["people_label"]):
        if people_label:
            found.answers[_LABELS[label], _LABELS[people_label]] += calls
    for name in ("age_group", "arousal"):
        found.profiles.update({WORDS[word] or None: calls for word, calls in _counts(facts[name])})
    found.languages.update({language_of(code): calls for code, calls in _counts(facts["language"])})
    found.corrected_profiles.update(
        {bool(corrected): calls for corrected, calls in _counts(facts["profile_corrected"])}
    )
    return found
