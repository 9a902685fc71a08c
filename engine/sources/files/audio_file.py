"""One file of audio: what its header says, and FFmpeg opened on it."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
from av.container import InputContainer

from engine.sources.files.formats import CONTAINERS, HEADERLESS, Headerless, has_signature
from engine.sources.files.opening import ChannelsMissing, FilePart, RateMissing, RecordingError
from engine.sources.files.structure import MOST_PARTS, Ending, ending_of, parts_of

LEAST_RATE_HZ, MOST_RATE_HZ = 4000, 384_000
MOST_CHANNELS = 8
MOST_HOURS = 24
AMR_FRAME_SECONDS = 0.02

_SAMPLED_BYTES = 2**20
# Left to itself, FFmpeg spends longer on tiny packets, and on searching PCM for another coding, than on decoding.
_WAV_OPTIONS = {"max_size": "8192", "probesize": "8192"}


@dataclass(frozen=True)
class _Header:
    """What one part of a file says of itself. Of several tracks, each counts as one channel."""

    rate_hz: int
    channels: int
    tracks: int
    seconds: float | None
    length_is_exact: bool
    tags: dict[str, str]


class AudioFile:
    """A file's rate, channels and length. Raises `RecordingError` at once if it is not audio, or is past a limit."""

    def __init__(self, path: Path, file: BinaryIO, rate_hz: int | None, channels: int | None) -> None:
        """`rate_hz` and `channels` are for a headerless file."""
        self.path = path
        self._head = file.read(4096)
        if not self._head:
            raise RecordingError(path, "the file is empty")
        self.parts = parts_of(file)
        if len(self.parts) > MOST_PARTS:
            raise RecordingError(path, f"it joins more than {MOST_PARTS:,} streams, which is the limit")
        self.ending = ending_of(self.parts[-1])
        self.headerless = None if has_signature(self._head) else HEADERLESS.get(path.suffix.lower())
        if self.headerless:
            headers = [self._given_header(self.headerless, rate_hz, channels)]
        else:
            headers = [self._read_header(part) for part in self.parts]
        self.rate_hz = max(header.rate_hz for header in headers)
        self.channels = max(header.channels for header in headers)
        self.seconds = sum(header.seconds or 0 for header in headers) or None
        self.tracks, self.length_is_exact, self.tags = headers[0].tracks, headers[0].length_is_exact, headers[0].tags
        if any(header.tracks != self.tracks for header in headers):
            raise RecordingError(path, "it joins streams that differ in their number of tracks")
        self.check_length(self.seconds or 0)

    @contextmanager
    def opened(self, part: FilePart) -> Iterator[InputContainer]:
        if self.headerless:
            demuxer = self.headerless.demuxer
            options = {"sample_rate": str(self.rate_hz), "ch_layout": f"{self.channels}c"}
        else:
            demuxer = None
            options = {"format_whitelist": CONTAINERS, "ignore_length": str(int(self.ending is Ending.NEVER_CLOSED))}
            if self._head.startswith(b"RIFF"):
                options |= _WAV_OPTIONS
        try:
            container = av.open(part.rewound(), "r", demuxer, container_options=options, metadata_errors="replace")
        except (av.FFmpegError, OSError) as error:
            cause = "its header is damaged or incomplete" if has_signature(self._head) else "not an audio file"
            raise RecordingError(self.path, cause) from error
        with container:
            yield container

    def check_length(self, seconds: float) -> None:
        if seconds > MOST_HOURS * 3600:
            raise RecordingError(self.path, f"it is longer than the limit of {MOST_HOURS} hours")

    def _check_format(self, rate_hz: int, channels: int) -> None:
        if not LEAST_RATE_HZ <= rate_hz <= MOST_RATE_HZ:
            cause = f"its sample rate, {rate_hz} Hz, is outside {LEAST_RATE_HZ} to {MOST_RATE_HZ} Hz"
            raise RecordingError(self.path, cause)
        if not 1 <= channels <= MOST_CHANNELS:
            raise RecordingError(self.path, f"it has {channels} channels, and the limit is {MOST_CHANNELS}")

    def _given_header(self, layout: Headerless, rate_hz: int | None, channels: int | None) -> _Header:
        rate_hz, part = layout.rate_hz or rate_hz, self.parts[0].rewound()
        if rate_hz is None:
            cause = f"a {self.path.suffix} file does not store its sample rate: give it with --rate"
            raise RateMissing(self.path, cause)
        if channels is None and layout.demuxer == "s16le" and _seems_interleaved(part):
            raise ChannelsMissing(self.path, "it seems to hold two channels: give their number with --channels")
        channels = channels if channels and layout.can_interleave else 1
        self._check_format(rate_hz, channels)
        seconds = part.seek(0, os.SEEK_END) * 8 / layout.bits_per_sample / channels / rate_hz
        return _Header(rate_hz, channels, 1, seconds, False, {})

    def _read_header(self, part: FilePart) -> _Header:
        with self.opened(part) as container:
            streams = container.streams.audio
            if not streams:
                raise RecordingError(self.path, "no audio")
            if any(stream.codec_context is None for stream in streams):
                raise RecordingError(self.path, "its audio is in a coding that cannot be decoded")
            channels = streams[0].channels if len(streams) == 1 else len(streams)
            for stream in streams:
                self._check_format(stream.rate, stream.channels)
                self._check_format(stream.rate, channels)
            tags = {name.lower(): text for name, text in (streams[0].metadata | container.metadata).items()}
            rate_hz = max(stream.rate for stream in streams)
            exact = self._states_exact_length(container)
            return _Header(rate_hz, channels, len(streams), _seconds_of_sound(container), exact, tags)

    def _states_exact_length(self, container: InputContainer) -> bool:
        """If so, less audio than that means that the file was cut off."""
        kind = format_of(container)
        if kind == "mp3":
            return b"Xing" in self._head or b"Info" in self._head
        if kind in ("asf", "matroska"):  # one length for the whole file, which may take in a picture or a late start
            return len(container.streams) == len(container.streams.audio) and origin_seconds(container) < 0.1
        return kind in ("aiff", "au", "caf", "flac", "nistsphere", "mov", "w64")


