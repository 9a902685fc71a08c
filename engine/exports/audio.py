"""A call's audio, or a stretch of it, as a WAV file that any player opens."""

import wave
from typing import BinaryIO

import numpy as np

from engine.errors import InputError
from engine.library import Library
from engine.library.originals import CallAudio, in_place
from engine.schema.record import CallRecord
from engine.sources.files.listening import PlaybackSpan

_MOST_BYTES = 2**32 - 2**10


def why_not(library: Library, call: CallRecord) -> str | None:
    if not call.originals and not call.audio_kept:
        return "audio not kept"
    return None if all(map(in_place, call.originals)) else "recording moved or changed"


def write_audio(file: BinaryIO, library: Library, call: CallRecord, span: tuple[float, float] | None) -> None:
    """16-bit, with the recording's own rate and channels. `span` is in seconds."""
    audio, (start, end) = CallAudio(library, call), span or (0, call.seconds + 1)
    if span and start >= call.seconds:
        raise InputError(f"call {call.id} ends before the span begins")
    with audio.open() as recording:
        rate_hz, channels = recording.rate_hz, recording.channels
    if (min(end, call.seconds) - start) * rate_hz * channels * 2 > _MOST_BYTES:
        raise InputError(f"call {call.id} is too long for a WAV file: save a selection")
    with wave.open(file, "wb") as sound:
        sound.setparams((channels, 2, rate_hz, 0, "NONE", ""))
        for block in PlaybackSpan(start, end, start).blocks(audio.open):
            sound.writeframesraw((np.nan_to_num(block) * 32768).round().clip(-32768, 32767).astype(np.int16).tobytes())
