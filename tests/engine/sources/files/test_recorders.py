"""What recorders write besides one track in one file: tracks, pairs, gaps, chains and odd headers."""

import io
import struct
from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.errors import InputError
from engine.sources.files import structure
from engine.sources.files.recording import ChannelsMissing, Recording
from tests.calls import conversation
from tests.review_support import save
from tests.support import SHARED, needs_shared

RATE_HZ = 8000


def read(path, start_seconds=0.0, **options):
    with Recording(path, **options) as recording:
        return np.concatenate(list(recording.blocks(start_seconds))), recording.warning


def mux(path, *tracks, codec="pcm_s16le", picture_seconds=0):
    """Each track is a list of (start in seconds, samples), mono or (sample, 2)."""
    with av.open(str(path), "w") as output:
        layouts = ["mono" if track[0][1].ndim == 1 else "stereo" for track in tracks]
        streams = [output.add_stream(codec, RATE_HZ, layout=layout) for layout in layouts]
        packets = []
        if picture_seconds:
            picture = output.add_stream("mpeg4", 1, width=16, height=16)
            for second in range(picture_seconds):
                frame = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))
                frame.pts = second
                packets += picture.encode(frame)
            packets += picture.encode(None)
        for stream, layout, track in zip(streams, layouts, tracks, strict=True):
            for start, samples in track:
                for first in range(0, len(samples), 800):
                    frame = av.AudioFrame.from_ndarray(np.array(samples[first:][:800]).reshape(1, -1), "flt", layout)
                    frame.sample_rate, frame.time_base = RATE_HZ, Fraction(1, RATE_HZ)
                    frame.pts = round(start * RATE_HZ) + first
                    packets += stream.encode(frame)
            packets += stream.encode(None)
        output.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return path


def placed(seconds, *pieces):
    """A channel that is silent but for (start in seconds, samples)."""
    channel = np.zeros(round(seconds * RATE_HZ), np.float32)
    for start, samples in pieces:
        channel[round(start * RATE_HZ) :][: len(samples)] = samples
    return channel


def assert_reads_as(path, *channels, **options):
    """From the start and, as a player does, from further on."""
    for start in (0, 2.5, 4.5, 7):
        samples, warning = read(path, start, **options)
        np.testing.assert_allclose(samples.T, np.array(channels)[:, round(start * RATE_HZ) :], atol=1e-4)
        assert warning is None


@pytest.mark.parametrize("name", ["a.mka", "a.mov"])
def test_tracks_become_channels_and_keep_their_times(tmp_path, woman, man, name):
    early, late = (0, man[:24_000]), (5, woman[:24_000])
    assert_reads_as(mux(tmp_path / name, [early], [late]), placed(8, early), placed(8, late))


def test_a_party_with_a_stereo_track_is_still_one_channel(tmp_path, woman, man):
    samples, _ = read(mux(tmp_path / "a.mka", *([(0, np.stack([v[:8000]] * 2, axis=1))] for v in (man, woman))))
    assert samples.shape[1] == 2 and np.corrcoef(samples[:, 1], woman[:8000])[0, 1] > 0.999


def test_cut_off_tracks_are_read_as_far_as_they_go(tmp_path, woman, man):
    path = mux(tmp_path / "a.mka", [(0, man[:64_000])], [(0, woman[:64_000])])
    samples, warning = read(path, content=path.read_bytes()[:130_000])
    assert (len(samples) / RATE_HZ, warning[:7]) == (pytest.approx(4, abs=0.2), "cut off")


def test_a_jump_in_the_timestamps_is_silence(tmp_path, woman):
    pieces = (0, woman[:16_000]), (6, woman[16_000:32_000])
    assert_reads_as(mux(tmp_path / "a.mka", pieces), placed(8, *pieces))


def test_a_recording_starts_with_its_first_timestamp(tmp_path, woman):
    assert_reads_as(mux(tmp_path / "a.mka", [(600, woman[:64_000])]), woman[:64_000])


@pytest.mark.parametrize(("hours", "cause"), [(3, "skip more than 2 hours"), (10_000, "24 hours")])
def test_a_huge_jump_is_refused_before_any_of_it_is_made(tmp_path, woman, hours, cause):
    path, samples = mux(tmp_path / "a.mka", [(0, woman[:800]), (hours * 3600, woman[:800])]), 0
    with pytest.raises(InputError, match=cause), Recording(path) as recording:
        for block in recording.blocks():
            samples += len(block)
    assert samples <= 800


def test_two_files_are_the_channels_of_one_call(tmp_path, woman, man):
    caller, operator = save(tmp_path / "a-in.wav", woman[:64_000]), save(tmp_path / "a-out.wav", man[:24_000])
    assert_reads_as(caller, woman[:64_000], placed(8, (0, man[:24_000])), out_path=operator)


