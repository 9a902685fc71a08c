"""The Review workspace in the real window: 100,000 calls, and importing, opening and panning a one-hour call."""

import os
import random
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtWidgets import QApplication

from app.main_window import MainWindow, Page
from app.settings import Settings
from engine.library import Library
from engine.library.timelines import pack_timeline
from engine.model_file import open_model
from engine.schema.queries import SortKey
from engine.schema.record import Answers, CallAnalysis, CallRecord, DateSource, Review
from engine.schema.timeline import Timeline
from engine.schema.voices import ANSWERS, Label
from tests.benchmarks.figure import Figure
from tests.benchmarks.recordings import long_call
from tests.review_support import journal_for, made_up
from widgets.review.library_page import Tab

_CALLS = 100_000


def fill(library):
    chance, now = random.Random(0), datetime.now(UTC)
    timelines = [
        made_up(Label.FEMALE, label, turns=2, confidence=chance.uniform(0.4, 1))
        for label in (*ANSWERS, Label.UNCERTAIN) * 100
    ]
    analyses = [(CallAnalysis.of(timeline, "v1"), pack_timeline(timeline)) for timeline in timelines]
    with library.database.writing():
        for number in range(_CALLS):
            (analysis, packed), recorded = chance.choice(analyses), now - timedelta(chance.uniform(1, 365))
            name = f"{recorded:%Y%m%d-%H%M%S}-position-{chance.randint(1, 40)}.wav"
            checked = Review(supervisor=Answers(chance.choice(ANSWERS)), note="checked against the log")
            review = Review() if number % 10 else checked
            library.save(CallRecord(f"{number:064}", name, recorded, DateSource.NAME, now, 6, analysis, review), packed)


def _saving_figures(path):
    """One save of a running call with its audio kept, early and late, on this thread and with the disk's sync."""
    audio = np.random.default_rng(0).integers(-3000, 3000, (3700 * 8000, 1), np.int16)
    with Library(path) as library:
        for turns, when in ((4, "after 12 s"), (1200, "after an hour")):
            whole, times = made_up(Label.FEMALE, Label.MALE, turns=turns + 10), []
            journal = journal_for(whole)
            for turn in range(turns, turns + 10):
                arrays = (each[:, : turn * 150] for each in (whole.pitch_hz, whole.level_db, whole.voice_ids))
                timeline, started = Timeline.restore(*arrays, whole.readings[:turn], whole.voices), time.perf_counter()
                library.save_live([journal.entry(timeline, turn * 24_000, audio=audio[: turn * 24_000])])
                times.append(time.perf_counter() - started)
            yield Figure(f"saving 3 s more of a live call, {when}", 1000 * np.median(times), "ms")


def _wait(condition):
    """Returns the longest time for which the window did not answer."""
    loop, ticks = QEventLoop(), [time.perf_counter()]
    timer = QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: (ticks.append(time.perf_counter()), condition() and loop.quit()))
    timer.start()
    loop.exec()
    timer.stop()
    return max(later - earlier for earlier, later in pairwise(ticks))


def _timed(window, action, done=lambda: True):
    """Until the result has been drawn."""
    started = time.perf_counter()
    action()
    _wait(lambda: not window.review.busy and done())
    QApplication.processEvents()
    return time.perf_counter() - started


def _list_figures(window):
    yield Figure(
        f"opening Review on {_CALLS:,} calls", _timed(window, lambda: window.show_page(Page.REVIEW)), "s", at_most=1
    )
    page = window.review.page
    assert len(page.table.calls.ids) == _CALLS
    filters, times = page.filters, []
    for box, index in (
        (filters.days, 4),
        (filters.reading, 1),
        (filters.confidence, 2),
        (filters.state, 1),
        (page.tabs, 1),
    ):
        times += [_timed(window, lambda box=box, place=place: box.setCurrentIndex(place)) for place in (index, 0)]
    times += [
        _timed(window, lambda text=text: filters.search.setText(text)) for text in ("p", "position-7 2", "log", "")
    ]
    yield Figure("slowest of 14 filters", 1000 * max(times), "ms", at_most=100)
    sorts = [_timed(window, lambda key=key: page.table.sort_by(key)) for key in reversed(SortKey)]
    yield Figure("slowest sort", 1000 * max(sorts), "ms")
    yield Figure("statistics", 1000 * _timed(window, lambda: page.tabs.setCurrentIndex(Tab.STATISTICS)), "ms")
    _timed(window, lambda: page.tabs.setCurrentIndex(Tab.CALLS))


def _call_figures(window, recording):
    review = window.review
    QTimer.singleShot(0, lambda: review.imports.add([recording]))
    stall = _wait(lambda: not review.imports.busy and not review.busy and len(review.page.table.calls.ids) > _CALLS)
    yield Figure("longest stall while a one-hour file imports", 1000 * stall, "ms", at_most=50)
    review.page.table.go_to(_CALLS + 1)
    lanes, row = review.review.page.lanes, review.page.table.currentIndex().row()
    yield Figure("opening a one-hour call", _timed(window, lambda: review.page.table.opened.emit(row)), "s", at_most=1)
    loaded = _timed(window, lambda: None, lambda: review.review.sound.loaded)
    yield Figure("its whole waveform follows after", loaded, "s")
    rates = []
    for span in (1, 10, 59, 120, 900, 3500):
        started = time.perf_counter()
        for start in np.linspace(0, min(span, lanes.length - span), 60):
            lanes.look_at(start, span)
            lanes.repaint()
        rates.append(60 / (time.perf_counter() - started))
    yield Figure("panning it, at the slowest of six zooms from 1 s to 58 min", min(rates), "frames/s", at_least=30)


def measure():
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    application = QApplication.instance() or QApplication([])
    with tempfile.TemporaryDirectory() as scratch:
        with Library(Path(scratch, "library.sqlite")) as library:
            fill(library)
        yield from _saving_figures(Path(scratch, "live.sqlite"))
        window = MainWindow(open_model(), Settings(), library.location, live_sources=False)
        window.resize(1340, 720)
        window.show()
        application.processEvents()
        yield from _list_figures(window)
        yield from _call_figures(window, long_call(Path(scratch, "hour.wav"), 60))
        window.close()
