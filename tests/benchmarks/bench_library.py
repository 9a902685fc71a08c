"""The Review workspace in the real window: 100,000 calls, and importing, opening and panning a one-hour call."""

import os
import random
import sys
import tempfile
import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtWidgets import QApplication

from app.main_window import MainWindow, Page
from app.settings import Settings
from engine.library import Library
from engine.library.library import call_of
from engine.model_file import open_model
from engine.schema.records import Query, Review, SortKey
from engine.schema.voices import ANSWERS, Label
from tests.benchmarks.figure import Figure
from tests.benchmarks.recordings import long_call
from tests.review_support import made_up
from widgets.review.library_page import Tab

_CALLS = 100_000


def fill(library):
    chance, now = random.Random(0), datetime.now(UTC)
    timelines = [made_up(Label.FEMALE, label, turns=2) for label in (*ANSWERS, Label.UNCERTAIN)]
    with library.database.writing():
        for number in range(_CALLS):
            timeline, recorded = chance.choice(timelines), now - timedelta(chance.uniform(1, 365))
            name = f"{recorded:%Y%m%d-%H%M%S}-position-{chance.randint(1, 40)}.wav"
            call = call_of(timeline, f"{number:064}", name, recorded, "", "v1")
            review = (
                Review(None, chance.choice(ANSWERS), note="checked against the log") if number % 10 == 0 else Review()
            )
            library.add(replace(call, confidence=chance.uniform(0.4, 1), review=review), timeline)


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
    stall = _wait(lambda: review.imports.job is None and not review.busy and len(review.page.table.calls.ids) > _CALLS)
    yield Figure("longest stall while a one-hour file imports", 1000 * stall, "ms", at_most=50)
    review.page.table.go_to(review.library.find(Query(recording.name))[0])
    lanes, row = review.review.page.lanes, review.page.table.currentIndex().row()
    yield Figure("opening a one-hour call", _timed(window, lambda: review.page.table.opened.emit(row)), "s", at_most=1)
    loaded = _timed(window, lambda: None, lambda: review.review.audio.loaded)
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
        window = MainWindow(open_model(), Settings(), library.path, live_sources=False)
        window.resize(1340, 720)
        window.show()
        application.processEvents()
        yield from _list_figures(window)
        yield from _call_figures(window, long_call(Path(scratch, "hour.wav"), 60))
        window.close()
