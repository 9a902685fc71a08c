import numpy as np
import pytest

from engine.analysis.analyzer import CallAnalyzer
from engine.live.events import LineIdle
from engine.schema.voices import CallSetup, Label, Role, Sides
from tests.sound import eventually, hiss

QUIET = 5


@pytest.fixture
def line(rig):
    return rig.engine.open_line("Desk", CallSetup(8000, sides=Sides.CALLER_ONLY), QUIET)


def label(call):
    return call.timeline.shown.reading.label


def test_silence_noise_and_clicks_begin_no_call(rig, line):
    clicks = hiss(12)
    clicks[::9000] = 0.8
    rig.play(line, np.zeros(8000, np.float32))
    assert rig.events[-1] == LineIdle(None)
    rig.play(line, hiss(3), clicks)
    assert not rig.calls
    assert rig.events[-1].level_db is not None


def test_a_call_holds_its_first_words_and_ends_after_the_quiet(rig, line, model, woman):
    rig.play(line, hiss(9), woman, hiss(QUIET - 2))
    (call,) = rig.calls
    assert label(call) is Label.FEMALE and not call.ended
    alone = CallAnalyzer(model, CallSetup(8000)).push(np.concatenate([hiss(1), woman]))
    assert np.count_nonzero(call.timeline.pitch_hz > 0) == pytest.approx(np.count_nonzero(alone.pitch_hz > 0), rel=0.05)
    rig.play(line, hiss(3))
    assert call.ended and call.rejoinable and len(rig.calls) == 1


def test_one_callers_evidence_never_reaches_the_next_even_within_one_block(rig, line, woman, man):
    rig.play(line, np.concatenate([woman, hiss(QUIET + 0.5), man[:24000]]))
    assert [label(call) for call in rig.calls] == [Label.FEMALE, Label.MALE]
    second = rig.calls[1].timeline
    assert len(second.voices) == 1 and second.shown.reading.speech_seconds <= 3


def test_new_call_starts_afresh_at_once(rig, line, woman, man):
    rig.play(line, woman[:32000])
    line.new_call()
    rig.play(line, man[:32000])
    assert [(label(call), call.ended) for call in rig.calls] == [(Label.FEMALE, True), (Label.MALE, False)]
    assert all(moment.reading.label is not Label.FEMALE for moment in rig.calls[1].timeline.readings)


@pytest.mark.parametrize("spoke_first", [False, True])
def test_rejoin_goes_on_with_the_earlier_evidence(rig, line, woman, spoke_first):
    rig.play(line, woman[:32000], hiss(QUIET + 1))
    call = rig.calls[0]
    before = call.timeline.shown.reading.speech_seconds
    if spoke_first:
        rig.play(line, woman[32000:])
    line.rejoin()
    rig.play(line, hiss(0.5) if spoke_first else woman[32000:])
    assert list(rig.board.calls.values()) == [call] and not call.ended
    line.new_call()
    rig.settle(line)
    assert call.timeline.shown.reading.speech_seconds > before + 1.5
    assert call.timeline.seconds == pytest.approx(call.seconds)


def test_the_greeting_is_never_the_caller(rig, woman, man):
    line = rig.engine.open_line("Desk", CallSetup(8000, sides=Sides.BOTH), QUIET)
    rig.play(line, woman[:32000], hiss(0.6))
    (call,) = rig.calls
    assert {moment.reading.label for moment in call.timeline.readings} == {Label.WAITING}
    rig.play(line, man)
    assert label(call) is Label.MALE


def test_own_speech_marked_before_the_call_began_is_left_out(rig, line, woman, man):
    line.set_own_speech(True)
    rig.play(line, woman[:32000], hiss(0.4))
    line.set_own_speech(False)
    rig.play(line, man[:32000])
    timeline = rig.calls[0].timeline
    assert [voice.role for voice in timeline.voices] == [Role.OPERATOR, Role.CALLER]
    assert Label.FEMALE not in [moment.reading.label for moment in timeline.readings]


def test_a_fault_shows_as_a_failed_call_and_the_line_recovers(rig, line, monkeypatch, man):
    with monkeypatch.context() as patch:
        patch.setattr(CallAnalyzer, "push", lambda *_: 1 / 0)
        rig.play(line, man[:16000])
    rig.play(line, hiss(QUIET + 1), man[:32000])
    assert [(call.failed, call.ended) for call in rig.calls] == [(True, True), (False, False)]
    assert label(rig.calls[1]) is Label.MALE


def test_an_idle_line_sleeps_through_hiss_and_wakes_for_a_voice(rig, line, man):
    rig.settle(line)
    for block in np.split(hiss(0.4), 10):
        line.push(block)
    assert rig.engine.behind_seconds == 0 and not rig.events
    line.push(man[np.abs(man).argmax() :][:320])
    eventually(lambda: rig.events)


@pytest.mark.parametrize("din", ["hiss", "hum"])
def test_a_voice_under_steady_noise_still_begins_a_call(rig, line, man, din):
    seconds = np.arange(len(man) + 24000) / 8000
    noise = hiss(len(seconds) / 8000) / 3e-4 / 2 if din == "hiss" else 10 * np.sin(2 * np.pi * 50 * seconds)
    rig.play(line, *np.array_split((noise * man.std() + np.pad(man, (24000, 0))).astype(np.float32), 40))
    assert len(rig.calls) == 1 and rig.calls[0].seconds > len(man) / 8000 - 1.5
