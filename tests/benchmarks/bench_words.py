"""How soon language and captions come with the installed Whisper, on a real conversation played in real time."""

import time

import numpy as np
import soundfile

from engine.analysis.analyzer import CallAnalyzer
from engine.model_file import open_model
from engine.schema.timeline import Timeline
from engine.schema.voices import CallSetup
from engine.schema.words import TranscriptChanged, WordsOptions, languages_of
from engine.signal.telephone import telephone_band
from engine.units import HOP_SAMPLES, RATE_HZ, to_samples
from engine.words.install import require_model
from engine.words.worker import WordsWorker
from tests.benchmarks.figure import Figure
from tests.review_support import pcm
from tests.support import SHARED

_AGENT_STARTS_SECONDS, _LOADING_SECONDS = 2.05, 10


def conversation():
    agent, caller = (
        telephone_band(*soundfile.read(SHARED / "formats" / f"call-{side}.wav", dtype="float32"))
        for side in ("agent", "caller")
    )
    agent = np.pad(agent, (to_samples(_AGENT_STARTS_SECONDS), len(caller)))[: len(caller)]
    return np.stack([agent, caller], axis=1)


def measure():
    require_model()
    samples, events = conversation(), []
    analyzer, timeline = CallAnalyzer(open_model(), CallSetup(RATE_HZ, 2, caller_channel=1)), Timeline(2)
    worker = WordsWorker(WordsOptions(True, ("en",)), lambda event: events.append((time.monotonic(), event)))
    time.sleep(_LOADING_SECONDS)  # as it loads when the program starts, long before a call
    audio, began = pcm(samples), time.monotonic()
    for stop in range(HOP_SAMPLES, len(samples), HOP_SAMPLES):
        time.sleep(max(0, began + stop / RATE_HZ - time.monotonic()))
        if update := analyzer.push(samples[stop - HOP_SAMPLES : stop]):
            timeline.apply(update)
        worker.follow("call", timeline, audio[:stop])
    timeline.apply(analyzer.finish())
    worker.follow("call", timeline, audio, ended=True)
    while worker.busy_with("call"):
        time.sleep(0.05)
    worker.close()

    heard = [(at - began, event.transcript) for at, event in events if isinstance(event, TranscriptChanged)]
    came = {phrase: at for at, transcript in reversed(heard) for phrase in transcript.phrases}
    lags = [at - phrase.words[-1].end_sample / RATE_HZ for phrase, at in came.items()]
    yield Figure(f"a caption after its last word, median of {len(lags)}", np.median(lags), "s", at_most=3)
    yield Figure("a caption after its last word, at worst", max(lags), "s")
    result = timeline.result()
    shown = next(at for at, transcript in heard if languages_of(result.voice, transcript.languages, result.turns))
    turns = [turn for turn in result.turns if turn.voice == result.voice]
    spoken = sum(max(0, min(turn.end_sample, shown * RATE_HZ) - turn.start_sample) for turn in turns) / RATE_HZ
    yield Figure("the caller's speech before their language is shown", spoken, "s", at_most=4)
