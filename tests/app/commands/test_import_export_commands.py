import json
import subprocess
import time

import psutil

from app.cli import main
from engine.library import Library
from engine.library.pending import pending_imports
from engine.schema.queries import Query, Retention
from engine.schema.voices import Label
from tests.calls import conversation
from tests.review_support import COMMAND, save, save_many, store
from tests.support import ROOT


def test_a_killed_import_keeps_what_it_saved_and_resumes(tmp_path, woman, capsys):
    files = save_many(tmp_path / "calls", woman[:16_000], 60)
    with Library() as library:
        process = psutil.Popen(
            [*COMMAND, "import", tmp_path / "calls", "--jobs", "2"], cwd=ROOT, stdout=subprocess.DEVNULL
        )
        while not library.count(Query()) and process.poll() is None:
            time.sleep(0.002)
        process.suspend()
        workers = process.children()
        process.kill()
        process.wait()
        saved = {number: library.call(number) for number in library.find(Query())}
        assert 0 < len(saved) < len(files)
        assert all(library.timeline(number).frame_count for number in saved)
        assert len(pending_imports(library)) == 1

        assert main(["import", "--jobs", "1"]) == 0
        assert capsys.readouterr().out == f"{len(files) - len(saved)} added, {len(saved)} already there\n"
        assert library.count(Query()) == len(files)
        assert saved == {number: library.call(number) for number in saved}
    assert main(["import"]) == 1
    assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in psutil.wait_procs(workers, 0.5)[1])


def test_export_chooses_calls_and_takes_the_format_from_the_name(tmp_path, capsys):
    target = tmp_path / "out.jsonl"

    def exported(*options):
        assert main(["export", str(target), "--force", *options]) == 0
        return [json.loads(line)["call"] for line in target.read_text().splitlines()]

    assert main(["export", str(target)]) == 1
    with Library() as library:
        store(library, Label.MALE)
        store(library, Label.FEMALE, line="Harbour", correction=Label.CHILD)
    assert exported("--from", "2024-03-01", "--to", "2024-03-09") == [1, 2]
    assert exported("--reading", "male") == exported("--call", "1") == [1]
    assert exported("--search", "harb") == exported("--review", "corrected") == exported("--needs-a-look") == [2]
    for options in ([str(target)], [str(tmp_path / "a.xyz")], [str(tmp_path / "a.csv"), "--call", "7"]):
        assert main(["export", *options]) == 1
    causes = ("no library", "already exists", "--format", "call 7 is not")
    assert all(cause in line for cause, line in zip(causes, capsys.readouterr().err.splitlines(), strict=True))


def test_import_again_with_what_is_known_of_the_sides(tmp_path, woman, capsys):
    path = str(save(tmp_path / "a.wav", woman[:24_000]))
    with Library() as library:
        assert main(["import", path]) == 0
        assert library.call(1).label is Label.UNCERTAIN
        assert main(["import", path, "--again", "--sides", "caller-only"]) == 0
        assert library.call(1).label is Label.FEMALE
    assert capsys.readouterr().out == "1 added\n1 analysed again\n"


def test_a_new_limit_says_what_it_would_delete_first(capsys):
    with Library() as library:
        store(library, Label.MALE)
        assert main(["retention", "--calls", "30"]) == 1
        assert "would delete 1 call" in capsys.readouterr().err
        assert (library.retention(), library.count(Query())) == (Retention(), 1)
        assert main(["retention", "--calls", "30", "--yes"]) == main(["retention", "--audio", "7"]) == 0
        assert (library.retention(), library.count(Query())) == (Retention(30, 7), 0)
        assert main(["retention", "--calls", "never"]) == 0
    assert capsys.readouterr().out.endswith("Delete calls: never. Delete kept audio: after 7 days.\n")


def test_staff_voices_tell_who_the_operator_is_when_the_caller_speaks_first(tmp_path, woman, man, capsys):
    call, staff = save(tmp_path / "call.wav", conversation(woman, man)), save(tmp_path / "staff" / "a.wav", man)
    options = [str(call), "--sides", "both", "--staff", str(staff.parent)]
    assert main(["analyze", *options, "--format", "jsonl"]) == 0
    assert json.loads(capsys.readouterr().out)["label"] == "female"
    assert main(["import", *options]) == 0
    with Library() as library:
        assert library.call(1).label is Label.FEMALE
