"""What 0.1.0 stored opens whole. `tests/stored/write_0_1_0.py` says what is in the files."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from engine.exports.formats import export
from engine.library import DamagedCall, Library, LibraryError, migrations
from engine.library.originals import CallAudio
from engine.library.pending import pending_imports
from engine.schema.queries import Query, Retention
from engine.schema.voices import Label, Role
from tests.review_support import import_paths, only_sqlite, store
from tests.support import ROOT

STORED = ROOT / "tests" / "stored" / "0.1.0"
KILLED = """
import os, sys, pathlib
from engine.library import Library, migrations
convert = migrations._convert_version_1
migrations._convert_version_1 = lambda database: (convert(database), os._exit(9))
Library(pathlib.Path(sys.argv[1]))
"""


@pytest.fixture
def old(tmp_path):
    return shutil.copy(STORED / "library.sqlite", tmp_path / "old.sqlite")


def dump(path):
    with closing(sqlite3.connect(path)) as sql:
        return [*sql.iterdump(), sql.execute("PRAGMA user_version").fetchone()]


def holds(now, then):
    """Everything that was there is, though newer fields may be too."""
    if isinstance(then, dict):
        return all(holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def check_calls(library, tmp_path):
    export(library, "jsonl", [1, 2, 3, 4], tmp_path / "now.jsonl", overwrite=True)
    now, then = (
        [*map(json.loads, path.read_text().splitlines())] for path in (tmp_path / "now.jsonl", STORED / "calls.jsonl")
    )
    then[2]["voices"][0] |= {"role": "caller"}  # a lone voice, of which a supervisor had said what the caller is
    then[3] |= {"label": "uncertain", "reason": "roles_unclear", "voice": None}  # and one of which nobody had
    then[3] |= {"probabilities": None, "speech_seconds": 0, "mean_pitch_hz": None, "votes": {}}
    then[3]["review"]["voice"] = None
    assert holds(now, then)
    assert [voice.role for voice in library.call(2).reviewed.voices] == [Role.CALLER, Role.OPERATOR, Role.CALLER]
    assert library.timeline(1).turns() == library.call(1).analysis.result.turns
    with CallAudio(library, library.call(1)).open() as recording:
        assert (recording.seconds, recording.channels) == (pytest.approx(3.8), 2)
    assert library.find(Query("дым")).tolist() == [1]
    assert library.expiry(Retention(30)).calls == 2  # the live calls, and neither of those dated by their names


def test_a_library(old, tmp_path):
    with Library(old) as library:
        trail = [(entry.user, entry.action, entry.call_id) for entry in library.audit()]
        assert len(trail) == 10 and trail[-1] == ("supervisor", "corrected", 1)
        check_calls(library, tmp_path)
        (pending,) = pending_imports(library)
        options = pending.options.files
        assert (pending.paths, options.rate_hz, options.caller_channel) == ((Path("/recordings/march"),), 6000, 1)
        assert store(library, Label.MALE) == 6  # 5 was deleted
        assert library.database.value("PRAGMA auto_vacuum") == 1


def test_a_bundle(library, model, tmp_path):
    import_paths(library, model, STORED / "desk.callerscope")
    check_calls(library, tmp_path)


@only_sqlite
def test_a_migrated_library_has_the_tables_of_a_new_one(old, library):
    names = "SELECT type, name FROM sqlite_schema ORDER BY name"
    with Library(old) as migrated:
        assert migrated.database.rows(names) == library.database.rows(names)


def test_a_failed_or_killed_migration_leaves_the_old_library_whole(old, monkeypatch):
    before, convert = dump(old), migrations._convert_version_1

    def on_a_full_disk(database):
        convert(database)
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(LibraryError, match=r"No space left.*unchanged"):
        patch.setattr(migrations, "_convert_version_1", on_a_full_disk)
        Library(old)
    assert dump(old) == before
    assert subprocess.run([sys.executable, "-c", KILLED, old], cwd=ROOT).returncode == 9
    assert dump(old) == before
    with Library(old) as library:
        assert library.count(Query()) == 4


def test_a_damaged_call_does_not_keep_a_library_from_opening(old):
    with closing(sqlite3.connect(old)) as sql, sql:
        sql.execute("UPDATE timelines SET packed = x'00' WHERE call = 1")
        sql.execute("UPDATE details SET facts = '{' WHERE call = 2")
    with Library(old) as library:
        assert (library.call(1).label, library.call(1).review.note) == ("male", "Дым on the stairs")
        assert library.count(Query()) == 4 and library.timeline(3).frame_count
        with pytest.raises(DamagedCall):
            library.call(2)
