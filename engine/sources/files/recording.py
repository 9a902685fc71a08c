"""Reads a recording in blocks."""

import io
import itertools
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, cast

import av
import numpy as np

from engine.errors import InputError
from engine.sources.files.endings import Ending, ending_of
from engine.sources.files.formats import CONTAINERS, HEADERLESS, has_signature
from engine.units import Floats

LEAST_RATE_HZ, MOST_RATE_HZ = 4000, 384_000
MOST_CHANNELS = 8
MOST_HOURS = 24

_BLOCK_SECONDS = 5.12
_RUN_UP_SECONDS = 1.0  # decoders need some audio before they are exact
_LENGTH_SLACK_SECONDS = 0.3
_EXACT_LENGTHS = ("aiff", "au", "caf", "flac", "nistsphere", "asf", "mov", "w64")
# libsndfile packs these samples in the opposite order to the one FFmpeg expects.
_G721_IN_WAV = "@\0\0\0"
_HALVES_SWAPPED = bytes((byte << 4 | byte >> 4) & 255 for byte in range(256))


class RecordingError(InputError):
    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"{path}: {cause}")
        self.cause = cause


class Recording:
    """A context manager. Raises `InputError`, naming the file and the cause, if it is not audio."""

    def __init__(self, path: Path, rate_hz: int | None = None, content: bytes | None = None) -> None:
        """`rate_hz` is for headerless files whose extension does not fix it. `content` stands in for the file's."""
        self.path = path
        self.warning: str | None = None
        """Set by the time the last block is read, if the file was cut off."""
        self._container: av.container.InputContainer | None = None
        self._file = self._open_file() if content is None else io.BytesIO(content)
        try:
            self._read_header(rate_hz)
        except BaseException:
            self.close()
            raise

    def _open_file(self) -> BinaryIO:
        try:
            if not stat.S_ISREG(self.path.stat().st_mode):
                raise RecordingError(self.path, "not a file")
            # By descriptor, so that FFmpeg sees no name and goes by the content alone.
            return os.fdopen(os.open(self.path, os.O_RDONLY | getattr(os, "O_BINARY", 0)), "rb")
        except OSError as error:
            raise RecordingError(self.path, f"cannot be read: {error.strerror}") from error

    def _read_header(self, rate_hz: int | None) -> None:
        self._head = self._file.read(4096)
        if not self._head:
            raise RecordingError(self.path, "the file is empty")
        self._ending = ending_of(self._file)
        self._headerless = None if has_signature(self._head) else HEADERLESS.get(self.path.suffix.lower())
        self.seconds: float | None
        if layout := self._headerless:
            rate_hz = layout.rate_hz or rate_hz
            if rate_hz is None:
                cause = f"a {self.path.suffix} file does not store its sample rate: give it with --rate"
                raise RecordingError(self.path, cause)
            self.rate_hz, self.channels = rate_hz, 1
            self.seconds = self._file.seek(0, os.SEEK_END) * 8 / layout.bits_per_sample / rate_hz
            self._check_limits()
        container = self._open_container()
        stream = container.streams.audio[0]
        self.tags = {name.lower(): text for name, text in (stream.metadata | container.metadata).items()}
        if not layout:
            self.rate_hz, self.channels = stream.rate, stream.channels
            self.seconds = container.duration / av.time_base if container.duration else None
            self._check_limits()
        self._length_is_exact = container.format.name.split(",")[0] in _EXACT_LENGTHS or (
            container.format.name == "mp3" and (b"Xing" in self._head or b"Info" in self._head)
        )
        self._unread = True

    def _check_limits(self) -> None:
        if not LEAST_RATE_HZ <= self.rate_hz <= MOST_RATE_HZ:
            cause = f"its sample rate, {self.rate_hz} Hz, is outside {LEAST_RATE_HZ} to {MOST_RATE_HZ} Hz"
            raise RecordingError(self.path, cause)
        if not 1 <= self.channels <= MOST_CHANNELS:
            raise RecordingError(self.path, f"it has {self.channels} channels, and the limit is {MOST_CHANNELS}")
        self._check_length(self.seconds or 0)

    def _check_length(self, seconds: float) -> None:
        if seconds > MOST_HOURS * 3600:
            raise RecordingError(self.path, f"it is longer than the limit of {MOST_HOURS} hours")

    def _open_container(self) -> av.container.InputContainer:
        if self._container:
            self._container.close()
        self._file.seek(0)
        if self._headerless:
            demuxer, options = self._headerless.demuxer, {"sample_rate": str(self.rate_hz)}
        else:
            demuxer = None
            options = {"format_whitelist": CONTAINERS, "ignore_length": str(int(self._ending is Ending.NEVER_CLOSED))}
        try:
            self._container = av.open(self._file, "r", demuxer, container_options=options, metadata_errors="replace")
        except (av.FFmpegError, OSError) as error:
            cause = "its header is damaged or incomplete" if has_signature(self._head) else "not an audio file"
            raise RecordingError(self.path, cause) from error
        tracks = self._container.streams.audio
        if len(tracks) != 1:
            cause = f"it has {len(tracks)} audio tracks: save them as the channels of one" if tracks else "no audio"
            raise RecordingError(self.path, cause)
        if tracks[0].codec_context is None:
            raise RecordingError(self.path, "its audio is in a coding that cannot be decoded")
        return self._container

    def blocks(self, start_seconds: float = 0.0) -> Iterator[Floats]:
        """(sample, channel), a few seconds at a time. A second call ends the first."""
        container = self._container if self._container and self._unread else self._open_container()
        self._unread, self._damaged = False, False
        stream = container.streams.audio[0]
        position, frames = 0, self._frames(container)
        if (
            start_seconds > 2 * _RUN_UP_SECONDS
            and stream.time_base
            and not (self._headerless and self._headerless.decoder)
        ):
            origin = stream.start_time or 0
            try:
                container.seek(origin + int((start_seconds - _RUN_UP_SECONDS) / stream.time_base), stream=stream)
            except (av.FFmpegError, OSError):  # past the end
                return
            if (first := next(frames, None)) is None:
                return
            position = round(((first.pts or 0) - origin) * stream.time_base * self.rate_hz)
            frames = itertools.chain([first], frames)
        start = round(start_seconds * self.rate_hz)
        for block in self._converted(frames, stream.layout):
            wanted = block[max(0, start - position) :]
            position += len(block)
            self._check_length(position / self.rate_hz)
            if len(wanted):
                yield wanted
        if not position:
            raise RecordingError(self.path, "its audio cannot be decoded" if self._damaged else "it holds no audio")
        self.warning = self._warning_at(position / self.rate_hz)

    def _frames(self, container: av.container.InputContainer) -> Iterator[av.AudioFrame]:
        decoder = container.streams.audio[0].codec_context
        low_half_first = decoder.name == "g726" and decoder.codec_tag == _G721_IN_WAV
        if self._headerless and self._headerless.decoder:
            decoder = cast(av.AudioCodecContext, av.CodecContext.create(self._headerless.decoder, "r"))
            decoder.sample_rate, decoder.layout = self.rate_hz, "mono"
        try:
            for packet in container.demux(audio=0):
                if low_half_first and packet.size:
                    packet.update(bytes(packet).translate(_HALVES_SWAPPED))
                try:
                    yield from decoder.decode(packet)
                except av.FFmpegError:
                    self._damaged = True
        except (av.FFmpegError, OSError):
            self._damaged = True

    def _converted(self, frames: Iterator[av.AudioFrame], layout: av.AudioLayout) -> Iterator[Floats]:
        # Files joined end to end may change their rate or channels on the way.
        for _, alike in itertools.groupby(frames, lambda f: (f.sample_rate, f.format.name, f.layout.name)):
            converter = av.AudioResampler("flt", layout, self.rate_hz)
            for gathered in _gathered(alike):
                for frame in converter.resample(gathered):
                    yield np.array(frame.to_ndarray(), np.float32).reshape(-1, self.channels)

    def _warning_at(self, seconds: float) -> str | None:
        short = self._length_is_exact and seconds < (self.seconds or 0) - _LENGTH_SLACK_SECONDS
        if short or self._ending is Ending.CUT_OFF:
            return f"cut off: read as far as it goes, {seconds:.1f} s"
        if self._damaged:
            return f"damaged or cut off: {seconds:.1f} s could be read"
        if self._ending is Ending.NEVER_CLOSED:
            return f"never closed by the recorder: read as far as it goes, {seconds:.1f} s"
        return None

    def close(self) -> None:
        if self._container:
            self._container.close()
        self._file.close()

    def __enter__(self) -> "Recording":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _gathered(frames: Iterator[av.AudioFrame]) -> Iterator[av.AudioFrame | None]:
    """Codecs' frames last 10 or 20 ms, too little to be worth converting singly. The last None flushes."""
    queue = av.AudioFifo()
    for frame in frames:
        frame.pts = None
        queue.write(frame)
        block_samples = round(_BLOCK_SECONDS * frame.sample_rate)
        while queue.samples >= block_samples:
            yield queue.read(block_samples)
    if queue.samples:
        yield queue.read()
    yield None
