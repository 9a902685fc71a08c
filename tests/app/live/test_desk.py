"""An operator's calls on a sound card, through the real window."""

import sqlite3
import threading

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from app.live import archive
from app.settings import Settings
from engine.library import Library, LibraryError
from engine.schema.records import Query
from engine.schema.voices import Label
from tests.sound import FakePortAudio, hiss

CTRL = Qt.KeyboardModifier.ControlModifier


def stored(desk):
    desk.until(lambda: not desk.session.archive.waiting)
    with Library() as library:
        return [library.call(number) for number in sorted(library.find(Query()))]


def test_nothing_is_captured_until_an_input_is_chosen_and_the_choice_persists(sound, open_desk, woman):
    desk = open_desk()
    assert desk.window.welcome.isVisible() and desk.window.welcome.demo_button.hasFocus()
    desk.press(",", CTRL)
    dialog = desk.window.dialog
    assert not sound.inputs and QApplication.activeModalWidget() is None
    desk.qtbot.keyClick(dialog.input, Qt.Key.Key_Down)
    desk.qtbot.keyClick(dialog.input, Qt.Key.Key_Return)
    assert Settings.load() == Settings(input_device=FakePortAudio.NAME)

    sound.open_input().deliver(woman[:40000])
    desk.until(lambda: desk.live.voices.voices)
    assert desk.headline.words == "Waiting for the caller", "by default, the first voice may be the operator's"


def test_a_call_from_first_word_to_the_library(desk, woman):
    desk.hear(np.zeros(8000, np.float32))
    desk.until_it_says("No audio")
    assert "permission" in desk.headline.detail
    desk.hear(hiss(1))
    desk.until_it_says("Listening")
    desk.hear(woman)
    assert (desk.headline.title, desk.headline.words) == ("Caller", "Likely a woman")
    assert desk.live.plot.lines and desk.live.timer.text.startswith("0:0")
    assert sum(vote.share for vote in desk.live.votes.votes) == pytest.approx(1) and len(desk.live.votes.votes) == 3

    desk.hear(hiss(7), hiss(7), hiss(7))
    assert desk.headline.words == "Listening" and not desk.live.plot.lines, "a reading does not outlive its call"
    (call,) = stored(desk)
    assert (call.name, call.label, call.audio_kept) == ("Desk", Label.FEMALE, False)
    assert call.model_version == desk.session.engine.model.version


def test_a_correction_wins_on_the_screen_and_is_stored_beside_the_reading(desk, woman, man):
    desk.hear(woman[:32000])
    desk.press("m")
    assert (desk.headline.words, desk.headline.title) == ("Man", "Corrected by the operator")
    desk.press("m")
    assert desk.headline.words == "Likely a woman"
    desk.press("c")
    desk.press("n")
    desk.hear(man[:32000])
    assert desk.headline.words == "Likely a man"
    desk.press("n")
    desk.until_it_says("Listening")
    desk.press("w")
    assert [(c.label, c.review.operator_label) for c in stored(desk)] == [
        (Label.FEMALE, Label.CHILD),
        (Label.MALE, Label.FEMALE),
    ]


def test_keep_works_during_a_call_or_before_the_next_and_for_no_other_call(desk, woman):
    for when in ("during", "never", "after"):
        desk.hear(woman[:24000])
        if when == "during":
            desk.press("k")
        desk.press("n")
        desk.until(lambda: desk.session.shown is None)
        if when == "after":
            desk.press("k")
    assert [call.audio_kept for call in stored(desk)] == [True, False, True]
    desk.until(lambda: "saved with its audio" in desk.live.title.heading.note)


def test_a_rejoined_call_is_one_call_in_the_library(desk, woman):
    desk.hear(woman[:32000])
    desk.press("n")
    desk.hear(woman[32000:])
    desk.press("j")
    desk.until(lambda: desk.session.shown.seconds > 7)
    desk.window.close()
    (call,) = stored(desk)
    assert call.seconds > 7


