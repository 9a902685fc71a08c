from functools import partial
from itertools import islice

import numpy as np
import pytest

from engine.sources.files.listening import PlaybackSpan
from engine.sources.files.recording import Recording
from tests.review_support import save

RATE = 16000


@pytest.fixture
def hum(tmp_path):
    """100 Hz and 1 kHz, on two channels."""
    time = np.arange(6 * RATE) / RATE
    wave = 0.4 * np.sin(2 * np.pi * 100 * time) + 0.2 * np.sin(2 * np.pi * 1000 * time)
    return partial(Recording, save(tmp_path / "a.wav", np.stack([wave, wave], axis=1), RATE))


def strongest_hz(samples, rate_hz):
    return np.abs(np.fft.rfft(samples[:, 0])).argmax() * rate_hz / len(samples)


@pytest.mark.parametrize("speed", [0.5, 1, 2])
@pytest.mark.parametrize("band", [False, True])
def test_speed_keeps_the_pitch_and_the_band_drops_the_hum(hum, speed, band):
    listening = PlaybackSpan(1, 5, 3, speed=speed, telephone_band=band)
    heard, rate_hz = np.concatenate(list(listening.blocks(hum))), listening.rate_hz(RATE)
    assert len(heard) / rate_hz == pytest.approx(2 / speed, abs=0.1)
    assert strongest_hz(heard, rate_hz) == pytest.approx(1000 if band else 100, abs=2)


def test_a_loop_goes_back_to_the_start_of_the_selection(hum):
    listening = PlaybackSpan(1, 3, 2.5, loop=True)
    rounds = [len(block) / RATE for block in islice(filter(len, listening.blocks(hum)), 3)]
    assert rounds == [0.5, 2, 2]
    assert listening.position_seconds(0.75) == 1.25


def test_a_loop_past_the_end_of_the_audio_ends(hum):
    assert not list(PlaybackSpan(7, 8, 7, loop=True).blocks(hum))
