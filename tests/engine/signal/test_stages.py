import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.signal.chain import frames_of, whole_hops
from engine.signal.pitch import track_pitch
from engine.signal.spectrum import power_spectra
from engine.signal.speech import detect_speech
from engine.signal.telephone import TelephoneLine, telephone_band
from engine.units import FRAME_SAMPLES, RATE_HZ


def tone(hz, rate_hz=RATE_HZ, seconds=1.0):
    return np.sin(2 * np.pi * hz * np.arange(int(seconds * rate_hz)) / rate_hz).astype(np.float32)


def gain_db(hz, rate_hz):
    return 10 * np.log10(2 * np.mean(telephone_band(tone(hz, rate_hz), rate_hz)[800:-800] ** 2) + 1e-20)


@pytest.mark.parametrize("rate_hz", [8000, 16000, 44100, 48000])
def test_only_the_telephone_band_passes(rate_hz):
    assert [gain_db(hz, rate_hz) for hz in (450, 1000, 3000)] == pytest.approx([0, 0, 0], abs=0.5)
    assert max(gain_db(hz, rate_hz) for hz in (50, 150, 3700, 5000, 7000) if hz < rate_hz / 2) < -40


@settings(max_examples=25)
@given(st.sampled_from([8000, 11025, 48000]), st.lists(st.integers(0, 6000), max_size=8))
def test_the_line_does_not_notice_where_blocks_end(rate_hz, cuts):
    samples = np.random.default_rng(0).standard_normal(6000, np.float32)
    line = TelephoneLine(rate_hz)
    parts = [line.process(block) for block in np.split(samples, sorted(cuts))] + [line.process(samples[:0], last=True)]
    np.testing.assert_allclose(np.concatenate(parts), telephone_band(samples, rate_hz), atol=1e-5)


def test_a_frames_bins_add_up_to_its_power():
    assert power_spectra(tone(1000)).sum(axis=1)[2:] == pytest.approx(0.5, rel=0.01)


def test_a_steady_tone_is_not_speech_and_syllables_are(woman):
    def detected(samples):
        return detect_speech(power_spectra(whole_hops(samples)))[0]

    assert detected(telephone_band(woman)).mean() > 0.7
    assert not detected(tone(1000, seconds=2))[25:].any()
    assert not detected(np.zeros(RATE_HZ, np.float32)).any()


@pytest.mark.parametrize("step_seconds", [0.02, 0.01, 0.005, 0.002])
@pytest.mark.parametrize("hz", [70, 110, 180, 300, 450, 600])
def test_pitch_is_found_without_its_fundamental(hz, step_seconds):
    voice = whole_hops(telephone_band(sum(tone(hz * k, seconds=0.48) / k for k in range(1, 3400 // hz))))
    pitch_hz = track_pitch(voice, np.ones(len(voice) // FRAME_SAMPLES, bool), step_seconds=step_seconds)
    assert len(pitch_hz) == round(0.48 / step_seconds)
    assert pitch_hz[len(pitch_hz) // 4 :] == pytest.approx(hz, rel=0.03)


def test_the_contour_has_gaps_outside_speech(model, man):
    frames = frames_of(np.concatenate([np.zeros(RATE_HZ, np.float32), man]), model.network)
    assert np.isnan(frames.pitch_hz[~frames.speech]).all()
    assert 90 < np.nanmedian(frames.pitch_hz) < 150