def test_replay_is_heard_and_never_analysed(desk, sound, woman, man):
    desk.hear(woman, man)
    call = desk.session.shown
    heard, frames = call.recent_audio(10)[:, 0], call.timeline.frame_count
    assert not sound.outputs
    desk.press("r")
    desk.until(lambda: len(sound.played()) == 80000)
    np.testing.assert_allclose(sound.played(), heard)
    assert call.timeline.frame_count == frames


def test_holding_the_key_leaves_the_operator_out(desk, woman, man):
    desk.qtbot.keyPress(desk.window.focusWidget(), "o")
    desk.hear(woman[:32000])
    assert desk.headline.words == "Waiting for the caller"
    desk.qtbot.keyRelease(desk.window.focusWidget(), "o")
    desk.hear(hiss(0.5), man[:32000])
    assert desk.headline.words == "Likely a man"


def test_swap_on_both_sides(sound, open_desk, woman, man):
    desk = open_desk(input_device=FakePortAudio.NAME)
    sound.open_input().deliver(np.concatenate([woman[:32000], hiss(0.6), man[:40000]]))
    desk.until_it_says("Likely a man")
    assert desk.headline.title == "Caller (assumed)"
    desk.press("s")
    desk.until_it_says("Likely a woman")
    assert desk.headline.title == "Caller"


def test_unplugging_is_said_and_keeps_the_reading(desk, sound, woman):
    desk.hear(woman[:32000])
    sound.unplug()
    desk.until_noticed("Headset")
    assert desk.headline.words == "Likely a woman"
    sound.plugged = True
    desk.hear(woman[32000:])
    desk.until(lambda: not desk.window.notices.lines)


def test_a_stall_hides_the_reading_and_an_overload_is_shown_until_it_passes(desk, sound, woman):
    desk.hear(woman[:32000])
    release = threading.Event()
    desk.session.shown.feed.later(lambda: release.wait(60))
    desk.until_it_says("Analysis stalled")
    assert not desk.live.voices.voices and not desk.live.votes.votes
    sound.open_input().deliver(np.tile(woman, 2))
    release.set()
    desk.until_noticed("Overloaded")
    desk.until_it_says("Likely a woman")
    assert desk.session.shown.gaps
    desk.until(lambda: not desk.window.notices.lines)


def test_calls_wait_in_memory_while_the_disk_is_full(desk, monkeypatch, woman):
    monkeypatch.setattr(archive, "RETRY_SECONDS", 0.02)

    def full(*_, **__):
        raise LibraryError("the disk is full") from sqlite3.OperationalError()

    with monkeypatch.context() as patch:
        patch.setattr(Library, "store_live_call", full)
        desk.hear(woman[:24000])
        desk.press("k")
        desk.press("n")
        desk.until_noticed("the disk is full")
        assert "not saved yet" in desk.live.title.heading.note
        assert not desk.window.close()
        desk.until_noticed("Quit again")
    assert [call.audio_kept for call in stored(desk)] == [True]
    desk.until(lambda: not desk.session.archive.problem)


def test_closing_mid_call_stores_it_and_leaves_no_thread(desk, woman):
    desk.hear(woman[:32000])
    desk.press("r")
    desk.window.close()
    assert not {"engine", "capture", "player", "archive"} & {thread.name for thread in threading.enumerate()}
    assert [call.label for call in stored(desk)] == [Label.FEMALE]


def test_a_retention_limit_deletes_nothing_until_it_is_confirmed(sound, open_desk):
    desk = open_desk()
    desk.window.open_settings()
    dialog = desk.window.dialog
    dialog.call_days.stepUp()
    dialog.save.click()
    assert "for good" in dialog.problem.text() and Settings.load().retain_calls_days is None
    dialog.save.click()
    assert Settings.load().retain_calls_days == 1


def test_a_change_of_theme_reaches_the_plot_and_persists(desk):
    def lightness():
        return desk.live.plot.grab().toImage().pixelColor(2, 2).lightness()

    assert lightness() < 60
    desk.press("t", CTRL)
    assert lightness() > 200 and Settings.load().theme == "light"


def test_review_opens_in_the_window_and_the_live_keys_rest_there(desk, woman):
    desk.hear(woman[:32000])
    desk.press("3", CTRL)
    assert desk.window.review.isVisible()
    desk.press("k")
    assert not desk.session.shown.keep