def test_the_sides_may_differ_in_rate_and_one_may_be_empty(tmp_path, woman):
    caller, operator = save(tmp_path / "a-in.wav", woman[:0]), save(tmp_path / "a-out.wav", woman[:32_000], 16_000)
    samples, _ = read(caller, out_path=operator)
    np.testing.assert_allclose(samples.T, [np.zeros(32_000), woman[:32_000]], atol=1e-4)


def test_trouble_with_a_side_names_it(tmp_path, woman):
    caller, operator = save(tmp_path / "a-in.wav", np.tile(woman, 2)), save(tmp_path / "a-out.wav", woman)
    operator.write_bytes(operator.read_bytes()[:16_044])
    warning = read(caller, out_path=operator)[1]
    assert "a-out.wav: cut off" in warning and "its -out file 1.0 s" in warning
    save(operator, np.zeros((80, 2)))
    with pytest.raises(InputError, match="not mono"):
        Recording(caller, out_path=operator)
    operator.write_text("not sound")
    with pytest.raises(InputError, match=r"its other side, a-out\.wav: not an audio file"):
        Recording(caller, out_path=operator)


@pytest.mark.parametrize(("name", "coding"), [("a.raw", "PCM_16"), ("a.sln", "PCM_16"), ("a.ul", "ULAW")])
def test_a_headerless_file_may_interleave_channels(tmp_path, woman, man, name, coding):
    call = conversation(man, woman)
    path = save(tmp_path / name, call, subtype=coding, format="RAW")
    for start in (0, 4.5):
        samples, _ = read(path, start, rate_hz=RATE_HZ, channels=2)
        np.testing.assert_allclose(samples, call[round(start * RATE_HZ) :], atol=0.03)


def test_two_interleaved_parties_are_never_read_as_one_low_voice(tmp_path, woman, man):
    path = save(tmp_path / "a.raw", conversation(man, woman), format="RAW")
    with pytest.raises(ChannelsMissing, match="--channels"):
        Recording(path, RATE_HZ)
    assert read(path, rate_hz=RATE_HZ, channels=1)[0].shape[1] == 1
    tone, hiss = np.sin(np.arange(8000) * np.pi / 2) / 2, np.random.default_rng(0).normal(0, 0.1, 8000)
    for mono in (man, woman, tone, hiss, np.zeros(8000)):
        assert read(save(path, mono, format="RAW"), rate_hz=RATE_HZ)[0].shape[1] == 1


def id3_tag(size, footer=False):
    header = bytes([4, 0, 0x10 * footer, 0, size >> 14, size >> 7 & 127, size & 127])
    return b"ID3" + header + bytes(size) + (b"3DI" + header) * footer


@pytest.mark.parametrize("container", ["WAV", "AIFF", "FLAC"])
@pytest.mark.parametrize("tags", [id3_tag(10), id3_tag(70_000), id3_tag(200, True) + id3_tag(9)], ids=len)
def test_an_id3_tag_in_front_of_the_header_is_skipped(tmp_path, woman, container, tags):
    path = save(tmp_path / "a.wav", woman, format=container)
    path.write_bytes(tags + path.read_bytes())
    assert_reads_as(path, woman)


def ogg(samples, rate_hz, coding="VORBIS"):
    import soundfile

    soundfile.write(packed := io.BytesIO(), samples, rate_hz, coding, format="OGG")
    return packed.getvalue()


