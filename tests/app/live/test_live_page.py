"""When the Live page's words change, and that they are true of the call."""

import numpy as np
import pytest
from PySide6.QtCore import QTimer
from PySide6.QtGui import QTextDocumentFragment

from engine.schema.voices import CallSetup, Label, Sides
from tests.rig import Source
from tests.sound import hiss


def show_phone_call(desk, setup):
    source = Source.call(desk.session.service, setup)
    desk.until(lambda: source.key in desk.session.board.calls)
    desk.session.choose(source.key)
    return source


def test_a_changed_reading_shows_at_once_and_more_audio_only_moves_the_plots(sound, open_desk, woman):
    desk = open_desk()
    source = show_phone_call(desk, CallSetup(8000, sides=Sides.CALLER_ONLY))
    for timer in desk.session.findChildren(QTimer):
        timer.stop()  # so that only events refresh the page
    changes = []
    desk.session.changed.connect(lambda: changes.append(desk.session.shown))
    for block in np.split(woman[:32000], 50):
        source.play(block)
        desk.settle()
        assert desk.headline.symbol is desk.session.shown.timeline.shown.reading.label
    assert desk.headline.symbol is Label.FEMALE and 0 < len(changes) < 25
    assert desk.live.timer.value == "0:04" and desk.live.plot.lines


@pytest.mark.parametrize(
    ("caller_channel", "detail"),
    [(None, "The first voice is taken to be the operator’s"), (1, "Only the caller’s side is read")],
)
def test_waiting_says_how_the_caller_will_be_found(sound, open_desk, woman, caller_channel, detail):
    desk = open_desk()
    source = show_phone_call(desk, CallSetup(8000, 2, Sides.BOTH, caller_channel))
    source.play(np.column_stack([woman[:16000], hiss(2)]))
    desk.settle()
    desk.until_it_says("Waiting for the caller")
    assert desk.headline.detail == detail


def test_a_silent_phone_call_does_not_blame_the_microphone(sound, open_desk):
    desk = open_desk()
    show_phone_call(desk, CallSetup(8000)).play(np.zeros(24000, np.float32))
    desk.until_it_says("No audio")
    assert desk.headline.detail == "The line is silent"


def test_a_notice_stays_text_in_the_strips_tool_tip(sound, open_desk):
    desk, notice = open_desk(), "<b>call.wav & <!--: not a recording"
    desk.window.switch_strip()
    desk.session.say(notice)
    assert QTextDocumentFragment.fromHtml(desk.window.strip.toolTip()).toPlainText() == notice
