"""The labels, notices and captions of a live call, through the real window."""

from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtWidgets import QApplication

from app.main_window import Page
from engine.analysis.analyzer import CallAnalyzer
from engine.library import Library, default_library_path
from engine.schema.voices import AgeGroup, Arousal, CallSetup, Role, Sides
from engine.schema.wording import DRAFT, WORDS_OFFER
from engine.schema.words import LanguageSample, Transcript, TranscriptChanged, WordsStatus
from engine.sources.demo import demo_calls
from tests.calls import conversation
from tests.rig import Source, stored_calls
from tests.sound import hiss
from tests.words_support import tiny_folder, whisper  # noqa: F401
from widgets.tags import Emphasis

CALLER, TWO_SIDES = CallSetup(8000, sides=Sides.CALLER_ONLY), CallSetup(8000, 2, Sides.BOTH, caller_channel=1)


def open_line(desk, setup):
    source = Source.call(desk.session.service, setup)
    desk.until(lambda: source.key in desk.session.board.calls)
    desk.session.choose(source.key)
    return source


def tags(desk):
    desk.settle()
    return [tag.text for tag in desk.headline.tags]


def choose_label(desk, words):
    desk.command("l")
    menu = QApplication.activePopupWidget()
    (action,) = (each for each in menu.actions() if each.text() == words)
    menu.close()
    action.trigger()
    desk.focus(desk.window)


@pytest.fixture
def every_voice_old_and_distressed(monkeypatch):
    catch_up = CallAnalyzer.catch_up

    def marked(each):
        return replace(each, reading=replace(each.reading, age_group=AgeGroup.OLDER, arousal=Arousal.RAISED))

    def caught_up(self):
        if update := catch_up(self):
            voices = tuple(marked(voice) if voice.role is not Role.OPERATOR else voice for voice in update.voices)
            readings = tuple(marked(shown) if shown.voice is not None else shown for shown in update.readings)
            return replace(update, voices=voices, readings=readings)

    monkeypatch.setattr(CallAnalyzer, "catch_up", caught_up)


def test_labels_show_live_and_on_the_wall_and_can_be_corrected(sound, open_desk, every_voice_old_and_distressed, man):
    desk = open_desk()
    source = open_line(desk, CALLER)
    assert not tags(desk)
    source.play(man[:32000])
    assert tags(desk) == ["Sounds distressed", "Sounds older"]
    choose_label(desk, "Adult")
    choose_label(desk, "Calm")
    assert not tags(desk)
    choose_label(desk, "Calm")
    assert tags(desk) == ["Sounds distressed"]
    desk.window.show_page(Page.LINES)
    assert "Sounds distressed" in desk.window.lines.wall.tiles[source.key].accessibleDescription()
    desk.quit()
    assert stored_calls()[0].review.operator.age_group is AgeGroup.ADULT


def test_distress_goes_when_its_voice_proves_to_be_the_operators(
    sound, open_desk, every_voice_old_and_distressed, woman, man
):
    desk = open_desk()
    open_line(desk, TWO_SIDES).play(conversation(woman, man))
    assert "Sounds distressed" in tags(desk)
    desk.command("s")
    assert "Sounds distressed" not in tags(desk) and not any(v.reading.arousal for v in desk.live.voices.value)
    desk.quit()
    (call,) = stored_calls()
    with Library() as library:
        readings = [each.reading for each in (*library.timeline(call.id).readings, *call.analysis.result.voices)]
    assert not any(reading.arousal or reading.arousal_level for reading in readings)


def test_a_lone_voice_that_may_be_an_operators_is_never_distressed(
    sound, open_desk, every_voice_old_and_distressed, man
):
    desk = open_desk()
    open_line(desk, CallSetup(8000)).play(man[:32000])
    assert tags(desk) == ["Sounds older"]


@pytest.mark.parametrize(
    ("probabilities", "expected", "tone"),
    [
        ({"en": 0.99}, ["English"], Emphasis.PLAIN),
        ({"es": 0.99}, ["Spanish", "May need an interpreter"], Emphasis.PROMINENT),
        ({"es": 0.55, "ca": 0.44}, ["Spanish or Catalan", "May need an interpreter"], Emphasis.PROMINENT),
        ({"es": 0.4, "en": 0.2}, [], None),
    ],
)
def test_the_language_shows_when_sure_and_stands_out_when_foreign(sound, open_desk, man, probabilities, expected, tone):
    desk = open_desk()
    source = open_line(desk, CALLER)
    source.play(man[:48000])
    before = tags(desk)
    spans = tuple((turn.start_sample, turn.end_sample) for turn in desk.session.shown.turns)
    desk.session.service.receive(TranscriptChanged(source.key, Transcript((LanguageSample(0, spans, probabilities),))))
    assert [text for text in tags(desk) if text not in before] == expected
    assert all(tag.emphasis is tone for tag in desk.headline.tags if tag.text in expected[:1])
    choose_label(desk, "Language not known")
    assert tags(desk) == before


@pytest.mark.parametrize(
    ("name", "notice"),
    [
        ("child-alone", "A child may be on the line"),
        ("handover", "Someone new on the line"),
        ("silent-call", "Open line: no speech from a caller"),
        ("kitchen-fire", None),
    ],
)
def test_what_is_easy_to_miss_is_noticed_quietly(sound, open_desk, name, notice):
    desk, call = open_desk(), next(call for call in demo_calls() if call.name == name)
    open_line(desk, call.setup).play(*np.array_split(call.samples(), 4))
    desk.settle()
    assert [tag.text for tag in desk.headline.tags if tag.emphasis is Emphasis.NOTICE] == [notice] * bool(notice)
    assert not sound.played().any() and not desk.window.dialogs.current


def test_a_caller_who_has_gone_quiet_is_noticed(sound, open_desk, man):
    desk = open_desk()
    open_line(desk, CALLER).play(man[:32000], *[hiss(8)] * 4)
    assert "Open line: the caller has gone quiet" in tags(desk)


def test_without_the_speech_model_the_page_says_what_it_would_add(desk):
    panel = desk.live.captions
    desk.until(panel.install.isVisible)
    assert panel.remark.text() == WORDS_OFFER
    panel.install.click()
    assert "Language and words" in [each.windowTitle() for each in QApplication.topLevelWidgets() if each.isVisible()]


@pytest.mark.usefixtures("whisper")
def test_captions_come_by_speaker_and_are_stored_only_with_the_audio(sound, open_desk, woman, man):
    desk = open_desk()
    panel = desk.live.captions
    for keep in (False, True):
        source = open_line(desk, TWO_SIDES)
        source.play(*np.array_split(conversation(woman, man, turn_seconds=3, turns=2), 2), np.zeros((12000, 2), "f4"))
        desk.until(lambda: panel.view.toPlainText().count("corner") == 2 and "English" in tags(desk))
        assert [line.split()[1] for line in panel.view.toPlainText().splitlines()][:2] == ["Operator", "Caller"]
        assert DRAFT in panel.remark.text() and not panel.install.isVisible()
        desk.session.service.receive(WordsStatus(behind=(source.key,)))
        desk.until(lambda: "behind" in panel.trouble.text())
        if keep:
            desk.command("k")
        source.end()
        desk.until(lambda: desk.session.focus.last and desk.session.focus.last.saved)
        if not keep:
            assert not any(b"corner" in path.read_bytes() for path in default_library_path().parent.glob("*.sqlite*"))
    desk.quit()
    assert [(call.has_words, call.profile.language) for call in stored_calls()] == [(False, "en"), (True, "en")]
