import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import numpy as np

from engine.library import Library, default_library_path
from engine.library.outcomes import ImportStatus
from engine.library.pending import ImportOptions, pending_imports, request_import
from engine.schema.queries import Expiry, InheritedRetention, Query, Retention
from engine.schema.voices import Label
from tests.review_support import answer, bundle_of, import_paths, on_disk, only_sqlite, save, statuses, store, wait_for

MAN = Label.MALE
READER = """
import sqlite3, sys
reader = sqlite3.connect(sys.argv[1], isolation_level=None)
reader.execute("BEGIN")
print(reader.execute("SELECT count(*) FROM calls").fetchone(), flush=True)
sys.stdin.readline()
reader.execute("COMMIT")
sys.stdin.read()
"""


def days_ago(days):
    return datetime.now(UTC) - timedelta(days)


def test_deleting_leaves_nothing_on_the_disk(library, woman):
    kept, number = store(library, MAN), store(library, Label.FEMALE, line="Quayside", audio=woman)
    library.review(number, note="first draft about Ingrid")
    answer(library, number, Label.CHILD, note="Ingrid again")
    library.add_to_audit("exported", number, "page: Quayside.html")
    traces = [b"Quayside", b"quayside", b"Ingrid", b"ingrid", library.flac(number)[5000:5040]]
    traces.append(library.call(number).uid.encode())
    with Library(library.location) as watcher:
        before = on_disk(library)
        assert all(trace in before for trace in traces)
        library.delete([number])
        after = on_disk(library)
        assert not [trace for trace in traces if trace in after]
        assert watcher.find(Query()).tolist() == [kept]
    assert library.audit(number)[0].action == "deleted"
    assert store(library, MAN) > number


@only_sqlite
def test_nor_does_deleting_while_another_process_reads(library):
    number = store(library, MAN, line="Quayside")
    command = [sys.executable, "-c", READER, library.location]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as reader:
        reader.stdout.readline()
        library.delete([number])
        assert b"Quayside" in on_disk(library) and store(library, MAN)  # the reader holds it there, but no one up
        reader.stdin.write(b"\n")
        wait_for(lambda: b"Quayside" not in on_disk(library))


@only_sqlite
def test_the_file_shrinks(library):
    noise = np.random.default_rng(0).uniform(-1, 1, 1_000_000)
    number = store(library, MAN, audio=noise)
    assert len(on_disk(library)) > 2_000_000
    library.delete([number])
    assert len(on_disk(library)) < 200_000


def test_an_interrupted_import_forgets_a_deleted_calls_file(library, model, man, tmp_path):
    done, waiting = save(tmp_path / "from-5550123.wav", man[:4000]), tmp_path / "next.wav"
    request_import(library, [done, waiting], ImportOptions())
    import_paths(library, model, done)
    library.delete([1])
    assert [pending.paths for pending in pending_imports(library)] == [(waiting,)]
    assert b"5550123" not in on_disk(library)


def test_a_deleted_call_does_not_come_back_with_the_nightly_import(library, model, man, tmp_path):
    path = save(tmp_path / "in" / "a.wav", man[:8000])
    import_paths(library, model, path)
    library.delete([1])
    copy = save(tmp_path / "copy.wav", man[:8000])
    assert statuses(import_paths(library, model, path.parent, copy, again=True)) == [ImportStatus.DELETED] * 2
    assert statuses(import_paths(library, model, save(path, man[:12_000]))) == [ImportStatus.DELETED]  # it has grown
    assert statuses(import_paths(library, model, copy, restore_deleted=True)) == [ImportStatus.ADDED]
    assert statuses(import_paths(library, model, save(path, man[4000:12_000]))) == [ImportStatus.ADDED]


def test_nothing_deleted_or_expired_comes_back_with_a_bundle(library, model, man, tmp_path):
    for days in (1, 40, 400):
        store(library, MAN, at=days_ago(days), audio=man[:800])
    bundle = bundle_of(library, tmp_path / "desk.callerscope")
    library.delete([3])
    library.set_retention(Retention(365, 30))
    library.upkeep()
    library.set_retention(Retention())
    assert statuses(import_paths(library, model, bundle)) == [ImportStatus.KNOWN] * 2 + [ImportStatus.DELETED]
    assert [library.call(number).audio_kept for number in library.find(Query())] == [True, False]
    with Library(tmp_path / "strict.sqlite") as strict:
        strict.set_retention(Retention(365, 30))
        import_paths(strict, model, bundle)
        assert [strict.call(number).audio_kept for number in strict.find(Query())] == [True, False]


def test_retention_is_opt_in_and_says_what_it_would_delete(library, woman):
    new, middle, _ = (store(library, MAN, at=days_ago(days), audio=woman[:800]) for days in (1, 40, 400))
    library.upkeep()
    assert library.expiry(Retention(365, 30)) == Expiry(calls=1, audio=1)
    assert [library.call(number).audio_kept for number in library.find(Query())] == [True] * 3
    library.set_retention(Retention(365, 30))
    with Library(library.location) as anyone:
        anyone.upkeep()
    assert {number: library.call(number).audio_kept for number in library.find(Query())} == {new: True, middle: False}
    assert all("retention" in entry.action for entry in library.audit())


def test_retention_never_runs_from_a_guessed_date(library, model, man, tmp_path):
    named, copied = save(tmp_path / "incident-20110412.wav", man[:4000]), save(tmp_path / "b.wav", man[:6000])
    os.utime(copied, (1e9, 1e9))
    import_paths(library, model, named, copied)
    library.set_retention(Retention(1))
    library.upkeep()
    assert sorted(library.call(number).recorded_at.year for number in library.find(Query())) == [2001, 2011]


def test_a_users_old_limits_go_to_their_own_library_only(library):
    inherited = InheritedRetention(None, Retention(30))
    with Library(default_library_path()) as own:
        for each in (own, library):
            store(each, MAN)
            each.upkeep(inherited)
        assert (own.count(Query()), own.retention()) == (0, Retention(30))
        assert (library.count(Query()), library.retention()) == (1, Retention())
        own.set_retention(Retention())
        assert own.retention(inherited) == Retention()
