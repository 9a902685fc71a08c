"""An operator's calls on a sound card, through the real window."""

import threading

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from app.settings import Settings
from engine.library import Library, LibraryError
from engine.schema.events import Marks
from engine.schema.record import CallStatus
from engine.schema.voices import Label
from engine.service import saver
from engine.service.operator_voice import voice_path
from engine.sources.demo import demo_calls
from tests.rig import Source, stored_calls
from tests.sound import FakePortAudio, hiss

CTRL = Qt.KeyboardModifier.ControlModifier


def stored(desk):
    desk.settle()
    desk.until(lambda: all(call.saved for call in desk.session.board.calls.values() if call.ended))
    desk.quit()
    return stored_calls()


def test_nothing_is_captured_until_an_input_is_chosen_and_the_choice_persists(sound, open_desk, woman):
    desk = open_desk()
    assert desk.window.welcome.isVisible() and desk.window.welcome.buttons[0].hasFocus()
    desk.press(",", CTRL)
    dialog = desk.window.dialogs.current
    assert not sound.inputs and QApplication.activeModalWidget() is None
    desk.qtbot.keyClick(dialog.sound.input, Qt.Key.Key_Down)
    desk.qtbot.keyClick(dialog.sound.input, Qt.Key.Key_Return)
    assert Settings.load() == Settings(input_device=FakePortAudio.NAME)
    assert desk.window.dialogs.current.windowTitle() == "Set-up", "a new input is checked at once"

    sound.open_input().deliver(woman[:40000])
    desk.until(lambda: desk.live.voices.value)
    assert desk.headline.words == "Waiting for the caller", "by default, the first voice may be the operator's"


def test_a_call_from_first_word_to_the_library(desk, model, woman):
    desk.hear(np.zeros(8000, np.float32))
    desk.until_it_says("No audio")
    assert "permission" in desk.headline.detail
    desk.hear(hiss(1))
    desk.until_it_says("Listening")
    desk.hear(woman)
    assert (desk.headline.title, desk.headline.words) == ("Caller", "Likely a woman")
    assert desk.live.plot.lines and desk.live.timer.value.startswith("0:0")
    assert sum(vote.share for vote in desk.live.votes.value) == pytest.approx(1)

    desk.hear(hiss(7), hiss(7), hiss(7))
    assert desk.headline.words == "Listening" and not desk.live.plot.lines, "a reading does not outlive its call"
    (call,) = stored(desk)
    assert (call.name, call.label, call.audio_kept) == ("Desk", Label.FEMALE, False)
    assert call.analysis.model_version == model.version


def test_a_correction_wins_on_the_screen_and_is_stored_beside_the_reading(desk, woman, man):
    desk.hear(woman[:32000])
    desk.command("m")
    assert (desk.headline.words, desk.headline.title) == ("Man", "Corrected by the operator")
    desk.command("m")
    assert desk.headline.words == "Likely a woman"
    desk.command("c")
    desk.command("n")
    desk.hear(man[:32000])
    assert desk.headline.words == "Likely a man"
    desk.command("n")
    desk.until_it_says("Listening")
    desk.command("w")
    assert [(c.label, c.review.operator.label) for c in stored(desk)] == [
        (Label.FEMALE, Label.CHILD),
        (Label.MALE, Label.FEMALE),
    ]


def test_typing_meant_for_the_dispatch_program_changes_nothing(desk, woman):
    desk.hear(woman[:32000])
    call, settings = desk.session.shown, desk.session.settings
    for character in "12 kings walk, NJRKSO jumps crow\t \t\r" * 12:
        desk.press({"\t": Qt.Key.Key_Tab, "\r": Qt.Key.Key_Return}.get(character, character))
        assert not (desk.window.call_actions.own_speech or desk.session.player.playing)
    desk.settle()
    assert desk.session.shown is call and call.marks == Marks() and desk.session.settings == settings
    assert desk.live.isVisible() and not desk.window.dialogs.current and not QApplication.activePopupWidget()


