"""How far captions and the language trail the demo's calls, played at their own pace, and how long a signal takes.

The first two need `callerscope words install`. It takes under three minutes.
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

LOADING_SECONDS, BETWEEN_SECONDS = 4, 1.5


class TimedCall:
    """When a demo call's captions and language came, in seconds from its start."""

    def __init__(self, script):
        self.script, self._began = script, time.monotonic()
        self.captioned, self.named_at, self.language = {}, np.inf, None
        # Where the two share a channel, they take turns.
        self.callers_lines = [line for line in script.lines if line.channel == 1] or script.lines[1::2]

    def follow(self, call):
        """A line's caption has come when there are words from its last second."""
        seconds = time.monotonic() - self._began
        for phrase in call.transcript.phrases or ():
            for line in self.script.lines:
                if phrase.channel == line.channel and abs(phrase.words[-1].end_sample - line.end_sample) < RATE_HZ:
                    self.captioned.setdefault(line, seconds - line.end_sample / RATE_HZ)
        codes = languages_of(call.timeline.shown.voice, call.transcript.languages, call.turns)
        if len(codes) == 1 and not self.language:
            self.named_at, self.language = seconds, codes[0]

    def speech_until_named(self):
        spans = np.array([(line.start_sample, line.end_sample) for line in self.callers_lines]) / RATE_HZ
        return np.diff(spans.clip(max=self.named_at)).sum() if self.language else np.inf


class Listener:
    """Times a service's events."""

    def __init__(self, scripts):
        self.calls, self.updates = {}, []
        self._scripts, self._board, self._arrived = iter(scripts), CallBoard(), None

    def __call__(self, event):
        call = hasattr(event, "key") and self._board.apply(event)
        if isinstance(event, CallOpened):
            self.calls[event.key], self._arrived = TimedCall(next(self._scripts)), None
        elif isinstance(event, AudioArrived):
            self._arrived = event.arrived
        elif isinstance(event, CallAnalysed) and self._arrived:
            self.updates.append(time.monotonic() - self._arrived)
        if call and isinstance(event, CallAnalysed | TranscriptChanged):
            self.calls[event.key].follow(call)


def play(scripts, options):
    listener = Listener(scripts)
    service = CallService(open_model(), listener)
    service.find_words(options)
    time.sleep(LOADING_SECONDS if options else 0)
    cues = [replace(each.cue("", BETWEEN_SECONDS), origin=Origin.RECORDING, script=()) for each in scripts]
    service.sources.play([cues])
    while service.sources.status().playing:
        time.sleep(0.2)
    service.close()
    return listener


def words():
    scripts = [each for each in demo_calls() if each.voices > 1]
    heard, plain = play(scripts, WordsOptions(words=True, own_languages=("en",))), play(scripts[:1], None)
    calls = list(heard.calls.values())
    delays = [call.captioned.get(line, np.inf) for call in calls for line in call.script.lines]
    yield Figure(f"turns captioned by {installed_model()}", np.isfinite(delays).sum(), "", at_least=len(delays))
    yield Figure(f"end of a turn to its caption, median of {len(delays)}", np.median(delays), "s", at_most=3)
    yield Figure("the same, longest", max(delays), "s")
    right = sum(call.language == call.callers_lines[0].language for call in calls)
    yield Figure("callers whose language was first named rightly", right, "", at_least=len(calls))
    spoken = [call.speech_until_named() for call in calls]
    yield Figure(f"caller's speech before their language, median of {len(calls)}", np.median(spoken), "s", at_most=4)
    yield Figure("the same, longest", max(spoken), "s", at_most=4)
    waits = [call.named_at - call.callers_lines[0].start_sample / RATE_HZ for call in calls]
    yield Figure("caller's first word to their language, by the clock, median", np.median(waits), "s")
    yield Figure("the same, longest", max(waits), "s")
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
        yield from words()
    else:
        print("The figures for captions need `callerscope words install`.", file=sys.stderr)
