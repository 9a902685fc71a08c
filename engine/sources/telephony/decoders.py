"""Turns RTP payloads into samples at 8 kHz. In all three codecs, a byte is one such sample."""

from collections.abc import Callable
from functools import cache

import av
import numpy as np

from engine.signal.resampler import Resampler
from engine.units import RATE_HZ, Floats

Decoder = Callable[[bytes], Floats]

_FFMPEG = {"PCMU": ("pcm_mulaw", RATE_HZ), "PCMA": ("pcm_alaw", RATE_HZ), "G722": ("g722", 16000)}


def new_decoder(codec: str) -> Decoder:
    if codec == "G722":
        return _ffmpeg_decoder(codec)
    table = _table(codec)
    return lambda payload: table.take(np.frombuffer(payload, np.uint8))


@cache
def _table(codec: str) -> Floats:
    """G.711 has no state, and looking bytes up costs a tenth of a call into FFmpeg."""
    return _ffmpeg_decoder(codec)(bytes(range(256)))


def _ffmpeg_decoder(codec: str) -> Decoder:
    name, rate_hz = _FFMPEG[codec]
    context = av.CodecContext.create(name, "r")
    assert isinstance(context, av.AudioCodecContext)
    context.sample_rate, context.layout = rate_hz, "mono"
    resampler = Resampler(rate_hz, RATE_HZ)
    spare = np.zeros(0 if rate_hz == RATE_HZ else 32, np.float32)  # covers what the resampler holds back

    def decode(payload: bytes) -> Floats:
        nonlocal spare
        frames = context.decode(av.Packet(payload))
        samples = np.concatenate([spare, *(resampler.process(frame.to_ndarray()[0] / 32768) for frame in frames)])
        spare = samples[len(payload) :]
        return samples[: len(payload)]

    return decode