def test_keep_works_during_a_call_or_before_the_next_and_for_no_other_call(desk, woman):
    for when in ("during", "never", "after"):
        desk.hear(woman[:24000])
        if when == "during":
            desk.command("k")
        desk.command("n")
        desk.until(lambda: desk.session.shown is None)
        if when == "after":
            desk.command("k")
    desk.until(lambda: "saved with its audio" in desk.live.title.value.note)
    assert [call.audio_kept for call in stored(desk)] == [True, False, True]


def test_audio_that_is_unkept_after_a_rejoin_is_not_stored(desk, woman):
    desk.hear(woman[:32000])
    for key, note in (("k", "being kept"), ("n", "saved with its audio"), ("j", "being kept")):
        desk.command(key)
        desk.until(lambda note=note: note in desk.live.title.value.note)
    desk.command("k")
    desk.command("n")
    desk.until(lambda: "saved without audio" in desk.live.title.value.note)
    assert [call.audio_kept for call in stored(desk)] == [False]


def test_a_rejoined_call_is_one_call_in_the_library(desk, woman):
    desk.hear(woman[:32000])
    desk.command("n")
    desk.hear(woman[32000:])
    desk.command("j")
    desk.until(lambda: desk.session.shown.seconds > 7)
    (call,) = stored(desk)
    assert call.seconds > 7


def test_replay_is_heard_and_never_analysed(desk, sound, woman, man):
    desk.hear(woman, man := man[:64000])
    call = desk.session.shown
    frames = call.timeline.frame_count
    assert not sound.outputs
    desk.command("r")
    desk.until(lambda: len(sound.played()) == 80000)
    said = np.concatenate([woman, man])
    assert np.square(sound.played()).sum() == pytest.approx(np.square(said[-80000:]).sum(), rel=0.05)
    assert call.timeline.frame_count == frames


def test_holding_the_key_leaves_the_operator_out(desk, woman, man):
    desk.qtbot.keyPress(desk.window.focusWidget(), "o", Qt.KeyboardModifier.AltModifier)
    desk.hear(woman[:32000])
    assert desk.headline.words == "Waiting for the caller"
    desk.qtbot.keyRelease(desk.window.focusWidget(), "o")
    desk.hear(hiss(0.5), man[:32000])
    assert desk.headline.words == "Likely a man"


def test_swap_on_both_sides(sound, open_desk):
    desk = open_desk(input_device=FakePortAudio.NAME)
    sound.open_input().deliver(next(call for call in demo_calls() if call.name == "chest-pain").samples()[:68000, 0])
    desk.until_it_says("Likely a man")
    assert desk.headline.title == "Caller (assumed)"
    desk.command("s")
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
    release = Source(desk.session.service, desk.session.service.sources.capture.key).stall()
    desk.until_it_says("Analysis stalled")
    assert not desk.live.voices.value and not desk.live.votes.value
    sound.open_input().deliver(np.tile(woman, 2))
    release.set()
    desk.until_noticed("Overloaded")
    desk.until_it_says("Likely a woman")
    assert desk.session.shown.gaps
    desk.until(lambda: not desk.window.notices.lines)


@pytest.fixture
def full_disk(monkeypatch):
    """Full until it is cleared."""
    full, save = [True], Library.save_live

    def unless_full(library, entries):
        if full:
            raise LibraryError("the disk is full")
        return save(library, entries)

    monkeypatch.setattr(saver, "RETRY_SECONDS", 0.02)
    monkeypatch.setattr(Library, "save_live", unless_full)
    return full


def test_calls_wait_in_memory_while_the_disk_is_full(desk, full_disk, woman):
    desk.hear(woman[:24000])
    desk.command("k")
    desk.command("n")
    desk.until_noticed("the disk is full")
    desk.until(lambda: "not saved yet" in desk.live.title.value.note)
    full_disk.clear()
    desk.until(lambda: not desk.window.notices.lines)
    assert [call.audio_kept for call in stored(desk)] == [True]


