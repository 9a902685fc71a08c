"""Decodes one track of a file, with every sample at the time that the file gives it."""

import itertools
from collections.abc import Iterator
from typing import cast

import av
import numpy as np
from av.container import InputContainer

from engine.sources.files.audio_file import AMR_FRAME_SECONDS, AudioFile, format_of, origin_seconds
from engine.sources.files.opening import RecordingError
from engine.sources.files.structure import Ending
from engine.units import Floats

MOST_GAP_HOURS = 2
"""A few bytes of timestamp can ask for any amount of silence."""

_BLOCK_SECONDS = 5.12
_RUN_UP_SECONDS = 1.0  # decoders need some audio before they are exact
_JITTER_SECONDS = 0.1  # timestamps may be this far ahead of the audio without anything missing
_LENGTH_SLACK_SECONDS = 0.3
_STORE_TIMESTAMPS = ("matroska", "mov", "ogg", "asf", "flac")  # for the others FFmpeg makes them up
_LONGEST_AMR_PAUSE_BYTES = 7  # comfort noise and empty frames, which FFmpeg does not decode; speech takes 13 or more
# libsndfile packs these samples in the opposite order to the one FFmpeg expects.
_G721_IN_WAV = "@\0\0\0"
_HALVES_SWAPPED = bytes((byte << 4 | byte >> 4) & 255 for byte in range(256))

_Piece = av.AudioFrame | float
"""Sound, or so many seconds of silence."""
_Timed = tuple[float | None, _Piece]
"""A piece with its time from the start, where the file gives one."""


