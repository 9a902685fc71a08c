"""What is particular to a library in PostgreSQL: setting up, restarts, passwords and its commands."""

import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.cli import main
from app.commands import doctor_command
from app.settings import Settings, settings_path
from engine.errors import InputError
from engine.library import JournalLost, Library, LibraryAway, LibraryError, NotAllowed, migrations, move_calls
from engine.library.originals import CallAudio
from engine.library.pending import ImportOptions, pending_imports, request_import
from engine.schema.location import DatabaseUrl, parse_location
from engine.schema.queries import Query, Retention
from engine.schema.record import CallStatus
from engine.schema.voices import Label
from tests.postgres import WITH_PASSWORD
from tests.review_support import (
    answer,
    bundle_of,
    import_paths,
    journal_for,
    made_up,
    on_disk,
    save,
    store,
    wait_for,
)
from tests.support import ROOT

WOMAN, MAN, CHILD = Label.FEMALE, Label.MALE, Label.CHILD
SECRET = "hunter2"


@pytest.fixture
def shared(database_url):
    with Library(database_url) as library:
        yield library


@pytest.fixture
def local(tmp_path):
    with Library(tmp_path / "local.sqlite") as library:
        yield library


# Setting up


def test_several_programs_may_set_it_up_at_once(database_url):
    def first_use(_):
        with Library(database_url) as library:
            return store(library, MAN)

    with ThreadPoolExecutor(4) as programs:
        assert sorted(programs.map(first_use, range(4))) == [1, 2, 3, 4]


def test_other_databases_newer_libraries_and_strangers_are_refused(postgres, database_url):
    stranger = DatabaseUrl(database_url.text.replace("owner@", "stranger@"))
    postgres.run("DROP ROLE IF EXISTS stranger", "CREATE ROLE stranger LOGIN")
    with pytest.raises(NotAllowed, match="its owner must first run `callerscope roles`"):
        Library(stranger)
    postgres.run("CREATE TABLE public.incidents (id INTEGER)", url=database_url)
    with pytest.raises(LibraryError, match="not a Callerscope library"):
        Library(database_url)
    postgres.run("DROP TABLE public.incidents", url=database_url)
    Library(database_url).close()
    with pytest.raises(NotAllowed, match="stranger has no role"):
        Library(stranger)
    postgres.run("UPDATE schema_version SET version = 99", url=database_url)
    with pytest.raises(LibraryError, match="newer"):
        Library(database_url)
    with pytest.raises(LibraryError, match="does not exist") as refusal:
        Library(postgres.url("misspelt"))
    assert not isinstance(refusal.value, LibraryAway)


def test_a_later_migration_is_the_owners_and_keeps_the_roles(postgres, database_url, monkeypatch):
    server = postgres.user(database_url, "server")
    monkeypatch.setattr(migrations, "_STEPS", (*migrations._STEPS, "ALTER TABLE calls ADD COLUMN later {bytes}"))
    for module in ("migrations", "library"):
        monkeypatch.setattr(f"engine.library.{module}.SCHEMA_VERSION", len(migrations._STEPS))
    with pytest.raises(NotAllowed, match="not set up for this version"):
        Library(server)
    Library(database_url).close()
    with Library(server) as library:
        assert library.call(store(library, MAN)).label is MAN


