import gc
import threading

import numpy as np
import pytest
import soxr

from engine.analysis import front_end
from engine.analysis.analyzer import CallAnalyzer
from engine.analysis.offline import analyze_blocks
from engine.schema.events import AudioArrived, Origin, SidesChanged
from engine.schema.voices import CallSetup, Label, Sides
from engine.service.feed import QUEUE_SECONDS
from tests.rig import Source
from tests.sound import eventually


@pytest.mark.parametrize("rate_hz", [8000, 44100])
def test_a_live_call_gives_what_the_file_gives(rig, model, woman, rate_hz):
    samples, setup = soxr.resample(woman[:30001], 8000, rate_hz), CallSetup(rate_hz)
    source = Source.call(rig.service, setup)
    source.play(*np.split(samples, np.sort(np.random.default_rng(1).integers(0, len(samples), 60))))
    source.end()
    live, whole = rig.calls[0].timeline, analyze_blocks([samples], model, setup)
    assert live.shown.reading.label is Label.FEMALE
    assert live.shown.reading.probabilities == pytest.approx(whole.shown.reading.probabilities, abs=1e-3)
    assert live.turns() == whole.turns()
    assert rig.calls[0].ended and not rig.board.in_progress


def test_the_whole_audio_is_held_in_order(rig, woman):
    source = Source.call(rig.service, CallSetup(8000, 2))
    stereo = np.stack([woman[:9001], -woman[:9001]], axis=1)
    source.play(stereo[:5], stereo[5:])
    source.end()
    np.testing.assert_allclose(rig.audio(rig.calls[0]), stereo, atol=1e-4)
    np.testing.assert_allclose(rig.audio(rig.calls[0], 0.5), stereo[-4000:], atol=1e-4)


def test_one_calls_exception_leaves_the_others_running(rig, monkeypatch, woman, man):
    compare = front_end.compare_channels
    monkeypatch.setattr(front_end, "compare_channels", lambda *given: 1 / 0 if given[1] == 2 else compare(*given))
    broken, sound = Source.call(rig.service, CallSetup(8000, 2)), Source.call(rig.service)
    for _ in range(2):
        release = sound.stall()  # so that both are served in one round
        broken.push(np.stack([woman[:8000]] * 2, axis=1))
        sound.push(man[:24000])
        release.set()
        eventually(lambda: rig.service.worker.behind_seconds == 0)
    rig.close()
    failed, fine = rig.calls
    assert failed.failed and failed.ended and failed.seconds == 2
    assert not fine.failed and fine.timeline.shown.reading.label is Label.MALE


def test_overflow_leaves_a_gap_and_keeps_the_newest_audio_and_the_clock(rig, man):
    source, worker = Source.call(rig.service), rig.service.worker
    release = source.stall()
    for block in np.split(np.resize(man, 30 * 8000), 30):
        source.push(block)
    eventually(lambda: worker.behind_seconds > 0.01)
    release.set()
    source.settle()
    (call,) = rig.calls
    (gap,) = call.gaps
    assert call.seconds == 30 and 30 - QUEUE_SECONDS <= worker.dropped_seconds < 30
    assert (gap.start_sample, gap.end_sample / 8000) == (0, pytest.approx(worker.dropped_seconds, abs=0.1))
    assert call.timeline.shown.reading.label is Label.MALE
    eventually(lambda: worker.behind_seconds == 0)


def test_a_backlog_is_analysed_in_one_push(rig, man):
    source = Source.call(rig.service)
    release = source.stall()
    for block in np.split(man[:16000], 100):
        source.push(block)
    release.set()
    source.settle()
    assert [len(event.samples) for event in rig.of_kind(AudioArrived)] == [16000]


def test_a_file_waits_and_loses_nothing(rig):
    source = Source.call(rig.service, origin=Origin.RECORDING)
    release = source.stall()
    pusher = threading.Thread(target=lambda: [source.push(block) for block in np.zeros((3, 64000), np.float32)])
    pusher.start()
    pusher.join(0.1)
    assert pusher.is_alive()
    release.set()
    pusher.join()
    source.settle()
    assert rig.calls[0].seconds == 24 and not rig.calls[0].gaps


def test_what_the_phone_system_says_reaches_the_call_in_order(rig, woman):
    source = Source.call(rig.service, CallSetup(8000, sides=Sides.BOTH))
    source.play(woman[:40000])
    assert rig.calls[0].timeline.shown.reading.label is Label.WAITING
    rig.service.receive(SidesChanged(source.key, Sides.CALLER_ONLY, None))
    source.settle()
    assert rig.calls[0].timeline.shown.reading.label is Label.FEMALE


def test_closing_ends_every_call_and_every_thread(rig, woman):
    sources = [Source.call(rig.service) for _ in range(20)]
    rig.close()
    sources[0].push(woman)
    assert [call.ended for call in rig.calls] == [True] * 20
    assert not {"analysis", "health"} & {thread.name for thread in threading.enumerate()}


def test_an_ended_calls_analysis_leaves_memory_without_a_collection(rig, woman):
    def analyzers():
        return sum(isinstance(each, CallAnalyzer) for each in gc.get_objects())

    gc.collect()
    gc.disable()
    try:
        before = analyzers()
        for source in (Source.call(rig.service), Source.sound_card(rig.service, CallSetup(8000), 20)):
            source.play(woman[:24000])
            source.end()
        assert [call.ended for call in rig.calls] == [True, True] and analyzers() == before
    finally:
        gc.enable()
