"""What each role may do, through the library and with plain SQL, against the real server."""

from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from engine.exports.formats import export
from engine.library import Library, NotAllowed, move_calls
from engine.library.pending import ImportOptions, pending_imports, request_import
from engine.schema.queries import Query, Retention
from engine.schema.record import Answers, CallStatus
from engine.schema.roles import swap_statements
from engine.schema.voices import Arousal, Label
from tests.review_support import answer, journal_for, made_up, on_disk, pcm, store

psycopg = pytest.importorskip("psycopg")

WOMAN, MAN, CHILD = Label.FEMALE, Label.MALE, Label.CHILD
OWN, OTHER = 1, 2


@pytest.fixture
def centre(postgres, database_url, man):
    """Two desks' calls, saved by a server. The operator sits at the first."""
    with (
        Library(postgres.user(database_url, "server")) as server,
        Library(postgres.user(database_url, "supervisor")) as supervisor,
        Library(postgres.user(database_url, "operator", ["4101"])) as operator,
    ):
        for desk in ("4101", "4102"):
            store(server, WOMAN, MAN, line=desk, audio=man[:800], says=f"Fire at {desk}", arousal=Arousal.RAISED)
        timeline = made_up(MAN)
        server.save_live([journal_for(timeline, line="4101").entry(timeline, 800, audio=pcm(man[:800]))])
        supervisor.review(OWN, note="checked")
        yield SimpleNamespace(server=server, supervisor=supervisor, operator=operator)


def login(library):
    return library.database.value("SELECT session_user")


def changes_nothing(postgres, owner_url, user_url, statements):
    """Each is refused, or finds no row."""
    with Library(owner_url) as owner:
        before = on_disk(owner)
        for statement in statements:
            try:  # noqa: SIM105
                postgres.run(statement, url=user_url)
            except psycopg.errors.InsufficientPrivilege:
                pass
            assert on_disk(owner) == before, statement


def test_an_operator_sees_and_exports_only_their_own_desk(centre, tmp_path):
    operator = centre.operator
    answer(centre.supervisor, OTHER, CHILD)
    assert (operator.find(Query()).tolist(), operator.find(Query("fire")).tolist()) == ([OWN], [OWN])
    assert (operator.desks(), operator.statistics(Query()).labels.total()) == (["4101"], 1)
    assert (operator.call(OTHER), operator.flac(OTHER)) == (None, None) and operator.flac(OWN)
    assert export(operator, "bundle", [OWN, OTHER], tmp_path / "out", False).what == "1 call"
    assert {entry.call_id for entry in operator.audit()} == {OWN}
    for table in ("records", "catalogue", "descriptions", "timelines", "audio", "transcripts", "audit_trail"):
        assert set(operator.database.column(f"SELECT call FROM {table}")) == {OWN}
    for table in ("running_calls", "running_timelines", "running_audio"):
        assert not operator.database.rows(f"SELECT * FROM {table}")


def test_an_operators_correction_is_in_the_trail_under_their_name(centre):
    centre.operator.review(OWN, operator=Answers(CHILD))
    assert centre.supervisor.find(Query(label=CHILD)).tolist() == [OWN]
    assert centre.supervisor.call(OWN).review.note == "checked"
    assert [(entry.user, entry.action) for entry in centre.supervisor.audit(OWN)] == [
        (login(centre.operator), "corrected"),
        (login(centre.supervisor), "note changed"),
    ]


def test_the_arousal_of_a_voice_that_an_operator_disowns_is_erased_by_the_next_server(centre):
    result = centre.operator.call(OWN).reviewed
    centre.operator.review(OWN, operator=Answers(roles=swap_statements(result.voices, result.turns)))
    centre.server.upkeep()
    call, timeline = centre.server.call(OWN), centre.server.timeline(OWN)
    assert call.standing_label is WOMAN
    assert not any(each.reading.arousal for each in (*call.analysis.result.voices, *timeline.readings))


def test_the_library_tells_an_operator_what_they_may_not_do(centre, tmp_path):
    operator = centre.operator
    centre.supervisor.set_retention(Retention(1))
    operator.upkeep()
    assert pending_imports(operator) == []
    for refused, words in (
        (lambda: operator.delete([OWN]), "may not delete"),
        (lambda: answer(operator, OWN, CHILD), "as a supervisor"),
        (lambda: operator.set_retention(Retention()), "only a supervisor"),
        (lambda: centre.server.set_retention(Retention()), "only a supervisor"),
        (lambda: request_import(operator, [tmp_path], ImportOptions()), "may not import"),
        (lambda: store(operator, MAN, line="4101"), "may not save this call of the desk “4101”"),
    ):
        with pytest.raises(NotAllowed, match=words):
            refused()
    assert centre.supervisor.count(Query()) == 2
    centre.server.upkeep()
    assert (operator.count(Query()), centre.supervisor.count(Query())) == (0, 0)
    assert {entry.detail for entry in centre.supervisor.audit(OWN)} == {""}


