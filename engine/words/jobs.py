"""Decides what Whisper is to hear of a call, live or recorded: only speech that has been given to a voice."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from engine.schema.timeline import NO_VOICE, Timeline
from engine.schema.voices import Turn
from engine.schema.words import LanguageSample, Span, Transcript, languages_of, samples_of_voice
from engine.units import FRAME_SAMPLES, to_frames, to_samples

Audio = NDArray[np.int16]
"""At 8 kHz."""

_SAMPLE_LENGTH = to_samples(7.5)
_ASK_AFTER = (*map(to_samples, (1.8, 3.0, 5.0)), _SAMPLE_LENGTH, 2 * _SAMPLE_LENGTH, 3 * _SAMPLE_LENGTH)
"""A voice's language is asked again each time that it has spoken for this long."""
_LEAST_SAMPLE, _LEAST_MORE, _LEAST_PHRASE = to_samples(1.0), to_samples(0.5), to_samples(0.24)
_MARGIN = to_samples(0.16)
_LONGEST_FRAMES, _EARLIEST_CUT_FRAMES = to_frames(10), to_frames(5)
_PAUSE_FRAMES, _UNPLACED_FRAMES = to_frames(0.6), to_frames(3)


@dataclass(frozen=True, eq=False)
class LanguageJob:
    """Some of one voice's speech, without the rest of the call."""

    channel: int
    spans: tuple[Span, ...]
    audio: Audio
    """Of the spans, each with its margins."""

    @property
    def start_sample(self) -> int:
        return self.spans[0][0]


@dataclass(frozen=True, eq=False)
class WordsJob:
    """A finished turn, or a part of a long one."""

    channel: int
    start_sample: int
    audio: Audio
    voice: int
    languages: tuple[str, ...] = ()
    """The voice's, as far as that is known."""


WhisperJob = LanguageJob | WordsJob


class JobPlanner:
    """Remembers what has been asked about one call. It has no thread, clock or I/O."""

    def __init__(self, words: bool) -> None:
        self._words = words
        self._asked: list[LanguageSample] = []
        self._transcribed: dict[int, list[Span]] = defaultdict(list)
        """By channel, in order."""

    def rewind(self, sample: int) -> None:
        self._asked = list(Transcript(tuple(self._asked)).before(sample).languages)
        for spans in self._transcribed.values():
            spans[:] = [(start, min(end, sample)) for start, end in spans if start < sample]

    def jobs(self, timeline: Timeline, turns: Sequence[Turn], audio: Audio, ended: bool) -> Iterator[WhisperJob]:
        """What is newly due, languages first. `audio` is all the call's so far, as (sample, channel)."""
        turns = [turn for turn in turns if turn.start_sample < len(audio)]
        for voice in timeline.voices:
            yield from self._language_jobs(timeline, [turn for turn in turns if turn.voice == voice.id], audio, ended)
        for turn in turns if self._words else ():
            for start, end in self._finished_parts(timeline, turn, ended):
                insort(self._transcribed[turn.channel], (start, end))
                if end - start >= _LEAST_PHRASE:
                    start, end = _with_margins(timeline, turn.channel, start, end)
                    yield WordsJob(turn.channel, start, audio[start:end, turn.channel].copy(), turn.voice)

    def _language_jobs(
        self, timeline: Timeline, turns: Sequence[Turn], audio: Audio, ended: bool
    ) -> Iterator[LanguageJob]:
        """`turns` are one voice's."""
        if not turns:
            return
        voice, channel = turns[0].voice, turns[0].channel
        spoken = min(sum(turn.end_sample - turn.start_sample for turn in turns), _ASK_AFTER[-1])
        asked = sum(sample.length for sample in samples_of_voice(voice, self._asked, turns))
        if not any(asked < step <= spoken for step in _ASK_AFTER) and not (ended and spoken - asked >= _LEAST_MORE):
            return
        for first in range(asked // _SAMPLE_LENGTH * _SAMPLE_LENGTH, spoken - _LEAST_SAMPLE + 1, _SAMPLE_LENGTH):
            spans = _spans(turns, first, min(first + _SAMPLE_LENGTH, spoken))
            self._asked.append(LanguageSample(channel, spans, {}))
            parts = [audio[slice(*_with_margins(timeline, channel, *span)), channel] for span in spans]
            yield LanguageJob(channel, spans, np.concatenate(parts))

    def _finished_parts(self, timeline: Timeline, turn: Turn, ended: bool) -> Iterator[Span]:
        """A long turn is cut where it is quietest."""
        done = self._transcribed[turn.channel]
        earlier = bisect_left(done, (turn.end_sample, 0))
        first = max(turn.start_sample, done[earlier - 1][1] if earlier else 0) // FRAME_SAMPLES
        stop = turn.end_sample // FRAME_SAMPLES
        while stop - first > _LONGEST_FRAMES:
            levels = timeline.level_db[turn.channel, first + _EARLIEST_CUT_FRAMES : first + _LONGEST_FRAMES]
            cut = first + _EARLIEST_CUT_FRAMES + 4 + int(np.convolve(levels, np.ones(9), "valid").argmin())
            yield first * FRAME_SAMPLES, cut * FRAME_SAMPLES
            first = cut
        if stop > first and (ended or _is_over(timeline.voice_ids[turn.channel, stop:])):
            yield first * FRAME_SAMPLES, stop * FRAME_SAMPLES


def _is_over(later_ids: NDArray[np.int16]) -> bool:
    """Speech that follows at once may yet be given to the same voice."""
    paused = len(later_ids) >= _PAUSE_FRAMES and bool((later_ids[:_PAUSE_FRAMES] == NO_VOICE).all())
    return paused or len(later_ids) >= _UNPLACED_FRAMES or bool((later_ids >= 0).any())


def _with_margins(timeline: Timeline, channel: int, start: int, end: int) -> Span:
    """A word's soft edges lie outside what counts as speech. The margins stop short of any other speech."""
    ids, margin = timeline.voice_ids[channel], _MARGIN // FRAME_SAMPLES
    first, stop = start // FRAME_SAMPLES, end // FRAME_SAMPLES
    before, after = (
        np.cumprod(side < 0).sum() for side in (ids[max(0, first - margin) : first][::-1], ids[stop:][:margin])
    )
    return start - int(before) * FRAME_SAMPLES, end + int(after) * FRAME_SAMPLES


def _spans(turns: Sequence[Turn], first: int, stop: int) -> tuple[Span, ...]:
    """Where that part of the turns lies in the call, counting only their own samples."""
    spans, before = [], 0
    for turn in turns:
        start, end = (turn.start_sample + edge - before for edge in (first, stop))
        if (start := max(start, turn.start_sample)) < (end := min(end, turn.end_sample)):
            spans.append((start, end))
        before += turn.end_sample - turn.start_sample
    return tuple(spans)


def with_language(job: WhisperJob, heard: Transcript, turns: Sequence[Turn]) -> WhisperJob:
    return replace(job, languages=languages_of(job.voice, heard.languages, turns)) if isinstance(job, WordsJob) else job
