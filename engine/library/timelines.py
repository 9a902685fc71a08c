"""Timelines as they are stored: whole, or in parts while a call is running."""

import zlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

import numpy as np

from engine.schema import codec
from engine.schema.profile import history_with_arousal_of, voices_with_arousal_of
from engine.schema.record import Natural
from engine.schema.timeline import NO_VOICE, Timeline
from engine.schema.voices import ShownReading, Voice

DAMAGE = (ValueError, codec.DecodeError, zlib.error)
"""What unpacking raises when given something else."""

FRAME_BYTES = 6
MOST_FRAME_BYTES = 2**28  # a day on eight channels
_MOST_HISTORY_RATIO = 40  # real readings pack to about a third


@dataclass(frozen=True)
class _History:
    readings: tuple[ShownReading, ...]
    voices: tuple[Voice, ...]

    def with_arousal_of(self, callers: Collection[int]) -> "_History":
        return _History(history_with_arousal_of(self.readings, callers), voices_with_arousal_of(self.voices, callers))

    def packed(self) -> bytes:
        data = codec.to_msgpack(self)
        packed = zlib.compress(data, 3)
        too_alike = len(data) > most_history_bytes(packed)  # it would be taken for a bomb
        return zlib.compress(data, 0) if too_alike else packed

    @classmethod
    def unpacked(cls, packed: bytes) -> "_History":
        return codec.from_msgpack(inflate(packed, most_history_bytes(packed)), cls)


@dataclass(frozen=True)
class TimelinePart:
    """A timeline from some point on. Earlier speech can go to another voice, so each series has its own start."""

    channels: Natural
    frame_count: Natural
    first_frame: Natural
    """Of pitch and level."""
    first_voice_frame: Natural
    first_reading: Natural
    frames: bytes
    """Compressed: pitch and level in half precision, which holds a pitch to 0.05%, and then voice ids."""
    history: bytes
    """Compressed: readings and voices."""

    @classmethod
    def of(
        cls,
        timeline: Timeline,
        first_frame: int = 0,
        first_voice_frame: int = 0,
        first_reading: int = 0,
        *,
        arousal: bool = True,
    ) -> "TimelinePart":
        frames = b"".join(
            (
                timeline.pitch_hz[:, first_frame:].astype("<f2").tobytes(),
                timeline.level_db[:, first_frame:].astype("<f2").tobytes(),
                timeline.voice_ids[:, first_voice_frame:].astype("<i2").tobytes(),
            )
        )
        history = _History(tuple(timeline.readings[first_reading:]), timeline.voices)
        packed = (history if arousal else history.with_arousal_of(())).packed()
        starts = (first_frame, first_voice_frame, first_reading)
        return cls(len(timeline.pitch_hz), timeline.frame_count, *starts, zlib.compress(frames, 3), packed)

    def with_arousal_of(self, callers: Collection[int]) -> "TimelinePart":
        """Everyone else's is erased."""
        was = _History.unpacked(self.history)
        now = was.with_arousal_of(callers)
        return self if now == was else replace(self, history=now.packed())


def most_history_bytes(packed: bytes) -> int:
    return 2**18 + _MOST_HISTORY_RATIO * len(packed)


def inflate(packed: bytes, most_bytes: int) -> bytes:
    inflater = zlib.decompressobj()
    data = inflater.decompress(packed, most_bytes + 1)
    if not inflater.eof:
        raise ValueError("cut off, or larger than it says")
    return data


def check_size(channels: int, frame_count: int, most_frame_bytes: int) -> None:
    if not 1 <= channels <= 255 or not 0 <= channels * frame_count * FRAME_BYTES <= most_frame_bytes:
        raise ValueError("too many channels or frames")


def join_parts(parts: Iterable[TimelinePart], most_frame_bytes: int = MOST_FRAME_BYTES) -> Timeline:
    """Each part replaces what those before it hold from its starts on."""
    parts = list(parts)
    most_frames = max(part.frame_count for part in parts)
    channels = parts[0].channels
    check_size(channels, most_frames, most_frame_bytes)
    sound = np.full((2, channels, most_frames), np.nan, np.float16)
    voice_ids = np.full((channels, most_frames), NO_VOICE, np.int16)
    readings: list[ShownReading] = []
    for part in parts:
        new_sound = sound[:, :, part.first_frame : part.frame_count]
        new_ids = voice_ids[:, part.first_voice_frame : part.frame_count]
        values = np.frombuffer(inflate(part.frames, new_sound.nbytes + new_ids.nbytes), "<i2")
        new_sound[:] = values[: new_sound.size].view("<f2").reshape(new_sound.shape)
        new_ids[:] = values[new_sound.size :].reshape(new_ids.shape)
        history = _History.unpacked(part.history)
        readings[part.first_reading :] = history.readings
    pitch_hz, level_db = sound[:, :, : part.frame_count]
    return Timeline.restore(pitch_hz, level_db, voice_ids[:, : part.frame_count], readings, history.voices)


def pack_timeline(timeline: Timeline) -> bytes:
    return codec.to_msgpack(TimelinePart.of(timeline))


def unpack_timeline(packed: bytes, most_frame_bytes: int = MOST_FRAME_BYTES) -> Timeline:
    return join_parts([codec.from_msgpack(packed, TimelinePart)], most_frame_bytes)
