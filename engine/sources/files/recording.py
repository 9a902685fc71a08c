"""Reads a call's audio in blocks, from one file or from a file for each side."""

import io
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import numpy as np

from engine.sources.files.audio_file import LEAST_RATE_HZ, MOST_RATE_HZ, AudioFile
from engine.sources.files.opening import ChannelsMissing, RateMissing, RecordingError, open_regular_file
from engine.sources.files.track import Track, warning_of
from engine.units import Floats

__all__ = ["LEAST_RATE_HZ", "MOST_RATE_HZ", "ChannelsMissing", "RateMissing", "Recording", "RecordingError"]

_SIDES_SLACK_SECONDS = 10.0


class Recording:
    """A call's channels, side by side. A context manager. Raises `RecordingError` if they cannot be read."""

    def __init__(
        self,
        path: Path,
        rate_hz: int | None = None,
        content: bytes | None = None,
        *,
        channels: int | None = None,
        out_path: Path | None = None,
    ) -> None:
        """`rate_hz` and `channels` are for headerless files. `content` stands in for the file's.

        With `out_path`, the two are the -in and -out files of one call, and become its first and second channel.
        """
        self.path = path
        self.warning: str | None = None
        """Set by the time the last block is read, if the audio was cut off or damaged."""
        with ExitStack() as opened:
            file = opened.enter_context(open_regular_file(path) if content is None else io.BytesIO(content))
            self._files = [AudioFile(path, file, rate_hz, 1 if out_path else channels)]
            if out_path:
                try:
                    file = opened.enter_context(open_regular_file(out_path))
                    self._files.append(AudioFile(out_path, file, rate_hz, 1))
                except RecordingError as error:
                    raise type(error)(path, f"its other side, {out_path.name}: {error.cause}") from error
                if any(each.channels > 1 for each in self._files):
                    cause = f"it and {out_path.name} are named as the sides of one call, but are not mono: rename one"
                    raise RecordingError(path, cause)
            self._opened = opened.pop_all()
        self.rate_hz = max(each.rate_hz for each in self._files)
        self.channels = sum(each.channels for each in self._files)
        self.seconds = max(each.seconds or 0 for each in self._files) or None
        """As the header states it, which for some formats is an estimate."""
        self.tags = self._files[0].tags

    def blocks(self, start_seconds: float = 0.0) -> Iterator[Floats]:
        """(sample, channel), a few seconds at a time."""
        by_file = [[Track(file, index, self.rate_hz) for index in range(file.tracks)] for file in self._files]
        tracks = [track for own in by_file for track in own]
        readers = [track.blocks(start_seconds) for track in tracks]
        yield from readers[0] if len(readers) == 1 else _side_by_side(readers)
        lengths = [track.seconds for track in tracks]
        if not any(lengths) and not start_seconds:
            damaged = any(track.damaged for track in tracks)
            raise RecordingError(self.path, "its audio cannot be decoded" if damaged else "it holds no audio")
        if len(by_file) == 1:
            self.warning = warning_of(tracks)
            return
        warnings = [f"{own[0].file.path.name}: {warning}" for own in by_file if (warning := warning_of(own))]
        if max(lengths) - min(lengths) > _SIDES_SLACK_SECONDS:
            warnings.append(f"its -in file lasts {lengths[0]:.1f} s and its -out file {lengths[1]:.1f} s")
        self.warning = "; ".join(warnings) or None

    def close(self) -> None:
        self._opened.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _side_by_side(readers: list[Iterator[Floats]]) -> Iterator[Floats]:
    """Mono tracks as the channels of one. A track that ends early is silent from there on."""
    nothing = np.zeros((0, 1), np.float32)
    waiting = [nothing] * len(readers)
    while True:
        waiting = [rest if len(rest) else next(reader, nothing) for rest, reader in zip(waiting, readers, strict=True)]
        if not (samples := min((len(rest) for rest in waiting if len(rest)), default=0)):
            return
        yield np.hstack([rest[:samples] if len(rest) else np.zeros((samples, 1), np.float32) for rest in waiting])
        waiting = [rest[samples:] for rest in waiting]