def test_the_database_itself_holds_an_operator_to_that(centre, postgres, database_url):
    tables = [
        name
        for (name,) in postgres.run(
            "SELECT tablename FROM pg_tables WHERE schemaname = 'callerscope'", url=database_url
        )
    ]
    changes_nothing(
        postgres,
        database_url,
        centre.operator.location,
        [
            *(f"DELETE FROM {table}" for table in tables if not table.startswith("live_")),
            "TRUNCATE calls CASCADE",
            "UPDATE audit_trail SET detail = ''",
            "UPDATE descriptions SET searchable = ''",
            "UPDATE catalogue SET facts = set_byte(facts, 6, 0)",
            "UPDATE audio SET flac = ''",
            "UPDATE timelines SET packed = ''",
            "UPDATE transcripts SET searchable = ''",
            "UPDATE records SET record = '{}'",
            "UPDATE records SET record = replace(record, 'checked', '')",
            "UPDATE records SET record = replace(record, 'v1', 'v2')",
            "UPDATE records SET first_stored_at = 0",
            "UPDATE calls SET desk = '4102'",
            f"UPDATE calls SET label = 'child' WHERE id = {OTHER}",
            "UPDATE library SET retention = '{\"call_days\": 1}'",
            "INSERT INTO desk_users VALUES (session_user, '4102', true)",
            "INSERT INTO tombstones VALUES ('x', NULL)",
            f"INSERT INTO audit_trail (at, login, action, call, detail) VALUES (0, '', 'listened', {OTHER}, '')",
            "ALTER TABLE audit_trail DISABLE TRIGGER ALL",
        ],
    )


def test_nor_can_supervisors_or_servers_alter_the_trail(centre, postgres, database_url):
    answer(centre.supervisor, OWN, CHILD)
    edits = ["DELETE FROM audit_trail", "UPDATE audit_trail SET login = 'x'", "UPDATE audit_trail SET detail = ''"]
    for user in (centre.supervisor, centre.server):
        changes_nothing(postgres, database_url, user.location, edits)


def test_the_trail_has_the_true_user_and_time_and_changes_made_with_other_programs(centre, postgres):
    url, role = centre.operator.location, centre.operator.database.role_name("operator")
    entry = f"INSERT INTO audit_trail (at, login, action, call, detail) VALUES (0, 'boss', 'listened', {OWN}, '')"
    postgres.run(f"SET ROLE {role}", entry, url=url)
    postgres.run(
        """UPDATE records SET record = jsonb_set(record::jsonb, '{review,operator,label}', '"child"')""", url=url
    )
    entries = centre.supervisor.audit(OWN)[:2]
    assert [(each.user, each.action) for each in entries] == [
        (login(centre.operator), action) for action in ("changed with another program", "listened")
    ]
    assert all(datetime.now(UTC) - each.at < timedelta(minutes=5) for each in entries)


def test_an_entry_made_during_a_call_gets_its_number(centre, postgres):
    entry = "INSERT INTO audit_trail (at, login, action, uid, detail) VALUES (0, '', 'kept', 'later', 'x')"
    postgres.run(entry, url=centre.operator.location)
    number = store(centre.server, MAN, line="4101", uid="later")
    assert [(each.user, each.action) for each in centre.supervisor.audit(number)] == [(login(centre.operator), "kept")]


def test_a_sound_card_desk_saves_its_own_calls(centre, postgres, database_url, man, tmp_path):
    now, timeline = datetime.now(UTC), made_up(MAN)
    with Library(postgres.user(database_url, "operator", ["Front"], sound_card=True)) as desk:
        desk.save_live([journal_for(timeline, now, "Front", "a").entry(timeline, 800, audio=pcm(man[:800]))])
        number = store(desk, MAN, at=now, line="Front", uid="a", audio=man[:800])
        answer(centre.supervisor, number, CHILD, note="heard it")
        assert store(desk, WOMAN, at=now, line="Front", uid="a", turns=9, correction=MAN) == number
        call = centre.supervisor.call(number)
        assert (call.label, call.seconds, call.status, call.audio_kept) == (WOMAN, 27, CallStatus.FINISHED, False)
        assert (call.review.operator.label, call.review.label, call.review.note) == (MAN, CHILD, "heard it")
        with Library(tmp_path / "held.sqlite") as held:
            refused = store(held, MAN, line="4102")
            store(held, MAN, line="Front", uid="old", audio=man[:800])
            with pytest.raises(NotAllowed, match="4102"):
                move_calls(held, desk)
            assert (held.find(Query()).tolist(), desk.count(Query())) == ([refused], 2)
        with pytest.raises(NotAllowed, match="may not erase kept audio"):
            store(desk, MAN, line="Front", uid="old")
        old = "WHERE call <> " + str(number)
        changes_nothing(postgres, database_url, desk.location, ["DELETE FROM calls", f"DELETE FROM audio {old}"])
