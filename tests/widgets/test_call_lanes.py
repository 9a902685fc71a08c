"""The lanes, painted at one pixel for each tenth of a second."""

import numpy as np
import pytest
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QImage, QPainter

from engine.schema.record import Gap
from engine.schema.timeline import NO_VOICE, Timeline
from engine.schema.voices import Label, Reading, Role, ShownReading, Voice
from widgets.call_lanes import paint_gaps, paint_reading_lane, paint_voice_lane
from widgets.theme import theme

WOMAN, MAN = Reading(Label.FEMALE, (0.95, 0.05, 0.0)), Reading(Label.MALE, (0.4, 0.6, 0.0))
VOICES = (Voice(0, 0, Role.OPERATOR, False, WOMAN), Voice(1, 0, Role.CALLER, False, MAN))


@pytest.fixture
def call():
    """The operator speaks for 3 s with a breath in the middle, and the caller from 5 s to the end at 8 s."""
    ids = np.full((1, 400), NO_VOICE, np.int16)
    ids[0, :70], ids[0, 90:150], ids[0, 250:] = 0, 0, 1
    frames = np.zeros(ids.shape, np.float32)
    return Timeline.restore(frames, frames, ids, [ShownReading(0, WOMAN, 0), ShownReading(44000, MAN, 1)], VOICES)


def painted(paint, *what):
    image = QImage(100, 10, QImage.Format.Format_RGB32)
    image.fill(QColor(theme().raised))
    with QPainter(image) as painter:
        paint(painter, QRectF(image.rect()), np.linspace(0, 10, 101), *what)
    return lambda seconds, row=9: image.pixelColor(round(seconds * 10), row).name()


def test_a_turn_is_unbroken_and_nothing_is_drawn_between_turns_or_past_the_end(qapp, call):
    at, colours = painted(paint_voice_lane, call, VOICES), theme()
    assert [at(1), at(1.6), at(6)] == [colours.operator, colours.operator, colours.voices[0]]
    assert at(4) == at(9) == colours.raised


def test_the_fill_is_the_confidence_and_the_operators_reading_is_not_in_a_callers_colour(qapp, call):
    at = painted(paint_reading_lane, call, VOICES)
    assert at(7, row=1) == at(9) == theme().raised != at(7)
    assert at(1) != painted(paint_reading_lane, call, ())(1)


def test_even_a_short_gap_is_marked(qapp):
    at = painted(paint_gaps, [Gap(16100, 16200)])
    assert at(1.8) == at(2.2) == theme().raised != at(2)


def test_an_empty_call_draws_nothing(qapp):
    for lane in (paint_voice_lane, paint_reading_lane):
        assert painted(lane, Timeline(), ())(5) == theme().raised
