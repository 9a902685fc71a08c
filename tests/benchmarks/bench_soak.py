"""A twelve-hour shift on a sound card's line, and one call of four hours, fed through the real window at full speed.

CALLERSCOPE_SOAK_HOURS sets a shorter shift; the long call is a third of it.
"""

import os
import random
import time

import numpy as np
import psutil
from PySide6.QtWidgets import QApplication

from app.main_window import Page
from engine.schema.voices import CallSetup, Label, Sides
from engine.sources.demo import demo_calls
from tests.benchmarks.figure import Figure
from tests.desk import open_window, run_for, run_until, samples_of
from tests.rig import Source, stored_calls
from tests.sound import fake_portaudio, hiss

HOURS = float(os.environ.get("CALLERSCOPE_SOAK_HOURS", 12))
SETUP = CallSetup(8000, sides=Sides.BOTH)


def feed_through(feed, samples, block_seconds=8):
    """The window takes in and paints each block before the next is sent."""
    for block in np.array_split(samples, max(1, len(samples) // (block_seconds * 8000))):
        feed.play(block)
        QApplication.processEvents()
        QApplication.sendPostedEvents()
    run_for(0)


def holdings():
    process = psutil.Process()
    handles = process.num_handles() if os.name == "nt" else process.num_fds()
    return np.array([process.memory_info().rss / 2**20, process.num_threads(), handles])


def shift(window, sound, recordings):
    """Calls of 40 to 150 s, with one to three minutes between them, and an operator who uses the keys."""
    session, chance, silence = window.session, random.Random(0), hiss(180)
    line = Source.sound_card(session.service, SETUP, 20)
    seconds, calls, readings = 0.0, 0, []
    while seconds < HOURS * 3600:
        talk = np.resize(chance.choice(recordings), chance.randrange(40, 150) * 8000)
        pause = silence[: chance.randrange(60, 180) * 8000]
        window.show_page(Page.LINES if calls % 5 == 4 else Page.LIVE)
        feed_through(line, talk)
        assert session.shown and not session.shown.failed
        if calls % 8 == 0:
            window.call_actions.keep()
            window.call_actions.correct(Label.CHILD)
            window.call_actions.replay()
        feed_through(line, pause)
        run_until(lambda: session.focus.last.saved and not session.player.playing)
        for stream in sound.outputs:
            stream.written.clear()
        assert session.shown is None
        seconds, calls = seconds + (len(talk) + len(pause)) / 8000, calls + 1
        readings.append((seconds / (HOURS * 3600), holdings()))
    # The least over two twelfths, because the audio output comes and goes with replays.
    early = np.min([held for part, held in readings if 1 / 12 <= part <= 3 / 12], axis=0)
    late = np.min([held for part, held in readings if part >= 10 / 12], axis=0)
    yield Figure(f"calls stored in {HOURS:g} hours", len(stored_calls(window.library)), "calls")
    yield Figure("memory after the first twelfth", early[0], "MiB")
    yield Figure("growth from then to the end: memory", late[0] - early[0], "MiB", at_most=10)
    yield Figure("growth: threads", late[1] - early[1], "threads", at_most=0)
    yield Figure("growth: file handles", late[2] - early[2], "handles", at_most=0)


def long_call(window, recording):
    """The same five minutes are timed near its start and at its end, a second at a time."""
    feed = Source.call(window.session.service, SETUP, "Desk")
    run_until(lambda: feed.key in window.session.board.calls)
    window.session.choose(feed.key)
    window.show_page(Page.LIVE)
    stretch = np.tile(recording, round(300 * 8000 / len(recording)))

    def cost():
        before = time.process_time()
        feed_through(feed, stretch, block_seconds=1)
        return 1000 * (time.process_time() - before) / (len(stretch) / 8000)

    feed_through(feed, stretch[: len(stretch) // 2])  # until the history is as full as it gets
    early = cost()
    while window.session.shown.seconds < HOURS * 1200 - 300:
        feed_through(feed, stretch)
    late = cost()
    yield Figure(f"a call of {window.session.shown.seconds / 3600:.1f} hours: CPU per second, early", early, "ms")
    yield Figure("at its end, against that", late / early, "times", at_most=1.15)


def measure():
    recordings = [samples_of(call.path) for call in demo_calls()]
    with fake_portaudio() as sound, open_window() as window:
        yield from shift(window, sound, recordings)
        yield from long_call(window, max(recordings, key=len))