def test_quitting_during_a_call_on_a_full_disk_is_refused_once_and_the_call_goes_on(desk, full_disk, woman):
    desk.hear(woman[:24000])
    desk.press("q", CTRL)
    desk.until_noticed("Quit again")
    desk.hear(woman[24000:])
    assert desk.window.isVisible() and desk.session.shown.seconds > 6
    desk.press("q", CTRL)
    assert not desk.window.isVisible() and desk.session.close() == 1


def test_the_window_answers_while_the_library_does_not(desk, monkeypatch, woman):
    release, save = threading.Event(), Library.save_live
    monkeypatch.setattr(Library, "save_live", lambda *given: release.wait(60) and save(*given))
    desk.hear(woman[:32000])
    desk.command("k")
    desk.press("q", CTRL)
    desk.until_noticed("Saving the calls")
    desk.command("c")
    assert desk.headline.words == "Child" and desk.window.isVisible()
    release.set()
    desk.until(lambda: not desk.window.isVisible())


def test_closing_mid_call_stores_it_and_leaves_no_thread(desk, woman):
    desk.hear(woman[:32000])
    desk.command("r")
    desk.window.close()
    desk.until(lambda: not desk.window.isVisible())
    assert desk.session.close() == 0
    assert not {"analysis", "capture", "player", "saver"} & {thread.name for thread in threading.enumerate()}
    assert [(call.label, call.status) for call in stored_calls()] == [(Label.FEMALE, CallStatus.FINISHED)]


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
    desk.command("k")
    assert not desk.session.shown.marks.keep


def test_the_operator_teaches_saves_and_deletes_their_voice(sound, open_desk, woman):
    desk = open_desk(input_device=FakePortAudio.NAME)
    sound.open_input()
    desk.press("g", CTRL)
    dialog = desk.window.dialogs.current
    assert dialog.state.text() == "Your voice is not known yet" and not dialog.save.isEnabled()
    dialog.learn.click()
    desk.until_it_says("Say your greeting")
    sound.open_input().deliver(np.concatenate([woman[:48000], hiss(3)]))
    desk.until(lambda: dialog.state.text() == "Your voice is known")
    assert not voice_path().exists()
    dialog.save.click()
    assert voice_path().exists() and "is saved" in dialog.state.text()
    dialog.forget.click()
    assert not voice_path().exists() and dialog.state.text() == "Your voice is not known yet"
    assert not stored(desk), "a greeting is not a call"


def greet(desk, sound, *channels):
    stream = sound.open_input()
    desk.press("g", CTRL)
    dialog = desk.window.dialogs.current
    dialog.learn.click()
    desk.until_it_says("Say your greeting")
    stream.deliver(*channels)
    desk.until(dialog.finding.text)
    return dialog


def test_the_greeting_finds_the_operators_side_of_a_stereo_tap(sound, open_desk, woman):
    desk = open_desk(input_device=FakePortAudio.NAME, input_channel=None)
    dialog = greet(desk, sound, hiss(9), np.concatenate([woman[:48000], hiss(3)]))
    assert "You are on channel 2" in dialog.finding.text() and desk.session.status.operator_voice.known
    assert Settings.load().input_caller_channel == desk.session.status.input.caller_channel == 0
    assert [words.text().partition("·  ")[2] for _, words in dialog.meters] == ["quiet so far", "a good level"]
    assert dialog.meters[0][0].value < dialog.meters[1][0].value


def test_a_greeting_on_the_channel_that_is_not_in_use_is_pointed_out(sound, open_desk, woman):
    desk = open_desk(input_device=FakePortAudio.NAME)
    dialog = greet(desk, sound, hiss(9), np.concatenate([woman[:48000], hiss(3)]))
    assert dialog.finding.text() == "You are on channel 2, which is not in use."
    assert desk.session.settings.input_channel == 0
    dialog.use_both.click()
    assert (Settings.load().input_channel, Settings.load().input_caller_channel) == (None, 0)
