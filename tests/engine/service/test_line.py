"""Where calls begin and end on a sound card."""

from dataclasses import replace

import numpy as np
import pytest

from engine.analysis.analyzer import CallAnalyzer
from engine.schema.commands import (
    Correct,
    CorrectProfile,
    EndCall,
    Keep,
    MarkOwnSpeech,
    NameIncident,
    Rejoin,
    StartCall,
)
from engine.schema.events import InputIdle, Marks
from engine.schema.record import Answers
from engine.schema.voices import CallSetup, Label, Reading, Role, ShownReading, Sides
from engine.service import line as line_module
from tests.calls import timeline_of
from tests.rig import Source
from tests.sound import eventually, hiss, tone

QUIET = 5


@pytest.fixture
def line(rig):
    return Source.sound_card(rig.service, CallSetup(8000, sides=Sides.CALLER_ONLY), QUIET)


@pytest.fixture
def meddle(monkeypatch):
    """Changes fields of the analysis's next update."""
    push, changes = CallAnalyzer.push, {}

    def meddling(self, audio):
        update = push(self, audio)
        return replace(update, **{name: changes.pop(name) for name in list(changes)}) if update else None

    monkeypatch.setattr(CallAnalyzer, "push", meddling)
    return changes.update


def label(call):
    return call.timeline.shown.reading.label


def test_silence_noise_and_clicks_begin_no_call(rig, line):
    clicks = hiss(12)
    clicks[::9000] = 0.8
    line.play(np.zeros(8000, np.float32))
    assert rig.of_kind(InputIdle)[-1] == InputIdle(None)
    line.play(hiss(3), clicks)
    assert not rig.calls
    assert rig.of_kind(InputIdle)[-1].level_db is not None


def test_a_call_holds_its_first_words_and_ends_after_the_quiet_which_is_no_part_of_it(rig, line, model, woman):
    line.play(hiss(9), woman, hiss(QUIET - 2))
    (call,) = rig.calls
    assert label(call) is Label.FEMALE and not call.ended
    alone = CallAnalyzer(model, CallSetup(8000)).push(np.concatenate([hiss(1), woman]))
    assert np.count_nonzero(call.timeline.pitch_hz > 0) == pytest.approx(np.count_nonzero(alone.pitch_hz > 0), rel=0.05)
    line.play(hiss(3))
    assert call.ended and call.recent and len(rig.calls) == 1
    assert call.seconds == pytest.approx(len(woman) / 8000 + 0.5, abs=0.8)
    assert call.final_timeline().seconds == pytest.approx(call.seconds, abs=0.02)
    assert call.final_timeline().result().reading == call.timeline.result().reading


def test_a_sound_after_the_last_word_is_part_of_the_call(rig, line, woman):
    line.play(woman[:32000], hiss(3), 100 * hiss(0.3), hiss(QUIET))
    assert rig.calls[0].ended and rig.calls[0].seconds > 7


def test_a_word_in_the_last_moment_of_the_quiet_is_not_cut_in_two(rig, line, woman):
    line.play(woman[:32000], hiss(QUIET - 0.4), *np.array_split(woman[:32000], 40))
    assert [call.ended for call in rig.calls] == [False]


def test_one_callers_evidence_never_reaches_the_next_even_within_one_block(rig, line, woman, man):
    line.play(np.concatenate([woman, hiss(QUIET + 0.5), man[:40000]]))
    assert [label(call) for call in rig.calls] == [Label.FEMALE, Label.MALE]
    second = rig.calls[1].timeline
    assert len(second.voices) == 1 and second.shown.reading.speech_seconds <= 5


def test_new_call_starts_afresh_at_once_and_a_late_second_press_does_not_end_the_next(rig, line, woman, man):
    line.play(woman[:40000])
    rig.send(EndCall(rig.calls[0].key))
    line.play(man[:40000])
    rig.send(EndCall(rig.calls[0].key))
    assert [(label(call), call.ended) for call in rig.calls] == [(Label.FEMALE, True), (Label.MALE, False)]
    assert all(shown.reading.label is not Label.FEMALE for shown in rig.calls[1].timeline.readings)


