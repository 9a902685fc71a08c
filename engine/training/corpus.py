"""Loads the audio that a manifest lists, and keeps to the caller's speech."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from engine.analysis.offline import analyze_blocks
from engine.errors import InputError
from engine.progress import Progress
from engine.schema.timeline import Timeline
from engine.schema.voices import CallSetup, Sides
from engine.signal.resampler import Resampler
from engine.sources.files.recording import Recording
from engine.training.degrade import Surroundings
from engine.training.examples import Spoken
from engine.training.manifest import Clip, split_of
from engine.training.sharing import shared_out
from engine.training.spreadsheet import Row, convert_all, read_spreadsheet
from engine.units import BLOCK_SAMPLES, RATE_HZ, Floats, to_samples
from models.model import Model

MOST_HOURS = 4
_MOST_CALLER_SECONDS = 60
_LEAST_SECONDS_TO_SHARE = 600  # below this, starting processes costs more than they save
_END_SLACK_SECONDS = 1.0
_LEAST_SAMPLES = to_samples(0.2)
_ROOM_CATEGORY = "room_impulse_response"
_ROOM_SAMPLES = 3200

T = TypeVar("T")


def _decoded(file: Path, rate_hz: int | None = None, channels: int | None = None) -> Floats:
    """(sample, channel) at 8 kHz, with the whole band."""
    with Recording(file, rate_hz, channels=channels) as recording:
        resamplers = [Resampler(recording.rate_hz, RATE_HZ) for _ in range(recording.channels)]
        parts = [
            np.transpose([each.process(column) for each, column in zip(resamplers, block.T, strict=True)])
            for block in recording.blocks()
        ]
    parts.append(np.transpose([each.process(np.zeros(0, np.float32), last=True) for each in resamplers]))
    return np.nan_to_num(np.concatenate(parts), copy=False, posinf=0, neginf=0)


def _crashed(clips: Sequence[Clip]) -> str:
    return f"{clips[0].origin}: reading it crashed: memory ran out, or the file is damaged"


@dataclass(frozen=True, eq=False)
class Excerpt:
    """One row's audio at 8 kHz, as (sample, channel), and what is known of who is heard in it."""

    clip: Clip
    samples: Floats
    setup: CallSetup

    def analyzed(self, model: Model) -> Timeline:
        firsts = range(0, len(self.samples), BLOCK_SAMPLES)
        return analyze_blocks((self.samples[first : first + BLOCK_SAMPLES] for first in firsts), model, self.setup)

    def callers_speech(self, model: Model) -> Floats:
        """A span as it is; of a whole call, the turns of the voice that the model takes for the caller."""
        if not self.clip.whole_call:
            return self.samples[:, 0].copy()
        result = self.analyzed(model).result()
        turns = [
            self.samples[t.start_sample : t.end_sample, t.channel] for t in result.turns if t.voice == result.voice
        ]
        return np.concatenate([np.zeros(0, np.float32), *turns])[: to_samples(_MOST_CALLER_SECONDS)].copy()


