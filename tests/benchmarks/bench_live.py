"""One call through a real PortAudio input and the real window; the same window idle; and a wall of 50 tiles.

CPU is that of the whole process, PortAudio's thread included, as a share of one core.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile

from app.main_window import Page
from engine.schema.events import AudioArrived, CallAnalysed
from engine.sources.demo import busy_room, demo_calls
from tests.benchmarks.figure import Figure
from tests.desk import open_window, run_for, run_until, samples_of
from tests.sound import hiss, private_pulseaudio, pulseaudio_is_installed

CALL_SECONDS, IDLE_SECONDS, WALL_SECONDS = 40, 20, 15


def cpu_percent(seconds, clock=time.process_time):
    before, started = clock(), time.perf_counter()
    run_for(seconds)
    return 100 * (clock() - before) / (time.perf_counter() - started)


class Stopwatch:
    """From PortAudio handing over the oldest sample of a hop to the end of the paint that shows it."""

    def __init__(self, window):
        self.delays, self.frames, self.arrived, waiting = [], 0, None, []
        board, plot = window.session.board, window.live.plot
        apply, paint = board.apply, plot.paintEvent

        def applied(event):
            if isinstance(event, AudioArrived):
                self.arrived = event.arrived
            elif isinstance(event, CallAnalysed) and self.arrived and (event.update.pitch_hz > 0).any():
                waiting.append(self.arrived)
            return apply(event)

        def painted(event):
            paint(event)
            self.frames += 1
            self.delays += [time.monotonic() - arrived for arrived in waiting]
            waiting.clear()

        board.apply, plot.paintEvent = applied, painted


def on_a_sound_card(pulse, folder):
    soundfile.write(folder / "hiss.wav", hiss(IDLE_SECONDS + 10), 8000)
    soundfile.write(folder / "call.wav", np.concatenate([samples_of(call.path) for call in demo_calls()]), 8000)
    pulse.play(folder / "hiss.wav")
    with open_window(input_device=pulse.DEVICE) as window:
        run_for(5)
        assert not window.notices.lines and window.session.idle_level_db is not None
        yield Figure("CPU, idle with an input open on line noise", cpu_percent(IDLE_SECONDS), "%", at_most=1)
        pulse.hush()
        pulse.play(folder / "call.wav")
        run_until(lambda: window.session.shown)
        watch = Stopwatch(window)
        yield Figure("CPU, one live call", cpu_percent(CALL_SECONDS), "%", at_most=15)
        yield Figure("contour drawn", watch.frames / CALL_SECONDS, "frames/s", at_least=30)
        yield Figure("audio arriving to contour drawn, median", 1000 * np.median(watch.delays), "ms")
        yield Figure("the same, 99th percentile", 1000 * np.percentile(watch.delays, 99), "ms", at_most=150)


def measure():
    if pulseaudio_is_installed():
        with private_pulseaudio() as pulse, tempfile.TemporaryDirectory() as folder:
            yield from on_a_sound_card(pulse, Path(folder))
    else:
        print("The figures for a sound card need pulseaudio and libasound2-plugins.", file=sys.stderr)
    with open_window() as window:
        run_for(1)
        yield Figure("CPU, idle with no input", cpu_percent(IDLE_SECONDS / 2), "%", at_most=1)
        window.session.play(busy_room(50))
        window.show_page(Page.LINES)
        run_for(6)
        yield Figure("CPU of the window's thread, wall of 50", cpu_percent(WALL_SECONDS, time.thread_time), "%")
