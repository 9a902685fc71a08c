"""The Review workspace in the real window: up to a million calls, and importing and panning a one-hour call."""

import os
import random
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtWidgets import QApplication

from app.commands.launch import exempt_from_collection
from app.main_window import MainWindow, Page
from app.settings import Settings
from engine.library import Library
from engine.library.catalogue import FACTS, pack_facts
from engine.library.timelines import pack_timeline
from engine.model_file import open_model
from engine.schema import codec
from engine.schema.queries import SortKey
from engine.schema.record import Answers, CallAnalysis, CallRecord, DateSource, Review
from engine.schema.timeline import Timeline
from engine.schema.voices import ANSWERS, Label
from engine.schema.words import NOTHING_HEARD
from tests import postgres
from tests.benchmarks.figure import Figure
from tests.benchmarks.recordings import long_call
from tests.review_support import journal_for, made_up
from widgets.review.library_page import LibraryTab

_CALLS, _MANY_CALLS, _KINDS, _DESKS = 100_000, 1_000_000, 400, 40
_WORDS = "my neighbour has fallen on the stairs and is not answering please send someone to the corner of the road "


def fill(library, calls):
    """A few calls are saved, and copied by SQL over a year. One in twenty has 150 words.

    A list reads records only for the rows in view, so only the latest 100,000 calls get theirs, to save the disk.
    """
    chance, now, change = random.Random(0), datetime.now(UTC), library.database.change
    with library.database.writing():
        kinds = []
        for number in range(_KINDS):
            timeline = made_up(
                Label.FEMALE, chance.choice((*ANSWERS, Label.UNCERTAIN)), confidence=chance.uniform(0.4, 1)
            )
            checked = Review(supervisor=Answers(chance.choice(ANSWERS)), note="checked against the log")
            analysis, review = CallAnalysis.of(timeline, "v1"), Review() if number % 11 else checked
            call = CallRecord(
                str(number), f"position-{number % _DESKS}", now, DateSource.LIVE, now, 12, analysis, review
            )
            library.save(call, pack_timeline(timeline))
            kinds.append(pack_facts(call))
        facts, random_numbers = (
            np.frombuffer(b"".join(kinds) * (calls // _KINDS), FACTS).copy(),
            np.random.default_rng(0),
        )
        recent = np.arange(calls) < _CALLS  # in no order, which is the slowest to sort
        facts["recorded_at"] -= 86_400 * np.where(recent, 0, 365 * _CALLS / calls)
        facts["recorded_at"] -= (
            86_400 * 365 * random_numbers.random(calls) * np.where(recent, _CALLS, calls - _CALLS) / calls
        )
        facts["seconds"] = random_numbers.uniform(5, 600, calls)
        columns = "recorded_at, label, confidence, state, needs_a_look, people_label, seconds, desk, name"
        change(f"""
            INSERT INTO calls ({columns})
            WITH RECURSIVE copies (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < {calls // _KINDS - 1})
            SELECT {columns} FROM copies CROSS JOIN calls ORDER BY n, id
        """)
        change(f"""
            INSERT INTO descriptions SELECT id, '20260131-' || id || '.wav ' || searchable
            FROM calls JOIN descriptions ON call = (id - 1) % {_KINDS} + 1 WHERE id > {_KINDS} ORDER BY id
        """)
        change("DELETE FROM catalogue")
        size = FACTS.itemsize
        change(
            f"INSERT INTO catalogue SELECT id, 0, substr(?, (id - 1) * {size} + 1, {size}) FROM calls", facts.tobytes()
        )
        change(f"""
            INSERT INTO records SELECT id, 'copy ' || id, NULL, first_stored_at, record
            FROM calls JOIN records ON call = (id - 1) % {_KINDS} + 1 WHERE id BETWEEN {_KINDS + 1} AND {_CALLS}
        """)
        empty = codec.to_msgpack(NOTHING_HEARD)
        change("INSERT INTO transcripts SELECT id, ?, ? FROM calls WHERE id % 20 = 0", _WORDS * 7, empty)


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


def _list_figures(window, calls, database):
    """From each change until the list has been drawn."""
    which, many = f"{calls:,} calls in {database}", calls > _CALLS
    opening = _timed(window, lambda: window.show_page(Page.REVIEW))
    yield Figure(f"opening Review on {which}", opening, "s", at_most=None if many else 1)
    page = window.review.page
    assert len(page.table.calls.ids) == calls
    filters, times = page.filters, []
    boxes = (filters.days, filters.reading, filters.confidence, filters.state, filters.desk, filters.times, page.tabs)
    for box, index in zip(boxes, (4, 1, 2, 1, 1, 1, 1), strict=True):
        times += [_timed(window, lambda box=box, place=place: box.setCurrentIndex(place)) for place in (index, 0)]
    yield Figure(f"slowest of {len(times)} filters on them", 1000 * max(times), "ms", at_most=500 if many else 100)
    texts = ("p", "position-7 2", "log", "stairs", "")
    times = [_timed(window, lambda text=text: filters.search.setText(text)) for text in texts]
    yield Figure(f"slowest of {len(times)} searches", 1000 * max(times), "ms", at_most=500 if many else 100)
    sorts = [_timed(window, lambda key=key: page.table.sort_by(key)) for key in reversed(SortKey)]
    yield Figure("slowest sort", 1000 * max(sorts), "ms")
    yield Figure("statistics", 1000 * _timed(window, lambda: page.tabs.setCurrentIndex(LibraryTab.STATISTICS)), "ms")
    _timed(window, lambda: page.tabs.setCurrentIndex(LibraryTab.CALLS))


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


@contextmanager
def _window_on(location, calls, server=None):
    with Library(location) as library:
        fill(library, calls)
    if server:
        server.run("VACUUM ANALYZE", url=location)  # as autovacuum would have
        location = server.user(location, "supervisor")
    window = MainWindow(open_model(), Settings(), location, live_sources=False)
    window.resize(1340, 720)
    window.show()
    QApplication.processEvents()
    exempt_from_collection()
    yield window
    window.close()


def measure():
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    _application = QApplication.instance() or QApplication([])
    with tempfile.TemporaryDirectory() as scratch:
        yield from _saving_figures(Path(scratch, "live.sqlite"))
        with _window_on(Path(scratch, "library.sqlite"), _CALLS) as window:
            yield from _list_figures(window, _CALLS, "SQLite")
            yield from _call_figures(window, long_call(Path(scratch, "hour.wav"), 60))
        with _window_on(Path(scratch, "million.sqlite"), _MANY_CALLS) as window:
            yield from _list_figures(window, _MANY_CALLS, "SQLite")
    if postgres.is_installed():
        with (
            closing(postgres.Server("fsync=off unix_socket_directories=")) as server,
            server.database() as url,
            _window_on(url, _MANY_CALLS, server) as window,
        ):
            yield from _list_figures(window, _MANY_CALLS, "PostgreSQL")
