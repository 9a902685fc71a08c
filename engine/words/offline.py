"""Language and words for a call that is all there already."""

from collections.abc import Callable

from engine.schema.timeline import Timeline
from engine.schema.words import Transcript, WordsOptions
from engine.words.jobs import Audio, JobPlanner, with_language


def hear_call(
    timeline: Timeline,
    audio: Audio,
    options: WordsOptions,
    threads: int = 1,
    report_share: Callable[[float], object] = lambda _: None,
) -> Transcript:
    """`audio` is (sample, channel) at 8 kHz."""
    from engine.words.whisper import installed_whisper

    turns, heard = timeline.turns(), options.blank_transcript()
    jobs = list(JobPlanner(options.words).jobs(timeline, turns, audio, ended=True))
    for done, job in enumerate(jobs, 1):
        heard = heard.adding(installed_whisper(threads).do(with_language(job, heard, turns), options))
        report_share(done / len(jobs))
    return heard
