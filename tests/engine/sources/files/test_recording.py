import struct

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.errors import InputError
from engine.signal.resampler import Resampler
from engine.sources.files.recording import Recording
from tests.review_support import save
from tests.support import SHARED, needs_shared


def read(path, rate_hz=None, start_seconds=0.0):
    with Recording(path, rate_hz) as recording:
        samples = np.concatenate(list(recording.blocks(start_seconds)))
        return samples, recording.rate_hz, recording.warning


def likeness(first, second):
    """The correlation at the best lag, since codecs delay."""
    size = 2 * max(len(first), len(second))
    products = np.fft.irfft(np.fft.rfft(first, size) * np.fft.rfft(second, size).conj())
    return products.max() / np.linalg.norm(first) / np.linalg.norm(second)


def encode(path, samples, container, codec, rate_hz=8000, bit_rate=None, tracks=1):
    with av.open(str(path), "w", container) as output:
        streams = [output.add_stream(codec, rate_hz, layout="mono") for _ in range(tracks)]
        for stream in streams:
            stream.bit_rate = bit_rate or 32000
        for stream in streams:
            frame = av.AudioFrame.from_ndarray(np.array(samples)[None], "flt", "mono")
            frame.sample_rate, frame.pts = 8000, 0
            output.mux([*stream.encode(frame), *stream.encode(None)])
    return path


SNDFILE = [
    *(("WAV", coding) for coding in ("PCM_U8", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "ALAW")),
    *(("WAV", coding) for coding in ("IMA_ADPCM", "MS_ADPCM", "GSM610")),
    *(("WAV", "G721_32"), ("WAVEX", "PCM_16"), ("RF64", "PCM_16"), ("W64", "PCM_16"), ("FLAC", "PCM_16")),
    *(("AIFF", "PCM_16"), ("AIFF", "ULAW"), ("AU", "ULAW"), ("AU", "G721_32"), ("CAF", "PCM_16")),
    *(("NIST", "PCM_16"), ("NIST", "ULAW"), ("OGG", "VORBIS"), ("OGG", "OPUS"), ("MP3", "MPEG_LAYER_III")),
]


@pytest.mark.parametrize(("container", "coding"), SNDFILE)
def test_the_content_decides_the_format(tmp_path, woman, container, coding):
    samples, rate_hz, warning = read(save(tmp_path / "呼叫 №1.wav", woman, subtype=coding, format=container))
    assert warning is None
    assert len(samples) / rate_hz == pytest.approx(len(woman) / 8000, abs=0.1)
    assert likeness(Resampler(rate_hz, 8000).process(samples[:, 0], last=True), woman) > 0.9


@pytest.mark.parametrize(
    ("name", "container", "codec", "rate_hz", "bit_rate"),
    [
        *(("a.wav", "wav", "g726", 8000, bits * 8000) for bits in (2, 3, 4, 5)),
        ("a.wav", "wav", "g722", 16000, None),
        ("a.m4a", "ipod", "aac", 22050, None),
        ("a.wma", "asf", "wmav2", 16000, None),
        ("a.webm", "webm", "libopus", 48000, None),
        ("a.aac", "adts", "aac", 16000, None),
        ("a.UL", "mulaw", "pcm_mulaw", 8000, None),
        ("a.alaw", "alaw", "pcm_alaw", 8000, None),
        ("a.g722", "g722", "g722", 16000, None),
        ("a.sln", "s16le", "pcm_s16le", 8000, None),
        ("a.sln16", "s16le", "pcm_s16le", 16000, None),
    ],
)
def test_what_phones_and_loggers_write(tmp_path, woman, name, container, codec, rate_hz, bit_rate):
    samples, found_hz, warning = read(encode(tmp_path / name, woman, container, codec, rate_hz, bit_rate))
    assert (found_hz, warning) == (rate_hz, None)
    assert likeness(Resampler(rate_hz, 8000).process(samples[:, 0], last=True), woman) > 0.9


