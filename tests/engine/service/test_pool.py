import signal
from datetime import UTC, datetime

import numpy as np
import psutil
import pytest

from engine.analysis.offline import analyze_blocks
from engine.schema.events import AudioArrived, CallEnded, CallOpened, Origin, new_key
from engine.schema.voices import CallSetup, Label
from engine.service import pool, worker_process
from engine.sources.telephony.config import PhoneConfig
from tests.sound import eventually

SETUP = CallSetup(8000)


@pytest.fixture(autouse=True)
def one_process(rig, monkeypatch):
    monkeypatch.setattr(pool, "_FIRST_PROCESSES", 1)
    rig.service.worker.start_processes()


def open_call(rig):
    rig.service.receive(CallOpened(key := new_key(), Origin.PHONE, "Line", SETUP, datetime.now(UTC), "id"))
    return key


def test_calls_in_other_processes_read_as_their_files_do_and_the_processes_end(rig, model, woman, man, monkeypatch):
    monkeypatch.setattr(pool, "_CALLS_BEFORE_ANOTHER", 2)
    monkeypatch.setattr(pool, "usable_cores", lambda: 2)
    voices = [(woman, man)[index % 2][index * 640 :][:25600] for index in range(6)]
    keys = [open_call(rig) for _ in voices]
    processes = rig.service.worker.processes
    assert [each.call_count for each in processes] == [3, 3]
    children = [psutil.Process(each.child.pid) for each in processes]
    for first in range(0, 25600, 1280):
        for key, voice in zip(keys, voices, strict=True):
            rig.service.receive(AudioArrived(key, voice[first : first + 1280, None]))
    rig.close()
    calls = {call.key: call for call in rig.calls}
    for key, voice in list(zip(keys, voices, strict=True))[-4:]:
        call, whole = calls[key], analyze_blocks([voice], model, SETUP)
        assert call.ended and not call.failed and call.seconds == 3.2
        assert call.timeline.shown.reading.probabilities == pytest.approx(whole.shown.reading.probabilities, abs=1e-3)
        assert call.timeline.turns() == whole.turns()
    assert all(event.arrived for event in rig.of_kind(AudioArrived))  # only such audio is played to a listener
    assert not psutil.wait_procs(children, 10)[1]


@pytest.mark.skipif(not psutil.POSIX, reason="needs signals")
@pytest.mark.parametrize("fate", ["SIGKILL", "SIGSTOP"])
def test_a_lost_process_costs_its_calls_their_analysis_and_nothing_else(rig, monkeypatch, man, fate):
    going_on, ending = open_call(rig), open_call(rig)
    (process,) = rig.service.worker.processes
    psutil.Process(process.child.pid).send_signal(signal.Signals[fate])
    rig.service.receive(CallEnded(ending))
    with monkeypatch.context() as impatient:
        impatient.setattr(worker_process, "HUNG_SECONDS", 0)
        rig.service.receive(AudioArrived(going_on, man[:8000, None]))
    eventually(lambda: rig.calls[0].failed and rig.calls[1].ended)
    later = open_call(rig)
    for key in (going_on, later):
        rig.service.receive(AudioArrived(key, man[8000:32000, None]))
    np.testing.assert_allclose(rig.audio(rig.calls[0])[:, 0], man[:32000], atol=1e-4)
    rig.close()
    assert [(call.ended, call.failed) for call in rig.calls] == [(True, True), (True, True), (True, False)]
    assert rig.calls[2].timeline.shown.reading.label is Label.MALE


def test_what_an_overloaded_process_skips_is_marked(rig, man):
    key = open_call(rig)
    for block in np.split(np.resize(man, 320 * 8000), 40):
        rig.service.receive(AudioArrived(key, block[:, None]))
    rig.close()
    (call,) = rig.calls
    skipped = sum(gap.end_sample - gap.start_sample for gap in call.gaps) / 8000
    assert call.seconds == call.timeline.seconds == 320
    assert 0 < skipped == pytest.approx(rig.service.worker.dropped_seconds)


def test_the_phone_system_brings_its_processes(rig, monkeypatch):
    monkeypatch.setattr(pool, "_FIRST_PROCESSES", 2)
    monkeypatch.setattr(pool, "usable_cores", lambda: 8)
    assert rig.service.sources.serve(PhoneConfig(rtp="127.0.0.1:0")).result() is None
    assert len(rig.service.worker.processes) == 2
