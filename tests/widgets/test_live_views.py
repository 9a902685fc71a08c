from itertools import pairwise

import numpy as np
import pytest
from PySide6.QtGui import QColor

from engine.schema.timeline import Timeline
from engine.schema.voices import ANSWERS, Label, Reading, Reason, Role, Voice, Vote
from engine.schema.wording import REASONS, clock, percent
from widgets.contour import RANGES_HZ, contour_paths, height_of
from widgets.headline import Headline
from widgets.pitch_plot import PitchPlot
from widgets.recent_lanes import RecentLanes
from widgets.theme import THEMES, theme
from widgets.vote_list import VoteList
from widgets.wall import TileContent, Wall


def test_the_contour_has_gaps_where_unvoiced_and_a_line_for_each_voice():
    pitch_hz = np.array([[100, 101, np.nan, 102, 103, 210, 211, 200, 201]], np.float32)
    voices = np.array([[0, 0, -1, 0, 0, 0, 0, 1, 1]], np.int16)
    paths = dict(contour_paths(Timeline.restore(pitch_hz, pitch_hz * 0, voices, [], ()), -5, 9))
    assert {voice: len(path.toSubpathPolygons()) for voice, path in paths.items()} == {0: 3, 1: 1}
    assert height_of(200) - height_of(100) == pytest.approx(height_of(400) - height_of(200))


@pytest.mark.parametrize("reason", Reason)
def test_uncertain_gives_its_reason_and_no_confidence(reason):
    headline = Headline.of(Reading(Label.UNCERTAIN, (0.7, 0.2, 0.1), 2.0, reason))
    assert (headline.words, headline.confidence) == ("Uncertain", "")
    assert headline.detail == REASONS[reason]


@pytest.mark.parametrize("count", [1, 4, 7])
def test_every_vote_has_a_row_whatever_its_scorer(qtbot, count):
    qtbot.addWidget(votes := VoteList())
    votes.show_value(tuple(Vote(f"scorer{n}", (1.0, 0.0, 0.0), 1 / count) for n in range(count)))
    image = votes.grab().toImage()
    bar = [image.pixelColor(votes.width() // 2, y) == theme().label_colour(Label.FEMALE) for y in range(image.height())]
    assert np.count_nonzero(np.diff(bar, append=False)) == 2 * count
    assert f"Scorer{count - 1}: Woman" in votes.accessibleDescription()


def test_figures():
    assert [percent(0.996), percent(0.5), clock(59.9), clock(3661)] == ["99%", "50%", "0:59", "1:01:01"]


def luminance(colour):
    channels = np.array(QColor(colour).getRgbF()[:3])
    return np.where(channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4) @ [
        0.2126,
        0.7152,
        0.0722,
    ]


@pytest.mark.parametrize("colours", THEMES.values(), ids=THEMES)
def test_text_has_the_contrast_that_wcag_aa_asks(colours):
    for ink in (colours.text, colours.muted, colours.warning, colours.danger, *map(colours.label_colour, ANSWERS)):
        for paper in (colours.card, colours.window):
            dark, light = sorted([luminance(ink), luminance(paper)])
            assert (light + 0.05) / (dark + 0.05) >= 4.5


@pytest.mark.parametrize(("count", "size"), [(50, (1312, 620)), (100, (1892, 940))])
def test_a_room_of_desks_fits_its_screen_and_nothing_moves_as_calls_come_and_go(qtbot, count, size):
    qtbot.addWidget(wall := Wall())
    wall.resize(*size)
    wall.show()
    wall.show_desks([TileContent(f"Desk {number}") for number in range(count)])
    qtbot.waitUntil(wall.desks["Desk 7"].isVisible)
    places = [tile.geometry() for tile in wall.desks.values()]
    assert all(map(wall.viewport().rect().contains, places))
    face = TileContent("Desk 7", Headline.of(Reading(Label.LISTENING)), "0:00", timeline=Timeline())
    for key in ("first", "second"):
        wall.show_call(key, face)
    qtbot.waitUntil(wall.tiles["second"].isVisible)
    wall.remove_call("first")
    assert wall.tiles["second"].geometry() == places[7]
    assert [tile.geometry() for tile in wall.desks.values()] == places


@pytest.mark.parametrize("colours", THEMES.values(), ids=THEMES)
def test_a_role_has_one_colour_whoever_speaks_first(colours):
    def colours_of(*roles):
        voices = [Voice(number, 0, role, False, Reading(Label.MALE)) for number, role in enumerate(roles)]
        return [colours.voice_colour(voice.id, voices).name() for voice in voices]

    assert colours_of(Role.OPERATOR, Role.CALLER) == colours_of(Role.CALLER, Role.OPERATOR)[::-1]
    assert len(set(colours_of(Role.OPERATOR, Role.CALLER, Role.CALLER, Role.UNKNOWN, Role.UNKNOWN))) == 5


def test_the_ranges_overlap_and_the_lanes_share_the_contours_time_axis(qtbot):
    assert all(lower[3] > higher[2] for lower, higher in pairwise(RANGES_HZ))
    ids = np.full((1, 1000), -1, np.int16)
    ids[0, 700:800] = 0
    voices = (Voice(0, 0, Role.CALLER, False, Reading(Label.MALE)),)
    timeline = Timeline.restore(np.where(ids == 0, 120, np.nan), ids * 0.0, ids, [], voices)
    spans = []
    for chart, more in ((RecentLanes(), ()), (PitchPlot(), (False,))):
        qtbot.addWidget(chart)
        chart.resize(600, 200)
        chart.show()
        chart.show_call(timeline, voices, (), *more)
        image = chart.grab().toImage()
        pixels = np.frombuffer(image.constBits(), np.uint32).reshape(image.height(), -1)
        spans.append(np.flatnonzero((pixels == theme().voice_colour(0, voices).rgba()).any(axis=0))[[0, -1]])
    assert spans[0] == pytest.approx(spans[1], abs=3)