@pytest.mark.parametrize(("name", "coding"), [("a.vox", "VOX_ADPCM"), ("a.raw", "PCM_16")])
def test_a_rate_is_never_guessed(tmp_path, woman, name, coding):
    path = save(tmp_path / name, woman[:48_000], 6000, coding, format="RAW")
    with pytest.raises(InputError, match="--rate"):
        Recording(path)
    samples, rate_hz, _ = read(path, 6000)
    assert rate_hz == 6000
    assert likeness(samples[:, 0], woman[:48_000]) > 0.95
    assert np.array_equal(read(path, 6000, 5.0)[0], samples[30_000:])
    with pytest.raises(InputError, match="outside"):
        Recording(path, 8)


@pytest.mark.parametrize(("container", "coding"), [("WAV", "ALAW"), ("FLAC", "PCM_16"), ("MP3", "MPEG_LAYER_III")])
@pytest.mark.parametrize("name", ["a.ul", "a.vox"])
def test_a_header_outranks_the_extension_and_a_given_rate(tmp_path, woman, name, container, coding):
    samples, rate_hz, _ = read(save(tmp_path / name, woman, 16000, coding, format=container), 8000)
    assert rate_hz == 16000
    assert likeness(samples[:, 0], woman) > 0.95


@pytest.mark.parametrize("claimed", [0, 16_000, 0x7FFFFFFF, 0xFFFFFFFF])
def test_a_wav_that_was_never_closed_is_read_whole(tmp_path, woman, claimed):
    path = save(tmp_path / "a.wav", woman)
    whole, content = read(path)[0], bytearray(path.read_bytes())
    content[4:8], content[40:44] = struct.pack("<I", min(claimed + 36, 0xFFFFFFFF)), struct.pack("<I", claimed)
    path.write_bytes(content)
    assert np.array_equal(read(path)[0], whole)
    assert np.array_equal(read(path, start_seconds=5)[0], whole[40_000:])


def test_a_trailing_chunk_is_not_audio(tmp_path, woman):
    path = save(tmp_path / "a.wav", woman)
    path.write_bytes(path.read_bytes() + b"LIST" + struct.pack("<I", 400) + b"INFO".ljust(400, b"\0"))
    samples, _, warning = read(path)
    assert (len(samples), warning) == (len(woman), None)


@pytest.mark.parametrize(
    ("container", "coding"),
    [
        *(("WAV", "PCM_16"), ("WAV", "GSM610"), ("RF64", "PCM_16"), ("AIFF", "PCM_16"), ("AU", "ULAW")),
        *(("FLAC", "PCM_16"), ("NIST", "PCM_16"), ("OGG", "OPUS"), ("MP3", "MPEG_LAYER_III")),
    ],
)
def test_a_cut_off_file_is_read_as_far_as_it_goes(tmp_path, woman, container, coding):
    path = save(tmp_path / "a.wav", woman, subtype=coding, format=container)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    samples, rate_hz, warning = read(path)
    assert 0.4 < len(samples) / rate_hz / (len(woman) / 8000) < 0.7
    assert "cut off" in warning


@pytest.mark.parametrize(
    ("container", "coding"),
    [("WAV", "ULAW"), ("WAV", "GSM610"), ("FLAC", "PCM_16"), ("OGG", "OPUS"), ("MP3", "MPEG_LAYER_III")],
)
def test_reading_from_the_middle_lands_on_the_sample(tmp_path, woman, container, coding):
    path = save(tmp_path / "a.wav", woman, subtype=coding, format=container)
    whole, rate_hz, _ = read(path)
    np.testing.assert_allclose(read(path, start_seconds=4.5)[0], whole[round(4.5 * rate_hz) :], atol=0.01)
    with Recording(path) as recording:
        assert not list(recording.blocks(100))


