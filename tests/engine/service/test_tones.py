"""Tones as national tone plans give them: frequencies in Hz, and seconds on and off."""

import numpy as np
import pytest
import soundfile

from engine.service.tones import HangUpTones
from engine.sources.demo import demo_calls
from tests.sound import hiss, tone
from tests.support import SHARED, needs_shared

HANG_UPS = {
    "North America, busy": ([480, 620], [0.5, 0.5]),
    "North America, reorder": ([480, 620], [0.25, 0.25]),
    "North America, dial": ([350, 440], [9]),
    "Germany, busy": ([425], [0.48, 0.48]),
    "Germany, dial": ([425], [9]),
    "Belgium, congestion": ([425], [0.167, 0.167]),
    "Spain, congestion": ([425], [0.2, 0.2, 0.2, 0.2, 0.2, 0.6]),
    "Brazil, congestion": ([425], [0.25, 0.25, 0.75, 0.25]),
    "Britain, congestion": ([400], [0.4, 0.35, 0.225, 0.525]),
    "Australia, dial": ([413, 438], [9]),
    "India, busy": ([400], [0.75, 0.75]),
    "China, congestion": ([450], [0.7, 0.7]),
    "Czechia, dial": ([425], [0.33, 0.33, 0.66, 0.66]),
}
OTHERS = {
    "North America, ringing": ([440, 480], [2, 4]),
    "Germany, ringing": ([425], [1, 4]),
    "Britain, ringing": ([400, 450], [0.4, 0.2, 0.4, 2]),
    "Japan, ringing": ([400], [1, 2]),
    "Switzerland, call waiting": ([425], [0.2, 0.2, 0.2, 4]),
    "Italy, call waiting": ([425], [0.4, 0.1, 0.25, 0.1, 0.15, 14]),
    "a recorder's warning": ([1400], [0.5, 0.5]),
    "a key pressed again and again": ([697, 1209], [0.2, 0.2]),
}


def first_found(samples, step=640):
    """The second at which a tone is said to have begun."""
    audio = samples.reshape(len(samples), -1)
    tones = HangUpTones(audio.shape[1])
    for stop in range(step, len(audio) + 1, step):
        if ago := tones.hear(audio[stop - step : stop]):
            return (stop - ago) / 8000
    return None


@pytest.mark.parametrize("step", [640, 20480])
@pytest.mark.parametrize("name", HANG_UPS)
def test_a_hang_up_tone_is_found_from_its_start_through_noise_and_hum(name, step, man):
    line = np.concatenate([man[:20100], tone(*HANG_UPS[name], 8)])
    line += 10 * hiss(len(line) / 8000) + tone([50], [99], len(line) / 8000)
    assert first_found(np.stack([hiss(len(line) / 8000), line], axis=1), step) == pytest.approx(2.5, abs=0.1)


@pytest.mark.parametrize("name", OTHERS)
def test_other_tones_are_not(name):
    assert first_found(np.concatenate([hiss(1), tone(*OTHERS[name], 20)])) is None


def test_nor_is_a_whine_that_is_always_there(man):
    talk = np.concatenate([man, hiss(10)])
    assert first_found(talk + 0.1 * tone([400], [99], len(talk) / 8000)) is None


def test_nor_is_sobbing_at_the_same_pitch():
    seconds = np.arange(3200) / 8000
    sob = 0.1 * np.sin(2 * np.pi * (470 * seconds - 100 * seconds**2))
    assert first_found(np.tile(np.concatenate([sob, hiss(0.4)]), 10).astype(np.float32)) is None


def test_nor_is_any_demo_call():
    for call in demo_calls():
        assert first_found(call.samples().sum(axis=1)) is None


@needs_shared
def test_nor_is_real_ringing_or_hold_music():
    ringing = np.fromfile(SHARED / "formats" / "ringback.sln", "<i2") / np.float32(32768)
    assert first_found(ringing) is first_found(soundfile.read(SHARED / "cases" / "song.wav")[0]) is None
