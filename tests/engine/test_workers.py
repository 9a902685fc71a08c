import multiprocessing
import os
import signal
import subprocess
import sys
import time
from itertools import count, islice
from pathlib import Path

import psutil
import pytest

from engine.errors import InputError
from engine.progress import ProgressReport, tracked
from engine.workers import QUEUED_PER_WORKER, Child, WorkerLost, map_in_workers
from tests import worker_jobs as jobs


@pytest.mark.parametrize("fork", [False, True])
def test_a_crash_or_a_hang_costs_only_its_own_item(fork):
    results = list(map_in_workers(jobs.obey, [1, "hang", 2, "crash", 3], 2, timeout_seconds=2, fork=fork))
    assert results == [1, WorkerLost.TIMED_OUT, 2, WorkerLost.CRASHED, 3]


@pytest.mark.parametrize("workers", [1, 2])
def test_a_crash_is_found_though_pebble_hears_late_which_item_the_worker_took(workers, monkeypatch):
    from pebble.pool.process import TaskManager

    def late(manager, task, worker, on_time=TaskManager.task_start):
        time.sleep(0.3 if worker and task == 1 else 0)
        on_time(manager, task, worker)

    monkeypatch.setattr(TaskManager, "task_start", late)
    results = map_in_workers(jobs.obey, ["dawdle", "crash", 2, 3], workers, fork=True)
    assert list(results) == ["dawdle", WorkerLost.CRASHED, 2, 3]


def test_the_item_before_a_crash_is_not_blamed_though_its_result_is_heard_late(monkeypatch):
    from pebble.pool.process import TaskManager

    def late(manager, task, result, on_time=TaskManager.task_done):
        time.sleep(0.5 if task == 0 and result.value == 1 else 0)
        on_time(manager, task, result)

    monkeypatch.setattr(TaskManager, "task_done", late)
    assert list(map_in_workers(jobs.obey, [1, "crash", 2], 1, fork=True)) == [1, WorkerLost.CRASHED, 2]


def test_a_jobs_exception_is_raised_and_ends_the_workers():
    before = set(multiprocessing.active_children())
    with pytest.raises(InputError, match="refused"):
        list(map_in_workers(jobs.obey, ["refuse", "hang"], 2, fork=True))
    assert set(multiprocessing.active_children()) <= before


def test_items_are_taken_only_as_needed():
    items = count()
    assert list(islice(map_in_workers(jobs.obey, items, 1, fork=True), 3)) == [0, 1, 2]
    assert next(items) <= QUEUED_PER_WORKER + 3


def test_a_child_answers_all_that_was_sent_before_it_was_asked_to_stop():
    child = Child(jobs.echo)
    child.send("one")
    child.send({"two": 2})
    child.ask_to_stop()
    assert list(child.messages()) == ["one", {"two": 2}]
    assert (child.result(), child.pid) == (None, None)


def test_a_childs_value_exception_or_crash_is_its_result():
    value, refusal, crash = (Child(jobs.obey_as_child, order) for order in (7, "refuse", "crash"))
    assert (value.result(), crash.result()) == (7, WorkerLost.CRASHED)
    with pytest.raises(InputError, match="refused"):
        refusal.result()


def test_progress_reaches_the_parent_and_stops_the_child():
    child = Child(jobs.count_for_ever)
    assert next(child.messages()) == ProgressReport("counting", 1, 2)
    child.stop(60)
    assert child.result() is None


def test_a_child_that_does_not_stop_is_killed():
    child = Child(jobs.obey_as_child, "hang")
    pid = next(child.messages())
    assert child.pid == pid
    child.stop(0.1)
    assert child.result() is WorkerLost.CRASHED
    assert not psutil.pid_exists(pid)


@pytest.mark.skipif(sys.platform == "win32", reason="has no niceness")
@pytest.mark.real_priority
def test_a_child_can_have_low_priority_and_workers_of_its_own():
    assert Child(jobs.niceness_and_a_pool, low_priority=True).result() == (19, [1, 2])


@pytest.mark.skipif(sys.platform == "win32", reason="has no such signals")
def test_a_child_leaves_signals_to_its_parent():
    child = Child(jobs.echo)
    for each in (None, signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if each:
            os.kill(child.pid, each)
        child.send("alive")
        assert next(child.messages()) == "alive"
    child.stop()


@pytest.mark.parametrize("killed", [True, False])
def test_a_child_ends_with_its_parent(killed):
    script = (
        "from engine.workers import Child; from tests.worker_jobs import obey_as_child\n"
        "child = Child(obey_as_child, 'hang'); print(next(child.messages()), flush=True); input()"
    )
    script = f"import sys; sys.path.insert(0, {str(Path(__file__).parents[2])!r})\n{script}"
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        parent.kill() if killed else parent.communicate(b"\n")
    try:
        while child.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.05)
    except psutil.NoSuchProcess:
        assert not child.is_running()


def test_an_orphan_goes_quietly():
    script = (
        f"import sys; sys.path.insert(0, {str(Path(__file__).parents[2])!r})\n"
        "from engine.workers import Child; from tests.worker_jobs import outlive_parent\n"
        "child = Child(outlive_parent); next(child.messages()); import os; os._exit(0)"
    )
    assert b"Traceback" not in subprocess.run([sys.executable, "-c", script], capture_output=True).stderr


def test_tracked_items_count_when_they_are_finished():
    reports = []
    assert [(item, len(reports)) for item in tracked("ab", "x", lambda *r: reports.append(r))] == [("a", 1), ("b", 2)]
    assert reports == [("x", 0, 2), ("x", 1, 2), ("x", 2, 2)]