def test_a_file_needs_no_driver_and_a_url_says_how_to_get_it(tmp_path):
    script = """
import sys
from app.cli import main
assert main(["retention", "--calls", "9", "--library", sys.argv[1]]) == 0 and "psycopg" not in sys.modules
sys.modules["psycopg"] = None
sys.exit(main(["retention", "--library", "postgresql:///centre"]))
"""
    done = subprocess.run([sys.executable, "-c", script, tmp_path / "a"], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 1 and done.stderr.startswith("callerscope: a shared library needs the `centre` extra")


# When the database is away


def test_it_is_away_while_stopped_and_back_after_a_crash(postgres, shared):
    first = store(shared, MAN)
    with postgres.stopped(crash=True):
        for use in (lambda: store(shared, MAN), lambda: shared.find(Query()), lambda: Library(shared.location)):
            with pytest.raises(LibraryAway):
                use()
    assert shared.find(Query(descending=False)).tolist() == [first]
    timeline = made_up(MAN, turns=1)
    journal = journal_for(timeline)
    shared.save_live([journal.entry(timeline, 24_000)])
    with pytest.raises(LibraryAway), shared.database.writing():
        store(shared, WOMAN)
        with postgres.stopped():
            pass
        store(shared, WOMAN)
    with Library(shared.location) as quicker:
        assert quicker.count(Query()) == 1, "none of that transaction is there, and the running call may go on"
        shared.save_live([journal.entry(made_up(MAN, turns=2), 48_000)])
        shared.close()
        wait_for(lambda: quicker.recover() or quicker.count(Query()) == 2)
        (cut_short,) = set(quicker.find(Query()).tolist()) - {first}
        assert quicker.timeline(cut_short).readings == made_up(MAN, turns=2).readings


def test_a_writer_that_was_cut_off_neither_loses_nor_doubles_its_call(postgres, shared):
    journal = journal_for(made_up(MAN))
    shared.save_live([journal.entry(made_up(MAN, turns=1), 24_000)])
    postgres.run(f"SELECT pg_terminate_backend({shared.database.value('SELECT pg_backend_pid()')})")
    with Library(shared.location) as other:
        wait_for(lambda: other.recover() or other.call(1))
        answer(other, 1, CHILD)
        with pytest.raises(JournalLost):
            shared.save_live([journal.entry(made_up(MAN, turns=2), 48_000)])
        store(shared, MAN, uid=journal.uid)
        call = other.call(1)
        assert (other.count(Query()), call.status, call.seconds, call.review.label) == (
            1,
            CallStatus.FINISHED,
            12,
            CHILD,
        )


def test_a_server_that_never_answers_is_given_up(postgres):
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(LibraryAway, match="timeout"):
        Library(DatabaseUrl(f"postgresql://127.0.0.1:{silent.getsockname()[1]}/centre?connect_timeout=2"))


# Calls from elsewhere


def test_a_slow_statement_is_waited_for_but_a_frozen_server_is_not(postgres, database_url, monkeypatch):
    monkeypatch.setattr("engine.library.postgres._PATIENCE_SECONDS", 0.05)
    with Library(DatabaseUrl(f"{database_url.text}?connect_timeout=2")) as library:
        assert library.database.value("SELECT 1 FROM pg_sleep(0.3)") == 1
        with pytest.raises(LibraryAway, match="does not answer"), library.database.writing(), postgres.frozen():
            library.count(Query())
        assert library.count(Query()) == 0


def test_a_bundle_and_a_move_bring_a_desks_calls_once(shared, local, model, man, tmp_path):
    for uid in "abc":
        store(local, MAN, uid=uid, audio=man[:800], says="Quayside", correction=CHILD)
    import_paths(shared, model, bundle_of(local, tmp_path / "desk.callerscope"))
    shared.delete([1])
    answer(shared, 2, WOMAN)
    store(local, MAN, uid="b", turns=9)  # rejoined, and no longer kept
    store(local, WOMAN, uid="d", audio=man[:800], says="Harbour")
    assert (move_calls(local, shared), move_calls(local, shared)) == (4, 0)
    calls = [shared.call(number) for number in shared.find(Query(descending=False))]
    assert [(call.uid, call.seconds, call.review.label, call.audio_kept, call.has_words) for call in calls] == [
        ("b", 27, WOMAN, False, False),
        ("c", 12, CHILD, True, True),
        ("d", 12, None, True, True),
    ]
    assert b"Harbour" not in on_disk(local)


def test_another_machines_files_are_not_taken_for_this_ones(shared, model, man, tmp_path, monkeypatch):
    import_paths(shared, model, path := save(tmp_path / "a.wav", man[:4000]))
    request_import(shared, [tmp_path], ImportOptions())
    monkeypatch.setattr(socket, "gethostname", lambda: "another-desk")
    save(path, man[4000:9000])
    assert pending_imports(shared) == []
    with pytest.raises(InputError, match="on another machine"):
        CallAudio(shared, shared.call(1))


def test_a_desks_wrong_clock_expires_nothing(shared, monkeypatch):
    store(shared, MAN, at=datetime.now(UTC))
    shared.set_retention(Retention(30))
    monkeypatch.setattr("time.time", lambda: 2**32)
    shared.upkeep()
    assert shared.count(Query()) == 1


# Passwords


@given(
    st.text(":/@?&=%#x ", max_size=4),
    st.sampled_from(["://u:{}@h/d", "://h/d?password={}", "://h:1?a=b&sslpassword={}"]),
)
def test_a_url_never_shows_its_password(odd, form):
    try:
        url = parse_location("postgresql" + form.format(f"{SECRET}{odd}{SECRET}"))
    except InputError as refusal:
        assert SECRET not in str(refusal)
    else:
        assert url.has_password and SECRET not in f"{url} {url!r}"


def test_what_is_a_url():
    plain = "postgresql://anna@db.example:5433/centre?sslmode=verify-full&passfile=/etc/a"
    assert (str(parse_location(plain)), parse_location(plain).has_password) == (plain, False)
    assert parse_location("C://calls.sqlite") == Path("C://calls.sqlite")
    pasted = ("host=h password=p", "service=centre", "jdbc:postgresql://h/d", " postgresql://h/d", "'postgres://h/d'")
    for misspelt in ("postgress://h/d", "postgresql+psycopg://h/d", "postgresql:/h/d", *pasted):
        with pytest.raises(InputError, match="looks like"):
            parse_location(misspelt)


def test_settings_hold_no_password():
    Settings(library_url=DatabaseUrl(f"postgresql://anna:{SECRET}@db/centre")).save()
    assert Settings.load().library == DatabaseUrl("postgresql://anna@db/centre")
    settings_path().write_text(settings_path().read_text().replace("anna", f"anna:{SECRET}"))
    with pytest.raises(InputError, match="pgpass") as refusal:
        Settings.load()
    assert SECRET not in str(refusal.value)


def test_a_password_serves_from_anywhere_and_is_never_printed(
    postgres, database_url, private_home, monkeypatch, capsys
):
    for check in ("_display", "_sound", "_model", "_self_test"):
        monkeypatch.setattr(doctor_command, check, lambda _: ())
    url = postgres.user(database_url, "operator", ["4101"], name=WITH_PASSWORD).text
    postgres.run(f"ALTER ROLE {WITH_PASSWORD} PASSWORD '{SECRET}'")
    for given_url, status, words in (
        (url, 1, "no password supplied"),
        (url.replace("@", f":{SECRET}x@"), 1, "password authentication failed"),
        (url.replace("@", f":{SECRET}%zz@"), 1, "does not understand the URL"),
        (url.replace("@", f":{SECRET}@"), 0, "this user's desks: 4101"),
        (f"{url}?password={SECRET}", 0, f"as {WITH_PASSWORD}"),
    ):
        assert main(["doctor", "--library", given_url]) == status
        printed = "".join(capsys.readouterr())
        assert words in printed and SECRET not in printed and "cannot reach" not in printed
    (private_home / ".pgpass").write_text(f"*:*:*:{WITH_PASSWORD}:{SECRET}\n")
    (private_home / ".pgpass").chmod(0o600)
    Settings(library_url=DatabaseUrl(url)).save()
    assert main(["retention"]) == 0


# The roles command


def test_one_command_makes_and_changes_the_roles(postgres, database_url, capsys):
    name = database_url.text.rpartition("/")[2]
    anna, ben = f'{name}_Anna "A?%s"', f"{name}_ben"

    def roles(*words, url=database_url):
        return main(["roles", "--library", url.text, *words]), "".join(capsys.readouterr())

    status, printed = roles("--operator", f"{anna}=4101,4102", "--supervisor", ben)
    assert status == 0 and printed.startswith(
        f"{anna}: operator at 4101, 4102\n{ben}: supervisor\nNew, with no password"
    )
    assert "only the library's owner" in roles("--server", "x", url=postgres.url(name, ben))[1]
    assert "cannot be held to a desk" in roles("--remove", anna, "--operator", "owner=4101")[1]
    assert roles("--remove", anna, "--operator", f"{ben}=Front", "--sound-card") == (
        0,
        f"{ben}: operator at Front, from a sound card\n",
    )
    with Library(postgres.url(name, ben)) as demoted:
        assert not demoted.rights.manage


@pytest.mark.parametrize(
    "words", ["import", "analyze --library", "listen --libary", "export out.csv --format", "--desk"]
)
def test_a_url_in_the_wrong_place_is_not_repeated(words, capsys):
    with pytest.raises(SystemExit):
        main([*words.split(), "postgresql://anna:hunter2@db.example/callerscope"])
    said = capsys.readouterr().err
    assert "after --library" in said and "hunter2" not in said
