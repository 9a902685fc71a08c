"""Language and words for a call that is all there already."""

from collections.abc import Callable

import numpy as np

from engine.schema.timeline import Timeline
from engine.schema.words import Transcript, WordsOptions
from engine.signal.resampler import Resampler
from engine.sources.files.recording import Recording
from engine.units import RATE_HZ
from engine.words.jobs import Audio, JobPlanner, with_language


def _audio_of(recording: Recording) -> Audio:
    resamplers = [Resampler(recording.rate_hz, RATE_HZ) for _ in range(recording.channels)]
    blocks = [np.zeros((0, recording.channels), np.int16)]
    for block in recording.blocks():
        channels = np.stack([each.process(block[:, n]) for n, each in enumerate(resamplers)], axis=1)
        blocks.append((np.nan_to_num(channels).clip(-1, 1) * 32767).astype(np.int16))
    return np.concatenate(blocks)


def hear_recording(
    recording: Recording,
    timeline: Timeline,
    options: WordsOptions,
    threads: int = 1,
    report_share: Callable[[float], object] = lambda _: None,
) -> Transcript:
    """`timeline` is the recording's."""
    from engine.words.whisper import installed_whisper

    turns, heard = timeline.turns(), options.blank_transcript()
    jobs = list(JobPlanner(options.words).jobs(timeline, turns, _audio_of(recording), ended=True))
    for done, job in enumerate(jobs, 1):
        heard = heard.adding(installed_whisper(threads).do(with_language(job, heard, turns), options))
        report_share(done / len(jobs))
    return heard