@pytest.mark.parametrize("spoke_first", [False, True])
def test_rejoin_goes_on_with_the_earlier_evidence(rig, line, woman, spoke_first):
    line.play(woman[:32000], hiss(QUIET + 1))
    call = rig.calls[0]
    before = call.timeline.shown.reading.speech_seconds
    if spoke_first:
        line.play(woman[32000:])
    rig.send(Rejoin(call.key))
    line.play(hiss(0.5) if spoke_first else woman[32000:])
    assert list(rig.board.calls.values()) == [call] and not call.ended
    rig.send(EndCall(call.key))
    assert call.timeline.shown.reading.speech_seconds > before + 1.5
    assert call.timeline.seconds == pytest.approx(call.heard_samples / 8000)


def test_rejoin_expires_as_the_next_call_goes_on(rig, line, monkeypatch, woman, man):
    monkeypatch.setattr(line_module, "REJOIN_SECONDS", 5)
    line.play(woman[:32000], hiss(QUIET + 1), man)
    rig.send(Rejoin(rig.calls[0].key))
    assert [(call.ended, call.recent) for call in rig.calls] == [(True, False), (False, False)]


@pytest.mark.parametrize(
    "sound", [tone([480, 620], [0.5, 0.5], 3.2), tone([425], [0.24, 0.24], 2), tone([350, 440], [4], 4)]
)
def test_a_hang_up_tone_ends_the_call_and_is_no_part_of_either(rig, line, woman, man, sound):
    line.play(woman[:40000], hiss(0.5))
    rig.send(Correct(rig.calls[0].key, Label.CHILD))
    line.play(*np.array_split(np.tile(sound, 2), 20), hiss(1), man[:40000])
    first, second = rig.calls
    assert (label(first), first.ended, first.seconds) == (Label.FEMALE, True, pytest.approx(5.2, abs=0.5))
    assert (label(second), second.marks) == (Label.MALE, Marks()) and second.seconds < 6


def test_ringing_during_a_transfer_does_not_end_the_call(rig, woman):
    line = Source.sound_card(rig.service, CallSetup(8000, sides=Sides.CALLER_ONLY), 20)
    line.play(woman[:40000], tone([400, 450], [0.4, 0.2, 0.4, 2], 9), woman[:16000])
    assert [call.ended for call in rig.calls] == [False]


class TestWhereTheAnalysisHearsTheNextCallBegin:
    @pytest.fixture
    def heard(self, rig, line, woman, man):
        """The second caller speaks for longer than the first, so would be taken for the caller of one call.

        The pause is too brief for the analysis to begin a call by itself.
        """
        line.play(woman[:40000], hiss(1.5))
        rig.send(Correct(rig.calls[0].key, Label.CHILD))
        rig.send(Keep(rig.calls[0].key, True))
        self.boundary = rig.calls[0].heard_samples
        line.play(hiss(0.5), *np.array_split(np.tile(man, 2), 30))

    def split(self, rig, line, meddle):
        self.whole = rig.audio(rig.calls[0])
        meddle(next_call_sample=self.boundary)
        line.play(hiss(0.08))
        return rig.calls

    def test_each_call_has_its_own_audio_reading_and_marks(self, rig, line, heard, meddle, model):
        first, second = self.split(rig, line, meddle)
        assert [(label(call), len(call.timeline.voices)) for call in rig.calls] == [(Label.FEMALE, 1), (Label.MALE, 1)]
        assert (first.marks, second.marks) == (Marks(Answers(Label.CHILD), keep=True), Marks())
        np.testing.assert_array_equal(rig.audio(first), self.whole[: first.sample_count])
        np.testing.assert_array_equal(rig.audio(second)[:-640], self.whole[self.boundary :])
        alone = timeline_of(self.whole[: self.boundary, 0], model, sides=Sides.CALLER_ONLY)
        assert first.timeline.shown.reading.probabilities == pytest.approx(alone.shown.reading.probabilities, abs=0.01)
        assert first.timeline.seconds == self.boundary / 8000

    def test_what_the_operator_did_since_then_was_meant_for_the_next(self, rig, line, heard, meddle):
        rig.send(Correct(rig.calls[0].key, Label.UNCERTAIN))
        rig.send(Keep(rig.calls[0].key, False))
        first, second = self.split(rig, line, meddle)
        assert (first.marks, second.marks) == (Marks(Answers(Label.CHILD), True), Marks(Answers(Label.UNCERTAIN)))

    def test_so_were_a_language_and_an_incident_number_which_a_rejoin_brings_back(self, rig, line, heard, meddle):
        rig.send(CorrectProfile(rig.calls[0].key, language="es"))
        rig.send(NameIncident(rig.calls[0].key, "7"))
        first, second = self.split(rig, line, meddle)
        assert (first.marks.incident, first.marks.answers.language) == ("", None)
        assert second.marks == Marks(Answers(language="es"), incident="7")
        rig.send(Rejoin(first.key))
        assert first.marks == Marks(Answers(Label.CHILD, language="es"), True, "7")

    def test_rejoin_undoes_it_for_good(self, rig, line, heard, meddle):
        first, _ = self.split(rig, line, meddle)
        rig.send(Rejoin(first.key))
        meddle(next_call_sample=self.boundary)
        line.play(hiss(0.08))
        assert list(rig.board.calls.values()) == [first] and not first.ended
        np.testing.assert_array_equal(rig.audio(first)[: len(self.whole)], self.whole)
        assert first.timeline.seconds == first.seconds and first.marks.keep


