"""How far captions trail the demo's calls, played at their own pace, and how long a signal takes.

The captions need `callerscope words install`.
"""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from unittest import mock

import numpy as np

from engine.model_file import open_model
from engine.schema.events import AudioArrived, CallAnalysed, CallOpened, Origin
from engine.schema.words import TranscriptChanged, WordsOptions, languages_of
from engine.service.service import CallService
from engine.service.state import CallBoard
from engine.sources.demo import demo_calls
from engine.units import RATE_HZ
from engine.words.installed import installed_model
from tests.benchmarks.figure import Figure
from tests.desk import open_window, run_until
from tests.sound import FakePortAudio, fake_portaudio
from tests.support import ROOT

LOADING_SECONDS, BETWEEN_SECONDS = 6, 3


class Listener:
    """Times a service's events. A line's caption has come when there are words from its last second."""

    def __init__(self, calls):
        self.captions, self.languages, self.updates = [], [], []
        self._calls, self._board = iter(calls), CallBoard()

    def __call__(self, event):
        now, call = time.monotonic(), hasattr(event, "key") and self._board.apply(event)
        if isinstance(event, CallOpened):
            self._key, self._began, self._waiting, self._named = event.key, now, list(next(self._calls).lines), False
            self._arrived, self._caller_began = None, self._waiting[1].start_sample / RATE_HZ
        elif isinstance(event, AudioArrived):
            self._arrived = event.arrived
        elif isinstance(event, CallAnalysed) and self._arrived:
            self.updates.append(now - self._arrived)
        elif isinstance(event, TranscriptChanged) and event.key == self._key:
            ends = [(phrase.channel, phrase.words[-1].end_sample) for phrase in event.transcript.phrases or ()]
            for line in list(self._waiting):
                if any(channel == line.channel and end > line.end_sample - RATE_HZ for channel, end in ends):
                    self._waiting.remove(line)
                    self.captions.append(now - self._began - line.end_sample / RATE_HZ)
            if not self._named and languages_of(call.timeline.shown.voice, event.transcript.languages, call.turns):
                self._named = True
                self.languages.append(now - self._began - self._caller_began)


def play(calls, options):
    listener = Listener(calls)
    service = CallService(open_model(), listener)
    service.find_words(options)
    time.sleep(LOADING_SECONDS)
    service.sources.play([[replace(c.cue("", BETWEEN_SECONDS), origin=Origin.RECORDING, script=()) for c in calls]])
    while service.sources.status().playing:
        time.sleep(0.2)
    service.close()
    return listener


def captions():
    calls = demo_calls()
    heard, plain = play(calls, WordsOptions(words=True, own_languages=("en",))), play(calls[:3], None)
    lines = sum(len(call.lines) for call in calls)
    yield Figure(f"lines captioned by {installed_model()}, of {lines}", len(heard.captions), "", at_least=lines)
    yield Figure("end of a turn to its caption, median", np.median(heard.captions), "s", at_most=3)
    yield Figure("the same, longest", max(heard.captions), "s")
    yield Figure(
        f"caller's first word to their language, median of {len(heard.languages)}", np.median(heard.languages), "s"
    )
    for name, listener in (("with", heard), ("without", plain)):
        yield Figure(
            f"audio to its analysis {name} captions, 99th percentile", 1000 * np.percentile(listener.updates, 99), "ms"
        )


def signal_seconds():
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", "app", "signal", "end"], cwd=ROOT, check=True)
    return time.perf_counter() - started


def measure():
    # Folders of its own, so that the signals cannot reach a window that is really taking calls.
    with tempfile.TemporaryDirectory() as folder, fake_portaudio():
        private = dict.fromkeys(("HOME", "XDG_STATE_HOME", "XDG_DATA_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"), folder)
        with (
            mock.patch.dict(os.environ, private),
            open_window(input_device=FakePortAudio.NAME),
            ThreadPoolExecutor(1) as thread,
        ):
            timed = [thread.submit(signal_seconds) for _ in range(20)]
            run_until(timed[-1].done)
    seconds = [each.result() for each in timed]
    yield Figure("`callerscope signal`, start to exit, median of 20", np.median(seconds), "s", at_most=0.3)
    yield Figure("the same, longest", max(seconds), "s")
    if installed_model():
        yield from captions()
    else:
        print("The figures for captions need `callerscope words install`.", file=sys.stderr)