@dataclass(frozen=True, eq=False)
class Corpus:
    """How to read a manifest's audio."""

    model: Model
    """Finds the caller in whole calls."""
    caller_channel: int | None = None
    """For rows that name none. Files with one channel ignore it."""
    rate_hz: int | None = None
    channels: int | None = None
    """Like the rate, for headerless files."""

    def map(
        self,
        job: Callable[[Excerpt, Model], T],
        clips: Sequence[Clip],
        stage: str,
        progress: Callable[[str, int, int], object],
    ) -> list[T]:
        """`job` for each clip, on several cores, with each file decoded once. `job` must be picklable."""
        by_file: dict[Path, list[Clip]] = {}
        for clip in clips:
            by_file.setdefault(clip.file, []).append(clip)
        work, files = partial(self._work, job), list(by_file.values())
        shared = len(files) > 1 and self.check(clips) >= _LEAST_SECONDS_TO_SHARE
        done: dict[Clip, T] = {}
        for own, results in zip(files, shared_out(work, files, _crashed) if shared else map(work, files), strict=True):
            done.update(zip(own, results, strict=True))
            progress(stage, len(done), len(clips))
        return [done[clip] for clip in clips]

    def speech(self, clips: Sequence[Clip], progress: Progress) -> list[Spoken]:
        """The callers' speech. Rows that hold none are left out."""
        spoken = map(Spoken, clips, self.map(Excerpt.callers_speech, clips, "loading", progress))
        return [each for each in spoken if len(each.samples) >= _LEAST_SAMPLES and each.samples.any()]

    def check(self, clips: Sequence[Clip]) -> float:
        """Finds from the files' headers what would stop the work halfway. Returns the seconds of audio."""
        headers: dict[Path, tuple[float | None, int]] = {}

        def seconds_in(clip: Clip) -> float:
            if clip.file not in headers:
                with Recording(clip.file, self.rate_hz, channels=self.channels) as recording:
                    headers[clip.file] = recording.seconds, recording.channels
            seconds, channels = headers[clip.file]
            self._check_row(clip, seconds, channels)
            return (clip.end_seconds or seconds or 0) - clip.start_seconds

        return sum(convert_all(seconds_in, clips, lambda clip: clip.origin))

    def _channel(self, clip: Clip, channels: int) -> int | None:
        return self.caller_channel if clip.channel is None and channels > 1 else clip.channel

    def _check_row(self, clip: Clip, seconds: float | None, channels: int) -> None:
        if (channel := self._channel(clip, channels) or 0) >= channels:
            raise InputError(f"{clip.file.name} has no channel {channel + 1}: it has {channels}")
        if seconds is None:
            return
        if seconds > MOST_HOURS * 3600:
            raise InputError(f"{clip.file.name} is longer than {MOST_HOURS} hours, the limit in a manifest")
        if clip.start_seconds > seconds or (clip.end_seconds or 0) > seconds + _END_SLACK_SECONDS:
            raise InputError(f"the span runs past the end of {clip.file.name}, which lasts {seconds:.1f} s")

    def _work(self, job: Callable[[Excerpt, Model], T], clips: list[Clip]) -> list[T]:
        def decode(clip: Clip) -> Floats:
            return _decoded(clip.file, self.rate_hz, self.channels)

        (audio,) = convert_all(decode, clips[:1], lambda clip: clip.origin)
        excerpts = convert_all(partial(self._excerpt, audio), clips, lambda clip: clip.origin)
        return [job(excerpt, self.model) for excerpt in excerpts]

    def _excerpt(self, audio: Floats, clip: Clip) -> Excerpt:
        channels = audio.shape[1]
        self._check_row(clip, len(audio) / RATE_HZ, channels)
        channel = self._channel(clip, channels)
        if clip.whole_call:
            # Naming the only channel does not say that the operator is not on it.
            return Excerpt(clip, audio, CallSetup(RATE_HZ, channels, Sides.UNKNOWN, channel if channels > 1 else None))
        span = audio[to_samples(clip.start_seconds) : to_samples(clip.end_seconds or len(audio) / RATE_HZ)]
        if channel is None:
            channel = int(((span - span.sum(axis=0) / max(len(span), 1)) ** 2).sum(axis=0).argmax())
        return Excerpt(clip, span[:, channel : channel + 1], CallSetup(RATE_HZ, 1, Sides.CALLER_ONLY))


def read_surroundings(noise_list: Path) -> Surroundings:
    """Reads a table of `file`, with optional `category` and `split`. Test rows are left alone."""
    found, sheet = Surroundings(), read_spreadsheet(noise_list, ("file",), ("category", "split"))

    def add(row: Row) -> None:
        if split_of(row) == "test":
            return
        samples, category = _decoded(sheet.file_named(row["file"]))[:, 0], row["category"].casefold()
        if not samples.any():
            raise InputError(f"{row['file']} is silent")
        if category == _ROOM_CATEGORY:
            found.rooms.append(samples[np.abs(samples).argmax() :][:_ROOM_SAMPLES])
        else:
            found.noises.setdefault(category, []).append(samples)

    sheet.convert(add)
    return found
