import sys
from contextlib import closing

import pytest
import soxr

from engine.live import capture as capture_module
from engine.live.capture import Capture, Input
from engine.schema.voices import Label, Sides
from tests.sound import FakePortAudio, eventually


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    for name, seconds in {"WATCH": 0.01, "RETRY": 0.05, "MUTE": 60, "START": 60}.items():
        monkeypatch.setattr(capture_module, f"{name}_SECONDS", seconds)


def capturing(rig, channel=0, quiet_seconds=60):
    return closing(Capture(rig.engine, Input(FakePortAudio.NAME, channel, Sides.CALLER_ONLY, "Desk", quiet_seconds)))


def test_the_chosen_channel_is_heard_at_a_rate_that_the_device_accepts(rig, sound, woman, man):
    sound.rates_hz = {16000}
    with capturing(rig, channel=1):
        sound.open_input().deliver(*(soxr.resample(voice[:32000], 8000, 16000) for voice in (woman, man)))
    rig.engine.close()
    assert rig.calls[0].timeline.shown.reading.label is Label.MALE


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
        rig.settle(capture.feed)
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