def test_a_correction_is_not_shown_while_the_analysis_waits_to_know_who_is_calling(rig, line, meddle, woman):
    line.play(woman[:40000], hiss(2))
    (call,) = rig.calls
    rig.send(Correct(call.key, Label.CHILD))
    known = call.timeline.shown
    meddle(readings=(ShownReading(call.heard_samples + 640, Reading(Label.WAITING)),))
    line.play(hiss(0.08))
    assert call.answers.label is None
    meddle(readings=(replace(known, sample=call.heard_samples + 640),))
    line.play(hiss(0.08))
    assert call.answers.label is Label.CHILD


def test_a_call_started_in_the_middle_of_its_first_word_has_all_of_it(rig, line, woman):
    line.play(hiss(2), woman[:1920])
    assert not rig.calls
    rig.send(StartCall("started"))
    line.play(woman[1920:32000])
    (call,) = rig.calls
    assert call.key == "started"
    np.testing.assert_allclose(rig.audio(call)[-32000:, 0], woman[:32000], atol=1e-4)


def test_the_greeting_is_never_the_caller(rig, woman, man):
    line = Source.sound_card(rig.service, CallSetup(8000, sides=Sides.BOTH), QUIET)
    line.play(woman[:32000], hiss(0.6))
    (call,) = rig.calls
    assert {shown.reading.label for shown in call.timeline.readings} == {Label.WAITING}
    line.play(man)
    assert label(call) is Label.MALE


def test_own_speech_marked_before_the_call_began_is_left_out(rig, line, woman, man):
    rig.send(MarkOwnSpeech(None, True))
    line.play(woman[:32000], hiss(0.4))
    rig.send(MarkOwnSpeech(None, False))
    line.play(man[:40000])
    timeline = rig.calls[0].timeline
    assert [voice.role for voice in timeline.voices] == [Role.OPERATOR, Role.CALLER]
    assert Label.FEMALE not in [shown.reading.label for shown in timeline.readings]


def test_a_fault_shows_as_a_failed_call_and_the_line_recovers(rig, line, monkeypatch, man):
    with monkeypatch.context() as patch:
        patch.setattr(CallAnalyzer, "push", lambda *_: 1 / 0)
        line.play(man[:16000])
    line.play(hiss(QUIET + 1), man[:40000])
    assert [(call.failed, call.ended) for call in rig.calls] == [(True, True), (False, False)]
    assert label(rig.calls[1]) is Label.MALE


def test_an_idle_line_sleeps_through_hiss_and_wakes_for_a_voice(rig, line, man):
    line.settle()
    eventually(lambda: rig.service.worker.behind_seconds == 0)
    for block in np.split(hiss(0.4), 10):
        line.push(block)
    assert rig.service.worker.behind_seconds == 0 and not rig.of_kind(InputIdle)
    line.push(man[np.abs(man).argmax() :][:320])
    eventually(lambda: rig.of_kind(InputIdle))


@pytest.mark.parametrize("din", ["hiss", "hum"])
def test_a_voice_under_steady_noise_still_begins_a_call(rig, line, man, din):
    seconds = np.arange(len(man) + 24000) / 8000
    noise = hiss(len(seconds) / 8000) / 3e-4 / 2 if din == "hiss" else 10 * np.sin(2 * np.pi * 50 * seconds)
    line.play(*np.array_split((noise * man.std() + np.pad(man, (24000, 0))).astype(np.float32), 40))
    assert len(rig.calls) == 1 and rig.calls[0].seconds > len(man) / 8000 - 1.5
