"""Turns a codec's frames into samples at 8 kHz, exactly as many as the frames say."""

from collections.abc import Callable, Sequence
from functools import cache

import av
import numpy as np

from engine.signal.resampler import Resampler
from engine.sources.telephony.payloads import Codec, CodecFrame
from engine.units import RATE_HZ, Floats

Decoder = Callable[[Sequence[CodecFrame]], Floats]


def new_decoder(codec: Codec) -> Decoder:
    if not codec.decoder.startswith("pcm_"):
        return _ffmpeg_decoder(codec)
    table = _table(codec)
    return lambda frames: table.take(np.frombuffer(b"".join(data for data, _ in frames), np.uint8))


@cache
def _table(codec: Codec) -> Floats:
    """G.711 has no state, and looking bytes up costs a tenth of a call into FFmpeg."""
    return _ffmpeg_decoder(codec)([(bytes(range(256)), 256)])


def _ffmpeg_decoder(codec: Codec) -> Decoder:
    context = av.CodecContext.create(codec.decoder, "r")
    assert isinstance(context, av.AudioCodecContext)
    context.sample_rate, context.layout = codec.rate_hz, "mono"
    resampler = Resampler(codec.rate_hz, RATE_HZ)
    spare = np.zeros(0 if codec.rate_hz == RATE_HZ else 32, np.float32)  # covers what the resampler holds back

    def decode_frame(data: bytes, samples: int) -> Floats:
        """A frame that the decoder refuses is silence."""
        audio = np.zeros(samples * codec.rate_hz // RATE_HZ, np.float32)
        try:
            parts = [each.to_ndarray()[0] for each in context.decode(av.Packet(data))] if data else []
        except av.FFmpegError:
            parts = []
        if parts:
            decoded = np.concatenate(parts)[: len(audio)]
            audio[: len(decoded)] = decoded / 32768 if decoded.dtype == np.int16 else np.nan_to_num(decoded).clip(-1, 1)
        return audio

    def decode(frames: Sequence[CodecFrame]) -> Floats:
        nonlocal spare
        count = sum(samples for _, samples in frames)
        if codec.joinable:
            frames = [(b"".join(data for data, _ in frames), count)]
        audio = np.concatenate([spare, resampler.process(np.concatenate([decode_frame(*each) for each in frames]))])
        if len(audio) < count:  # at its very start the resampler holds back a little more
            audio = np.pad(audio, (count - len(audio), 0))
        spare = audio[count:]
        return audio[:count]

    return decode
