import contextlib
import sqlite3
import sys
import time
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pytest

from engine.library import DamagedCall, Library, LibraryError
from engine.library.catalogue import WORDS
from engine.schema.queries import Query, SortKey
from engine.schema.record import FINAL_LABELS, Answers, Review, ReviewState
from engine.schema.roles import caller_statements
from engine.schema.voices import AgeGroup, Arousal, Label
from tests.review_support import NOON, answer, only_sqlite, store

WOMAN, MAN, CHILD, UNCERTAIN = Label.FEMALE, Label.MALE, Label.CHILD, Label.UNCERTAIN


@pytest.mark.skipif(sys.platform == "win32", reason="the user's data folder has its own access list")
@only_sqlite
def test_only_its_owner_can_read_it(library):
    store(library, MAN)
    assert {path.stat().st_mode & 0o077 for path in (library.location.parent, *library.location.parent.iterdir())} == {
        0
    }


@only_sqlite
def test_other_files_are_refused_and_left_alone(library, tmp_path):
    (tmp_path / "letter").write_text("Dear supervisor\n" * 100)
    for path, statement in ((tmp_path / "other", "CREATE TABLE t (x)"), (library.location, "PRAGMA user_version = 99")):
        connection = sqlite3.connect(path)
        connection.execute(statement)
        connection.close()
    for path, cause in (
        (tmp_path / "letter", "not a database"),
        (tmp_path / "other", "not a Callerscope"),
        (library.location, "newer"),
    ):
        before = path.read_bytes()
        with pytest.raises(LibraryError, match=cause):
            Library(path)
        assert path.read_bytes() == before


def test_a_review_sits_beside_the_reading_and_is_audited(library):
    number = store(library, WOMAN, correction=MAN)
    assert answer(library, number, WOMAN) == Review(Answers(MAN))
    call = library.call(number)
    assert (call.label, call.review.operator.label, call.state) == (WOMAN, MAN, ReviewState.CONFIRMED)
    assert [(entry.action, entry.detail) for entry in library.audit(number)] == [
        ("confirmed", "supervisor: female; model: female"),
        ("corrected", "operator: male; model: female"),
    ]


def test_filters_and_order(library):
    first = store(library, WOMAN, line="Straße 100%", confidence=0.99)
    second = store(library, MAN, at=NOON + timedelta(2), line="beta", correction=CHILD, turns=9)
    third = store(library, UNCERTAIN, at=NOON - timedelta(2), line="Alpha", confidence=0.5)
    answer(library, first, WOMAN, note="Дым on the stairs")
    day = NOON.astimezone().date()
    for query, expected in {
        Query(): [second, first, third],
        Query("STRASSE дым"): [first],
        Query("%"): [first],
        Query("' OR 1 --"): [],
        Query(first_day=day, last_day=day): [first],
        Query(first_day=date.min, last_day=date.max, label=CHILD): [second],
        Query(below_confidence=0.7): [third],
        Query(least_confidence=0.98): [first],
        Query(state=ReviewState.UNREVIEWED): [third],
        Query(needs_a_look=True): [second, third],
        Query(sort=SortKey.NAME, descending=False): [third, second, first],
        Query(sort=SortKey.CONFIDENCE): [first, second, third],
        Query(sort=SortKey.LENGTH): [second, third, first],
        Query(sort=SortKey.ANSWER, descending=False): [first, second, third],
        Query(sort=SortKey.STATE): [second, first, third],
    }.items():
        assert (library.find(query).tolist(), library.count(query)) == (expected, len(expected)), query
    answer(library, third, UNCERTAIN)
    assert library.find(Query(needs_a_look=True)).tolist() == [second]
    statistics = library.statistics(Query())
    assert statistics.by_day[day] == {WOMAN: 1}
    assert statistics.states == {ReviewState.CONFIRMED: 2, ReviewState.CORRECTED: 1}
    assert statistics.answers == {(WOMAN, WOMAN): 1, (MAN, CHILD): 1, (UNCERTAIN, UNCERTAIN): 1}