@pytest.mark.parametrize("search_bytes", [2**20, 97])
def test_chained_ogg_streams_are_read_in_turn(tmp_path, woman, man, monkeypatch, search_bytes):
    monkeypatch.setattr(structure, "_SEARCH_BYTES", search_bytes)
    stereo = np.stack([woman[:32_000], man[:32_000]], axis=1)
    content = ogg(man[:24_000], 8000) + ogg(stereo, 16_000) + ogg(woman[:8000], 8000, "OPUS")
    with Recording(tmp_path / "a.ogg", content=content) as recording:
        whole, rate_hz = np.concatenate(list(recording.blocks())), recording.rate_hz
        assert (len(whole) / rate_hz, recording.seconds) == pytest.approx((6, 6), abs=0.03)
        assert recording.warning is None
        np.testing.assert_array_equal(np.concatenate(list(recording.blocks(4))), whole[4 * rate_hz :])
    assert np.corrcoef(whole[3 * rate_hz : 5 * rate_hz : rate_hz // 16_000, 1], man[:32_000])[0, 1] > 0.9


def test_tracks_in_one_ogg_stream_are_not_a_chain(tmp_path, woman, man):
    samples, _ = read(mux(tmp_path / "a.ogg", [(0, man[:16_000])], [(0, woman[:16_000])], codec="flac"))
    np.testing.assert_allclose(samples.T, [man[:16_000], woman[:16_000]], atol=1e-4)


def test_a_chain_has_a_limit(tmp_path):
    with pytest.raises(InputError, match="more than 1,000 streams"):
        Recording(tmp_path / "a.ogg", content=ogg(np.zeros(80), 8000) * 1001)


@pytest.mark.parametrize(
    ("magic", "speech", "comfort_noise"),
    [(b"#!AMR\n", b"\x3c" + bytes(31), b"\x44" + bytes(5)), (b"#!AMR-WB\n", b"\x44" + bytes(60), b"\x4c" + bytes(5))],
    ids=["narrowband", "wideband"],
)
def test_amr_pauses_keep_their_time(tmp_path, magic, speech, comfort_noise):
    pause = (comfort_noise + b"\x7c" * 9) * 10
    with Recording(tmp_path / "a.amr", content=magic + pause + speech * 50 + pause) as recording:
        seconds = sum(map(len, recording.blocks())) / recording.rate_hz
        assert (seconds, recording.seconds, recording.warning) == (5, pytest.approx(5), None)


def g729_wav(tag, frames):
    header = struct.pack("<4sIHHIIHHH4sI", b"fmt ", 18, tag, 1, 8000, 1000, 10, 0, 0, b"data", len(frames))
    return b"RIFF" + struct.pack("<I", 4 + len(header) + len(frames)) + b"WAVE" + header + frames


@pytest.mark.parametrize("tag", [0x0083, 0x14DB, 0x0133, 0x0134])
def test_g729_in_wav_decodes_as_it_does_bare_under_any_makers_tag(tmp_path, tag):
    frames = np.random.default_rng(0).bytes(3000)  # FFmpeg has no encoder, and any ten bytes are a frame
    bare, _ = read(tmp_path / "a.g729", content=frames)
    wrapped, warning = read(tmp_path / "a.wav", content=g729_wav(tag, frames))
    assert (len(bare), warning) == (3 * RATE_HZ, None) and np.array_equal(wrapped, bare)


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "aac"), ("a.mkv", "aac"), ("a.wmv", "pcm_s16le")])
def test_a_picture_may_outlast_the_sound(tmp_path, woman, name, codec):
    samples, warning = read(mux(tmp_path / name, [(0, woman[:16_000])], codec=codec, picture_seconds=9))
    assert (len(samples) / RATE_HZ, warning) == (pytest.approx(2, abs=0.3), None)


@pytest.fixture(scope="module")
def specimens(tmp_path_factory, woman):
    folder, piece = tmp_path_factory.mktemp("specimens"), woman[:800]
    muxed = [mux(folder / name, [(0, piece), (1, piece)], [(0.5, piece)]).read_bytes() for name in ("a.mka", "a.mov")]
    amr = b"#!AMR\n" + (b"\x3c" + bytes(31) + b"\x7c") * 9
    return [*muxed, amr, ogg(piece, 8000) + ogg(piece, 16_000), id3_tag(20) + g729_wav(0x14DB, bytes(range(200)))]


@settings(max_examples=200)
@given(st.integers(0, 4), st.lists(st.tuples(st.integers(-800, 800), st.integers(0, 255)), max_size=4), st.booleans())
def test_damage_gives_audio_or_a_refusal(specimens, tmp_path, which, changes, from_the_middle):
    content = bytearray(specimens[which])
    for place, value in changes:
        content[place % len(content)] = value
    try:
        with Recording(tmp_path / "a", content=bytes(content)) as recording:
            shapes = {block.shape[1] for block in recording.blocks(3 * from_the_middle)}
    except InputError as error:
        assert str(error).startswith(str(tmp_path))
    else:
        assert shapes <= {recording.channels}


@needs_shared
@pytest.mark.parametrize(
    ("name", "seconds", "channels"),
    [
        *(("id3.wav", 13.1, 2), ("two-tracks.mka", 13.1, 2), ("gap.mka", 23.1, 2), ("chained.ogg", 13.1, 1)),
        *(("pauses.amr", 13.1, 1), ("g729-cisco.wav", 7.5, 1), ("video.mp4", 13.1, 2)),
    ],
)
def test_files_from_other_programs(name, seconds, channels):
    with Recording(SHARED / "cases" / name) as recording:
        found = sum(map(len, recording.blocks())) / recording.rate_hz, recording.channels, recording.warning
    assert found == (pytest.approx(seconds, abs=0.1), channels, None)
