"""Passes speech through telephone codecs and back."""

import io

import av
import numpy as np
import soundfile

from engine.units import RATE_HZ, Floats


def through_wav_coding(samples: Floats, coding: str) -> Floats:
    """`coding` is a libsndfile subtype, such as ULAW, GSM610 or G721_32."""
    buffer = io.BytesIO()
    soundfile.write(buffer, samples, RATE_HZ, format="WAV", subtype=coding)
    buffer.seek(0)
    return soundfile.read(buffer, dtype="float32")[0][: len(samples)]


def through_codec(samples: Floats, codec: str, bits_per_second: int) -> Floats:
    """`codec` is an FFmpeg encoder, such as libopus or g726."""
    buffer = io.BytesIO()
    with av.open(buffer, "w", format="nut") as container:
        stream = container.add_stream(codec, RATE_HZ, {"compression_level": "0"}, layout="mono")
        assert isinstance(stream, av.AudioStream)
        stream.bit_rate = bits_per_second
        frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), format="flt", layout="mono")
        frame.sample_rate = RATE_HZ
        container.mux([*stream.encode(frame), *stream.encode(None)])
    buffer.seek(0)
    resampler = av.AudioResampler("flt", "mono", RATE_HZ)
    with av.open(buffer, "r") as container:
        parts = [part.to_ndarray()[0] for frame in container.decode(audio=0) for part in resampler.resample(frame)]
    return np.concatenate([*parts, np.zeros(RATE_HZ)], dtype=np.float32)[: len(samples)]