def test_a_lone_voice_of_unknown_role_is_not_counted_as_a_caller(library):
    number = store(library, WOMAN, unclear=True)
    assert library.find(Query(label=WOMAN)).tolist() == library.find(Query(least_confidence=0.5)).tolist() == []
    assert list(library.statistics(Query()).by_day.values()) == [{UNCERTAIN: 1}]
    turns = library.call(number).reviewed.turns
    library.review(number, supervisor=Answers(roles=caller_statements(0, turns)))
    assert library.find(Query(label=WOMAN)).tolist() == [number]
    assert library.audit(number)[0].action == "roles stated"


def test_a_damaged_call_is_named_and_can_be_deleted(library):
    first, second = store(library, MAN), store(library, MAN)
    library.database.change("UPDATE records SET record = '{}' WHERE call = ?", first)
    library.database.change("UPDATE timelines SET packed = ? WHERE call = ?", b"torn", second)
    for read, number in ((library.call, first), (library.timeline, second)):
        with pytest.raises(DamagedCall, match=f"call {number} is damaged"):
            read(number)
    library.delete([first, second])
    assert library.count(Query()) == 0


@only_sqlite
def test_a_full_disk_saves_nothing_of_the_call_and_loses_nothing_else(library, woman):
    saved = store(library, MAN)
    library.database.value("PRAGMA max_page_count = 1")  # no smaller than it already is
    with pytest.raises(LibraryError, match="full"):
        store(library, WOMAN, audio=woman)
    assert library.find(Query()).tolist() == [saved]
    library.database.value("PRAGMA max_page_count = 1000000")
    assert library.call(store(library, WOMAN, audio=woman)).audio_kept


@pytest.mark.skipif(sys.platform == "win32", reason="it cannot change its zone")
def test_times_are_local_to_the_desk_even_as_the_clocks_change(library, monkeypatch):
    change = datetime(2024, 4, 6, 16, 30, tzinfo=UTC)  # 03:00 becomes 02:00
    numbers = [store(library, MAN, at=change + timedelta(minutes=minutes)) for minutes in (-1, 0, 60, 22 * 60)]
    try:
        with monkeypatch.context() as patch:
            patch.setenv("TZ", "ACST-9:30ACDT,M10.1.0,M4.1.0/3")
            time.tzset()
            statistics = library.statistics(Query())
            assert {hour: calls.total() for hour, calls in statistics.by_hour.items()} == {2: 2, 3: 1, 0: 1}
            assert {day.day: calls.total() for day, calls in statistics.by_day.items()} == {7: 3, 8: 1}
            for hours, found in (((2, 3), numbers[:2]), ((3, 1), numbers[2:]), ((5, 5), numbers)):
                start, end = (datetime.min.time().replace(hour) for hour in hours)
                assert library.find(Query(from_time=start, before_time=end, descending=False)).tolist() == found
    finally:
        time.tzset()


def test_a_list_follows_what_others_change(library):
    def listing(each):
        queries = (Query(label=CHILD), Query("stairs"), Query(desk="b"), *(Query(sort=key) for key in SortKey))
        return [each.find(query).tolist() for query in queries], each.desks(), each.statistics(Query())

    def undone():
        with contextlib.suppress(KeyError), library.database.writing():
            store(library, CHILD), listing(library)
            raise KeyError

    with Library(library.location) as other:
        for change in (
            lambda: store(other, MAN, line="c"),
            lambda: [store(other, WOMAN, line=line, turns=2) for line in "ab"],
            lambda: answer(other, 1, CHILD, note="on the stairs"),
            lambda: (undone(), store(other, MAN, line="b")),
            lambda: other.delete([2]),
        ):
            change()
            with Library(library.location) as fresh:
                assert listing(library) == listing(fresh)
    assert (library.desks(), library.find(Query(label=CHILD)).tolist()) == (["b", "c"], [1])


def test_any_name_or_note_can_be_stored_and_found(library):
    line = np.random.default_rng(0).bytes(3000).hex() + " a\0b"
    library.review(number := store(library, MAN, line=line), note="c\0d \ud800")
    for query in (Query("a\0b c\0d"), Query(desk=library.desks()[0]), Query(desk=line)):
        assert library.find(query).tolist() == [number]


def test_the_catalogue_has_a_place_for_every_word():
    assert {*FINAL_LABELS, *ReviewState, *AgeGroup, *Arousal} <= set(WORDS)
