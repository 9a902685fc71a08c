import numpy as np
import pytest
import soundfile
import soxr

from engine.errors import InputError
from engine.training import corpus as corpus_module
from engine.training.corpus import Corpus, read_surroundings
from engine.training.manifest import read_manifest
from engine.units import RATE_HZ
from tests.calls import conversation


def quietly(*_):
    pass


def speech_of(folder, rows, corpus):
    (folder / "calls.csv").write_text("file,label,start,end,channel\n" + "\n".join(rows))
    return [spoken.samples for spoken in corpus.speech(read_manifest(folder / "calls.csv"), quietly)]


def write(path, samples, rate_hz=RATE_HZ):
    soundfile.write(path, samples, rate_hz, "FLOAT")


def share_from(samples, source):
    """Excerpts are exact copies, so their values say whose they are."""
    return np.isin(samples[samples != 0], source).mean()


def test_spans_come_at_8_khz_with_the_whole_band_from_one_decoding(tmp_path, model, monkeypatch):
    hum = np.sin(2 * np.pi * 100 * np.arange(3 * RATE_HZ) / RATE_HZ)
    write(tmp_path / "a.wav", soxr.resample(hum, RATE_HZ, 44_100), 44_100)
    decode, decoded = corpus_module._decoded, []
    monkeypatch.setattr(corpus_module, "_decoded", lambda *given: decoded.append(given) or decode(*given))
    first, second = speech_of(tmp_path, ["a.wav,f,0.5,1", "a.wav,f,2,"], Corpus(model))
    np.testing.assert_allclose(first, hum[4000:8000], atol=0.01)
    assert (len(second), len(decoded)) == (RATE_HZ, 1)


def test_of_a_mixed_call_only_the_second_voice_is_used(tmp_path, model, woman, man):
    write(tmp_path / "a.wav", conversation(man, woman).sum(axis=1))
    for row, corpus in (("a.wav,f", Corpus(model)), ("a.wav,f,,,1", Corpus(model)), ("a.wav,f", Corpus(model, 0))):
        (speech,) = speech_of(tmp_path, [row], corpus)
        assert len(speech) > 2 * RATE_HZ and share_from(speech, woman) > 0.8


@pytest.mark.parametrize(
    ("row", "option", "caller"), [("", None, 1), ("", 0, 0), (",,,1", None, 0), (",,,2", 0, 1), (",0,2", None, 0)]
)
def test_the_callers_channel_comes_from_the_row_then_the_option(tmp_path, model, woman, man, row, option, caller):
    write(tmp_path / "a.wav", conversation(man, woman, turns=2))
    (speech,) = speech_of(tmp_path, [f"a.wav,f{row}"], Corpus(model, option))
    assert share_from(speech, (man, woman)[caller]) == 1


def test_rows_without_speech_are_left_out(tmp_path, model):
    write(tmp_path / "a.wav", np.zeros(RATE_HZ))
    assert speech_of(tmp_path, ["a.wav,f", "a.wav,f,0,0.5"], Corpus(model)) == []


@pytest.mark.parametrize(
    ("row", "message"),
    [("a.wav,f,0,2500", "past the end"), ("a.wav,f,,,2", "no channel 2"), ("calls.csv,f", "not an audio file")],
)
def test_audio_that_does_not_fit_its_row_is_named_by_line(tmp_path, model, woman, row, message):
    write(tmp_path / "a.wav", woman)
    with pytest.raises(InputError, match=f"line 3: .*{message}"):
        speech_of(tmp_path, ["a.wav,f,0,1", row], Corpus(model))


def test_several_processes_give_the_same_clips_in_the_manifests_order(tmp_path, model, woman, man, monkeypatch):
    write(tmp_path / "a.wav", woman)
    write(tmp_path / "b.wav", man)
    monkeypatch.setattr(corpus_module, "_LEAST_SECONDS_TO_SHARE", 0)
    found = speech_of(tmp_path, ["a.wav,f,0,1", "b.wav,m,1,2", "a.wav,f,2,3"], Corpus(model))
    np.testing.assert_array_equal(found, [woman[:8000], man[8000:16000], woman[16000:24000]])


def test_surroundings_sort_rooms_from_noise_and_leave_test_rows_alone(tmp_path):
    write(tmp_path / "rain.wav", np.full(800, 0.1))
    write(tmp_path / "hall.wav", np.array([0, 0, 1, 0.5]))
    rows = "File;Category;Split\nrain.wav;Rain;train\nhall.wav;room_impulse_response;\nabsent.wav;wind;TEST"
    (tmp_path / "noise.csv").write_text(rows)
    found = read_surroundings(tmp_path / "noise.csv")
    assert [room.tolist() for room in found.rooms] == [[1, 0.5]]
    assert list(found.noises) == ["rain"]