def test_joined_files_may_change_their_rate(tmp_path, woman):
    parts = [encode(tmp_path / f"{rate}.aac", woman, "adts", "aac", rate).read_bytes() for rate in (8000, 16000)]
    (tmp_path / "both.aac").write_bytes(b"".join(parts))
    samples, rate_hz, _ = read(tmp_path / "both.aac")
    assert len(samples) / rate_hz == pytest.approx(2 * len(woman) / 8000, abs=0.6)


def test_each_refusal_names_the_file_and_the_cause(tmp_path, woman):
    save(tmp_path / "real.wav", woman)
    for name, content in {
        "empty.ul": b"",
        "letter.mp3": b"Dear supervisor,\n" * 500,
        "stump.wav": b"RIFF\0\0\0\0WAVEfm",
        "list.wav": b"ffconcat version 1.0\nfile real.wav\n",
    }.items():
        (tmp_path / name).write_bytes(content)
    save(tmp_path / "header.wav", woman[:0])
    save(tmp_path / "crowd.wav", np.zeros((80, 9)))
    encode(tmp_path / "tracks.m4a", woman[:8000], "ipod", "aac", tracks=9)
    with (tmp_path / "endless.g729").open("wb") as file:
        file.truncate(25 * 3600 * 1000)
    causes = {
        "empty.ul": "empty",
        "letter.mp3": "not an audio file",
        "stump.wav": "header is damaged",
        "list.wav": "not an audio file",
        "header.wav": "no audio",
        "crowd.wav": "9 channels",
        "tracks.m4a": "9 channels",
        "endless.g729": "24 hours",
        "absent.wav": "cannot be read",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            read(tmp_path / name)


@pytest.fixture(scope="module")
def specimens(tmp_path_factory, woman):
    path = tmp_path_factory.mktemp("specimens") / "a"
    return [save(path, woman[:4000], subtype=coding, format=kind).read_bytes() for kind, coding in SNDFILE]


@settings(max_examples=200)
@given(
    st.integers(0, len(SNDFILE) - 1),
    st.lists(st.tuples(st.integers(0, 90), st.integers(0, 255)), max_size=4),
    st.integers(0, 9000),
)
def test_damage_gives_audio_or_a_refusal(specimens, tmp_path, which, changes, length):
    content = bytearray(specimens[which])
    for place, value in changes:
        content[place] = value
    try:
        with Recording(tmp_path / "a.wav", content=bytes(content[:length])) as recording:
            shapes = {block.shape[1] for block in recording.blocks()}
    except InputError as error:
        assert "a.wav" in str(error)
    else:
        assert shapes == {recording.channels}


@needs_shared
@pytest.mark.parametrize(
    ("pattern", "seconds", "channels"),
    [
        *(("addf8-*", 3.0, 1), ("M1F1-*", 2.94, 2), ("4bit-*", 6.63, 1), ("16bit-*", 14.71, 1), ("RF64-*", 9.69, 2)),
        *(("mmenu.*", 7.51, 1), ("*.gsm", 4.48, 1), ("*.g722", 2.57, 1), ("*.ulaw", 2.57, 1), ("*.sln", 6.0, 1)),
        *(("*.vox", 17.2, 1), ("*.amr", 35.58, 1), ("stereo.*", 1.0, 2)),
    ],
)
def test_real_recorders_files(pattern, seconds, channels):
    paths = list((SHARED / "formats").glob(pattern))
    assert paths
    for samples, rate_hz, warning in (read(path, 8000) for path in paths):
        assert (len(samples) / rate_hz, samples.shape[1], warning) == (pytest.approx(seconds, abs=0.03), channels, None)


@needs_shared
def test_one_prompt_sounds_the_same_in_three_codings():
    plain, *others = (read(SHARED / "formats" / f"mmenu.{ending}")[0][:, 0] for ending in ("g711a", "g711u", "g729"))
    assert min(likeness(plain, other) for other in others) > 0.7
