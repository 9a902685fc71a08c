import threading

import numpy as np
import pytest
import soxr

from engine.analysis.analyzer import CallAnalyzer
from engine.analysis.offline import analyze_blocks
from engine.live.events import CallDetails, CallUpdated
from engine.live.feed import QUEUE_SECONDS
from engine.schema.voices import CallSetup, Label, Sides
from tests.sound import eventually

MONO = CallSetup(8000)


@pytest.mark.parametrize("rate_hz", [8000, 44100])
def test_a_live_call_gives_what_the_file_gives(rig, model, woman, rate_hz):
    samples, setup = soxr.resample(woman[:30001], 8000, rate_hz), CallSetup(rate_hz)
    feed = rig.engine.open_call("id", "Line 1", setup)
    cuts = np.sort(np.random.default_rng(1).integers(0, len(samples), 60))
    rig.play(feed, *np.split(samples, cuts))
    feed.end()
    rig.settle(feed)
    live, whole = rig.calls[0].timeline, analyze_blocks([samples], model, setup)
    assert live.shown.reading.label is Label.FEMALE
    assert live.shown.reading.probabilities == pytest.approx(whole.shown.reading.probabilities, abs=1e-3)
    assert live.turns() == whole.turns()
    assert rig.calls[0].ended and not rig.board.calls


def test_the_whole_audio_is_held_in_order(rig, woman):
    feed = rig.engine.open_call("id", "Line 1", CallSetup(8000, 2))
    stereo = np.stack([woman[:9001], -woman[:9001]], axis=1)
    rig.play(feed, stereo[:5], stereo[5:])
    rig.engine.close()
    np.testing.assert_allclose(rig.calls[0].audio() / 32767, stereo, atol=1e-4)
    np.testing.assert_allclose(rig.calls[0].recent_audio(0.5), stereo[-4000:], atol=1e-4)


def test_one_calls_exception_leaves_the_others_running(rig, monkeypatch, woman, man):
    push = CallAnalyzer.push
    monkeypatch.setattr(CallAnalyzer, "push", lambda self, audio: 1 / 0 if audio.shape[1] == 2 else push(self, audio))
    broken, sound = rig.engine.open_call("a", "A", CallSetup(8000, 2)), rig.engine.open_call("b", "B", MONO)
    for _ in range(2):
        rig.play(broken, np.stack([woman[:8000]] * 2, axis=1))
        rig.play(sound, man[:24000])
    rig.engine.close()
    failed, fine = rig.calls
    assert failed.failed and failed.ended and failed.seconds == 2
    assert not fine.failed and fine.timeline.shown.reading.label is Label.MALE


def test_overflow_leaves_a_gap_and_keeps_the_newest_audio_and_the_clock(rig, man):
    feed = rig.engine.open_call("id", "Line 1", MONO)
    release = rig.stall(feed)
    for _ in range(30):
        feed.push(man[8000:16000])
    eventually(lambda: rig.engine.behind_seconds > 0.01)
    release.set()
    rig.settle(feed)
    call = rig.calls[0]
    assert call.seconds == 30
    assert 30 - QUEUE_SECONDS <= rig.engine.dropped_seconds < 30
    assert len(call.gaps) == 1 and call.gaps[0][0] == 0
    assert call.gaps[0][1] * 0.02 == pytest.approx(rig.engine.dropped_seconds, abs=0.1)
    assert call.timeline.shown.reading.label is Label.MALE
    eventually(lambda: rig.engine.behind_seconds == 0)


def test_a_backlog_is_analysed_in_one_push(rig, man):
    feed = rig.engine.open_call("id", "Line 1", MONO)
    release = rig.stall(feed)
    for block in np.split(man[:16000], 100):
        feed.push(block)
    release.set()
    rig.settle(feed)
    assert [len(e.audio) for e in rig.events if isinstance(e, CallUpdated) and e.audio is not None] == [16000]


def test_a_file_waits_and_loses_nothing(rig):
    feed = rig.engine.open_call("id", "Line 1", MONO)
    release = rig.stall(feed)
    pusher = threading.Thread(target=rig.play, args=(feed, *np.zeros((3, 64000), np.float32)))
    pusher.start()
    pusher.join(0.1)
    assert pusher.is_alive()
    release.set()
    pusher.join()
    assert rig.calls[0].seconds == 24 and not rig.calls[0].gaps


def test_commands_reach_the_call_in_order(rig, woman):
    feed = rig.engine.open_call("id", "Line 1", CallSetup(8000, sides=Sides.BOTH), number="112")
    rig.play(feed, woman[:32000])
    call = rig.calls[0]
    assert call.timeline.shown.reading.label is Label.WAITING
    feed.set_roles(Sides.CALLER_ONLY, None)
    feed.set_details(codec="PCMA", loss=0.0)
    rig.settle(feed)
    assert call.timeline.shown.reading.label is Label.FEMALE
    assert call.details == CallDetails("112", "PCMA", 0.0)


def test_closing_ends_every_call_and_the_thread(rig, woman):
    feeds = [rig.engine.open_call(str(n), "Line", MONO) for n in range(20)]
    rig.engine.close()
    feeds[0].push(woman, wait=True)
    assert [call.ended for call in rig.calls] == [True] * 20
    assert "engine" not in [thread.name for thread in threading.enumerate()]