class Track:
    """One pass through a track. A file's only track keeps its channels; each of several is one party, and mono."""

    def __init__(self, file: AudioFile, index: int, rate_hz: int) -> None:
        self.file = file
        self.channels = file.channels if file.tracks == 1 else 1
        self.seconds = 0.0
        """How far it has been read."""
        self.damaged = False
        self._index, self._rate_hz = index, rate_hz
        self._gap_seconds = 0.0

    def blocks(self, start_seconds: float) -> Iterator[Floats]:
        """(sample, channel), from `start_seconds` on."""
        file, start = self.file, round(start_seconds * self._rate_hz)
        can_seek = len(file.parts) == 1 and not (file.headerless and file.headerless.decoder)
        position = 0
        for part in file.parts:
            with file.opened(part) as container:
                frames = self._frames(container)
                if can_seek and start_seconds > 2 * _RUN_UP_SECONDS:
                    if (first := self._seek(container, frames, start_seconds - _RUN_UP_SECONDS)) is None:
                        self.seconds = min(start_seconds, file.seconds or 0)
                        return
                    frames = itertools.chain([first], frames)
                    self.seconds = min(first[0] or 0, start_seconds)
                    position = round(self.seconds * self._rate_hz)
                if format_of(container) in _STORE_TIMESTAMPS:
                    pieces = self._with_gaps(frames, self.seconds if can_seek else 0)
                else:
                    pieces = (piece for _, piece in frames)
                for block in self._converted(pieces, container):
                    wanted = block[max(0, start - position) :]
                    position += len(block)
                    self.seconds = position / self._rate_hz
                    file.check_length(self.seconds)
                    if len(wanted):
                        yield wanted

    def _seek(self, container: InputContainer, frames: Iterator[_Timed], seconds: float) -> _Timed | None:
        """The first of `frames` at or before that time, or None past the end."""
        stream = container.streams.audio[self._index]
        try:
            container.seek(int((origin_seconds(container) + seconds) / (stream.time_base or 1)), stream=stream)
        except (av.FFmpegError, OSError):
            return None
        return next(frames, None)

    def _frames(self, container: InputContainer) -> Iterator[_Timed]:
        stream, origin = container.streams.audio[self._index], origin_seconds(container)
        decoder, tick_seconds = stream.codec_context, float(stream.time_base or 0)
        low_half_first = decoder.name == "g726" and decoder.codec_tag == _G721_IN_WAV
        is_amr = decoder.name in ("amrnb", "amrwb")
        if self.file.headerless and self.file.headerless.decoder:
            decoder = cast(av.AudioCodecContext, av.CodecContext.create(self.file.headerless.decoder, "r"))
            decoder.sample_rate, decoder.layout = self.file.rate_hz, "mono"

        def time_of(pts: int | None) -> float | None:
            return None if pts is None else pts * tick_seconds - origin

        try:
            for packet in container.demux(stream):
                if is_amr and 0 < packet.size <= _LONGEST_AMR_PAUSE_BYTES:
                    yield time_of(packet.pts), AMR_FRAME_SECONDS
                    continue
                if low_half_first and packet.size:
                    packet.update(bytes(packet).translate(_HALVES_SWAPPED))
                try:
                    for frame in decoder.decode(packet):
                        yield time_of(frame.pts), frame
                except av.FFmpegError:
                    self.damaged = True
        except (av.FFmpegError, OSError):
            self.damaged = True

    def _with_gaps(self, frames: Iterator[_Timed], clock: float) -> Iterator[_Piece]:
        """Adds silence where the timestamps jump forward. One that goes back, or past the end, is not believed."""
        end = (self.file.seconds or float("inf")) + _LENGTH_SLACK_SECONDS
        for time, piece in frames:
            gap_seconds = (time or 0) - clock
            if gap_seconds > _JITTER_SECONDS and clock + gap_seconds > end:
                self.damaged = True
            elif gap_seconds > _JITTER_SECONDS:
                self._gap_seconds += gap_seconds
                if self._gap_seconds > MOST_GAP_HOURS * 3600:
                    raise RecordingError(self.file.path, f"its timestamps skip more than {MOST_GAP_HOURS} hours")
                yield gap_seconds
                clock += gap_seconds
            clock += piece if isinstance(piece, float) else piece.samples / piece.sample_rate
            yield piece

    def _converted(self, pieces: Iterator[_Piece], container: InputContainer) -> Iterator[Floats]:
        own = container.streams.audio[self._index].layout
        layout = own if own.nb_channels == self.channels else av.AudioLayout(f"{self.channels}c")
        # Files joined end to end may change their rate or channels on the way.
        for kind, alike in itertools.groupby(pieces, _kind_of):
            if kind is None:
                yield from self._silence(sum(cast(Iterator[float], alike)))
                continue
            converter = av.AudioResampler("flt", layout, self._rate_hz)
            for gathered in _gathered(cast(Iterator[av.AudioFrame], alike)):
                for frame in converter.resample(gathered):
                    yield np.array(frame.to_ndarray(), np.float32).reshape(-1, self.channels)

    def _silence(self, seconds: float) -> Iterator[Floats]:
        samples, block_samples = round(seconds * self._rate_hz), round(_BLOCK_SECONDS * self._rate_hz)
        for first in range(0, samples, block_samples):
            yield np.zeros((min(block_samples, samples - first), self.channels), np.float32)


def warning_of(tracks: list[Track]) -> str | None:
    """What was wrong with a file, once all its tracks have been read to the end."""
    file, seconds = tracks[0].file, max(track.seconds for track in tracks)
    short = file.length_is_exact and seconds < (file.seconds or 0) - _LENGTH_SLACK_SECONDS
    if short or file.ending is Ending.CUT_OFF:
        trouble = "cut off"
    elif any(track.damaged for track in tracks):
        trouble = "damaged or cut off"
    elif file.ending is Ending.NEVER_CLOSED:
        trouble = "never closed by the recorder"
    else:
        return None
    return f"{trouble}: read as far as it goes, {seconds:.1f} s"


def _kind_of(piece: _Piece) -> tuple[int, str, str] | None:
    return None if isinstance(piece, float) else (piece.sample_rate, piece.format.name, piece.layout.name)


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
