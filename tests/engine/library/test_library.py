import sqlite3
import sys
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pytest

from engine.library import Library, LibraryError
from engine.library.originals import CallAudio
from engine.schema.records import Query, Review, ReviewState, SortKey, reviewed_result
from engine.schema.voices import Label, Role
from tests.review_support import NOON, made_up, store

WOMAN, MAN, CHILD, UNCERTAIN = Label.FEMALE, Label.MALE, Label.CHILD, Label.UNCERTAIN


def on_disk(library):
    return b"".join(path.read_bytes() for path in library.path.parent.iterdir())


def test_a_live_call_comes_back_as_the_operator_saw_it(library):
    seen = made_up(WOMAN, MAN, channels=2)
    number = library.store_live_call(seen, NOON, "Desk 2", "v1", correction=CHILD)
    with Library(library.path) as other:
        call, timeline = other.call(number), other.timeline(number)
        assert other.voices(number) == seen.voices
    assert (call.name, call.recorded_at, call.label, call.model_version) == ("Desk 2", NOON, MAN, "v1")
    assert (call.review.operator_label, call.state, call.audio_kept) == (CHILD, ReviewState.CORRECTED, False)
    assert (timeline.readings, timeline.result()) == (seen.readings, seen.result())
    np.testing.assert_allclose(timeline.pitch_hz, seen.pitch_hz, rtol=1e-3)


def test_audio_is_kept_only_when_asked(library, woman):
    number = store(library, WOMAN)
    assert library.flac(number) is None
    library.keep_audio(number, woman * 8)
    with CallAudio(library, library.call(number)).open() as recording:
        np.testing.assert_allclose(np.concatenate(list(recording.blocks()))[:, 0], (woman * 8).clip(-1, 1), atol=1e-4)


def test_a_rejoined_call_stays_one_call_and_keeps_its_review(library):
    number = store(library, UNCERTAIN)
    library.review(number, note="rang back")
    assert library.store_live_call(made_up(MAN, turns=9), NOON, "Desk", "v1", replacing=number) == number
    call = library.call(number)
    assert (library.count(Query()), call.label, call.seconds, call.review.note) == (1, MAN, 27, "rang back")


@pytest.mark.skipif(sys.platform == "win32", reason="the user's data folder has its own access list")
def test_only_its_owner_can_read_it(library):
    store(library, MAN)
    assert {path.stat().st_mode & 0o077 for path in (library.path.parent, *library.path.parent.iterdir())} == {0}


def test_other_files_are_refused_and_left_alone(library, tmp_path):
    (tmp_path / "letter").write_text("Dear supervisor\n" * 100)
    for path, statement in ((tmp_path / "other", "CREATE TABLE t (x)"), (library.path, "PRAGMA user_version = 99")):
        connection = sqlite3.connect(path)
        connection.execute(statement)
        connection.close()
    for path, cause in (
        (tmp_path / "letter", "not a database"),
        (tmp_path / "other", "not a Callerscope"),
        (library.path, "newer"),
    ):
        before = path.read_bytes()
        with pytest.raises(LibraryError, match=cause):
            Library(path)
        assert path.read_bytes() == before


def test_a_review_sits_beside_the_reading_and_is_audited(library):
    number = store(library, WOMAN, correction=MAN)
    assert library.review(number, supervisor_label=WOMAN) == Review(operator_label=MAN)
    call = library.call(number)
    assert (call.label, call.review.operator_label, call.state) == (WOMAN, MAN, ReviewState.CONFIRMED)
    assert [(entry.action, entry.detail) for entry in library.audit(number)] == [
        ("confirmed", "supervisor: female; model: female"),
        ("corrected", "operator: male; model: female"),
    ]


@pytest.mark.parametrize(("channels", "roles"), [(1, "caller operator caller"), (3, "caller operator operator")])
def test_swapping_roles(channels, roles):
    result = reviewed_result(made_up(WOMAN, MAN, CHILD, channels=channels).result(), Review(roles_swapped=True))
    assert [voice.role for voice in result.voices] == list(map(Role, roles.split()))
    assert result.reading.label is WOMAN


