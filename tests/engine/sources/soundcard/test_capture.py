import sys
from contextlib import closing

import pytest
import soxr

from engine.schema.events import SoundCardInput
from engine.schema.voices import Label, Sides
from engine.sources.soundcard import capture as capture_module
from engine.sources.soundcard.capture import Capture
from tests.calls import conversation
from tests.rig import Source
from tests.sound import FakePortAudio, eventually


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    for name, seconds in {"WATCH": 0.01, "RETRY": 0.05, "MUTE": 60, "START": 60}.items():
        monkeypatch.setattr(capture_module, f"{name}_SECONDS", seconds)


def capturing(rig, channel=0, quiet_seconds=60, caller_channel=None):
    chosen = SoundCardInput(FakePortAudio.NAME, channel, Sides.CALLER_ONLY, "Desk", quiet_seconds, caller_channel)
    return closing(Capture(chosen, rig.service.receive))


def test_the_chosen_channel_is_heard_at_a_rate_that_the_device_accepts(rig, sound, woman, man):
    sound.rates_hz = {16000}
    with capturing(rig, channel=1):
        sound.open_input().deliver(*(soxr.resample(voice[:32000], 8000, 16000) for voice in (woman, man)))
    rig.close()
    assert rig.calls[0].timeline.shown.reading.label is Label.MALE


@pytest.mark.parametrize(("offered", "opened"), [(1, 1), (2, 2), (8, 8), (32, 2)])
def test_an_input_is_opened_with_its_own_channels_so_that_none_is_mixed_in(rig, sound, offered, opened):
    sound.input_channels = offered
    with capturing(rig):
        assert sound.open_input().channels == opened


@pytest.mark.parametrize(("caller_channel", "label"), [(0, Label.MALE), (1, Label.FEMALE)])
def test_a_stereo_input_can_name_the_callers_side(rig, sound, woman, man, caller_channel, label):
    with capturing(rig, channel=None, caller_channel=caller_channel):
        sound.open_input().deliver(*conversation(man, woman, turn_seconds=4, turns=2).T)
    rig.close()
    result = rig.calls[0].timeline.result()
    assert result.reading.label is label and not any(voice.role_assumed for voice in result.voices)


def test_unplugging_keeps_the_call_and_it_resumes_after_a_gap(rig, sound, woman):
    with capturing(rig) as capture:
        sound.open_input().deliver(woman[:32000])
        sound.unplug()
        eventually(lambda: "is not connected" in (capture.problem or "") and rig.calls and rig.calls[0].gaps)
        call = rig.calls[0]
        assert call.timeline.shown.reading.label is Label.FEMALE and not call.ended
        sound.plugged = True
        sound.open_input().deliver(woman[32000:])
        eventually(lambda: capture.problem is None)
        Source(rig.service, capture.key).settle()
        assert rig.calls == [call] and call.seconds > 7


def test_a_long_absence_ends_the_call(rig, sound, woman):
    with capturing(rig, quiet_seconds=1):
        sound.open_input().deliver(woman[:16000])
        sound.unplug()
        eventually(lambda: rig.calls and rig.calls[0].ended)


def test_a_device_that_just_stops_is_noticed(rig, sound, monkeypatch):
    monkeypatch.setattr(capture_module, "START_SECONDS", 0.02)
    with capturing(rig) as capture:
        assert "stopped delivering sound" in eventually(lambda: capture.problem)


@pytest.mark.parametrize(
    ("rates_hz", "channel", "words"), [(set(), 0, "Invalid sample rate"), ({8000}, 4, "has no channel 5")]
)
def test_a_refusal_says_why(rig, sound, rates_hz, channel, words):
    sound.rates_hz = rates_hz
    with capturing(rig, channel) as capture:
        assert words in eventually(lambda: capture.problem)


def test_missing_portaudio_says_what_to_install(rig, monkeypatch):
    monkeypatch.setitem(sys.modules, "sounddevice", None)
    with capturing(rig) as capture:
        assert "libportaudio2" in eventually(lambda: capture.problem)