def format_of(container: InputContainer) -> str:
    """The first of FFmpeg's names for it."""
    return container.format.name.partition(",")[0]


def origin_seconds(container: InputContainer) -> float:
    """When the earliest track starts. All are timed from there, so that a party who joins late stays late."""
    streams = container.streams.audio
    starts = [float(each.start_time * (each.time_base or 0)) for each in streams if each.start_time is not None]
    return min(starts, default=0.0)


def _seconds_of_sound(container: InputContainer) -> float | None:
    """The container's own length may be that of a picture which outlasts the sound."""
    if container.format.name == "amr":  # FFmpeg guesses from the first frames' size, but those of pauses are tiny
        packets = islice(container.demux(), round(MOST_HOURS * 3600 / AMR_FRAME_SECONDS) + 1)
        try:
            return sum(AMR_FRAME_SECONDS for packet in packets if packet.size)
        except av.FFmpegError:
            return None
    streams = container.streams.audio
    ends = [
        float(((each.start_time or 0) + each.duration) * (each.time_base or 0)) for each in streams if each.duration
    ]
    if len(ends) == len(streams):
        return max(ends) - origin_seconds(container)
    return container.duration / av.time_base if container.duration else None


def _seems_interleaved(part: io.RawIOBase) -> bool:
    """Read as mono, two parties would sound an octave low. Their samples resemble the next but one, not the next."""
    content = part.read(_SAMPLED_BYTES) or b""
    samples = np.frombuffer(content, "<i2", len(content) // 2).astype(np.float64)
    if len(samples) < LEAST_RATE_HZ:
        return False
    samples -= samples.mean()
    power, next_one, next_but_one = (samples[lag:] @ samples[: len(samples) - lag] for lag in range(3))
    return bool(next_but_one > 0.3 * power and abs(next_one) < 0.3 * next_but_one)