def test_filters_and_order(library):
    first = store(library, WOMAN, line="Straße 100%", confidence=0.99)
    second = store(library, MAN, at=NOON + timedelta(2), line="beta", correction=CHILD, turns=9)
    third = store(library, UNCERTAIN, at=NOON - timedelta(2), line="Alpha", confidence=0.5)
    library.review(first, supervisor_label=WOMAN, note="Дым on the stairs")
    day = NOON.astimezone().date()
    for query, expected in {
        Query(): [second, first, third],
        Query("STRASSE дым"): [first],
        Query("%"): [first],
        Query("' OR 1 --"): [],
        Query(first_day=day, last_day=day): [first],
        Query(first_day=date.min, last_day=date.max, label=MAN): [second],
        Query(below_confidence=0.7): [third],
        Query(least_confidence=0.98): [first],
        Query(state=ReviewState.UNREVIEWED): [third],
        Query(needs_a_look=True): [second, third],
        Query(sort=SortKey.NAME, descending=False): [third, second, first],
        Query(sort=SortKey.CONFIDENCE): [first, second, third],
        Query(sort=SortKey.LENGTH): [second, third, first],
        Query(sort=SortKey.READING, descending=False): [first, second, third],
        Query(sort=SortKey.STATE): [second, first, third],
    }.items():
        assert (library.find(query).tolist(), library.count(query)) == (expected, len(expected)), query
    library.review(third, supervisor_label=UNCERTAIN)
    assert library.find(Query(needs_a_look=True)).tolist() == [second]
    statistics = library.statistics(Query())
    assert statistics.by_day[day] == {WOMAN: 1}
    assert statistics.states == {ReviewState.CONFIRMED: 2, ReviewState.CORRECTED: 1}
    assert statistics.answers == {(WOMAN, WOMAN): 1, (MAN, CHILD): 1, (UNCERTAIN, UNCERTAIN): 1}


def test_deleting_leaves_nothing_on_the_disk(library, woman):
    kept, number = store(library, MAN), store(library, WOMAN, line="Quayside", audio=woman)
    library.review(number, note="first draft about Ingrid")
    library.review(number, note="Ingrid again", supervisor_label=CHILD)
    library.record("exported", number, "page: Quayside.html")
    traces = [
        b"Quayside",
        b"quayside",
        b"Ingrid",
        b"ingrid",
        library.flac(number)[5000:5040],
        library.call(number).uid.encode(),
    ]
    with Library(library.path) as watcher:
        assert all(trace in on_disk(library) for trace in traces)
        library.delete([number])
        assert not [trace for trace in traces if trace in on_disk(library)]
        assert watcher.find(Query()).tolist() == [kept]
    assert library.audit(number)[0].action == "deleted"
    assert store(library, MAN) > number


def test_retention_is_opt_in(library, woman):
    now = datetime.now(UTC)
    new, middle, _ = (store(library, MAN, at=now - timedelta(days), audio=woman[:800]) for days in (1, 40, 400))
    library.apply_retention(None, None)
    assert [library.call(number).audio_kept for number in library.find(Query())] == [True] * 3
    library.apply_retention(365, 30)
    assert {number: library.call(number).audio_kept for number in library.find(Query())} == {new: True, middle: False}
    assert all("retention" in entry.action for entry in library.audit())


def test_a_full_disk_saves_nothing_of_the_call_and_loses_nothing_else(library, woman):
    saved = store(library, MAN)
    with library.database.reading() as sql:
        sql.execute("PRAGMA max_page_count = 1")  # no smaller than it already is
    with pytest.raises(LibraryError, match="full"):
        store(library, WOMAN, audio=woman)
    assert library.find(Query()).tolist() == [saved]
    with library.database.reading() as sql:
        sql.execute("PRAGMA max_page_count = 1000000")
    assert library.call(store(library, WOMAN, audio=woman)).audio_kept
