"""Speech played into a real PortAudio input."""

import csv

import numpy as np
import pytest
import soundfile

from engine.schema.voices import Label, Sides
from engine.sources.soundcard import devices
from tests.sound import private_pulseaudio, pulseaudio_is_installed
from tests.support import SHARED

pytestmark = pytest.mark.skipif(not pulseaudio_is_installed(), reason="needs pulseaudio and libasound2-plugins")


@pytest.fixture
def pulse():
    with private_pulseaudio() as daemon:
        devices.rescan()
        yield daemon


def real_speech(label):
    """The first audiobook reader of that label, of those that the model was not trained on."""
    with (SHARED / "corpus" / "manifest.csv").open(encoding="utf-8") as manifest:
        wanted = ("librispeech", "dev", label)
        row = next(row for row in csv.DictReader(manifest) if (row["corpus"], row["split"], row["label"]) == wanted)
    return soundfile.read(SHARED / "corpus" / row["file"], frames=8 * 8000)[0]


def test_contour_and_reading_and_recovery_when_the_server_comes_back(pulse, open_desk, tmp_path, woman, man):
    """With real speech where ../shared is there, and synthetic speech elsewhere."""
    voices = (real_speech("female"), real_speech("male")) if SHARED.is_dir() else (woman, man)
    for name, speech in zip(("woman", "man"), voices, strict=True):
        soundfile.write(tmp_path / f"{name}.wav", speech, 8000)
    desk = open_desk(input_device=pulse.DEVICE, input_sides=Sides.CALLER_ONLY)
    desk.until_it_says("No audio")
    pulse.play(tmp_path / "woman.wav")
    desk.until_it_says("Likely a woman")
    assert desk.live.plot.lines

    pulse.stop()
    desk.until_noticed("Capture resumes when it is back")
    assert desk.headline.words == "Likely a woman"
    desk.command("n")
    pulse.start()
    desk.until(lambda: desk.session.status.input_problem is None)
    pulse.play(tmp_path / "man.wav")
    desk.until_it_says("Likely a man")
    desk.command("r")
    desk.until(lambda: not desk.session.player.playing)
    assert desk.session.player.problem is None


@pytest.mark.parametrize(("channel", "caller_channel"), [(0, None), (None, 0)])
def test_a_stereo_tap_gives_the_callers_side_unmixed(pulse, open_desk, tmp_path, woman, man, channel, caller_channel):
    """The operator, on channel 2, speaks first."""
    operator, caller = np.pad(woman[:32000], (0, 40000)), np.pad(man[:36000], (36000, 0))
    soundfile.write(tmp_path / "tap.wav", np.stack([caller, operator], axis=1), 8000)
    desk = open_desk(
        input_device=pulse.DEVICE,
        input_channel=channel,
        input_sides=Sides.CALLER_ONLY,
        input_caller_channel=caller_channel,
    )
    desk.until_it_says("No audio")
    pulse.play(tmp_path / "tap.wav")
    desk.until_it_says("Likely a man")
    assert desk.headline.title == "Caller"
    assert Label.FEMALE not in [shown.reading.label for shown in desk.session.shown.timeline.readings]


def test_the_demo_coming_back_through_the_input_is_not_taken_for_a_call(pulse, open_desk, monkeypatch):
    monkeypatch.setenv("PULSE_SINK", "line")
    desk = open_desk(input_device=pulse.DEVICE)
    desk.until_it_says("No audio")
    desk.window.play_demo()
    desk.until(lambda: desk.session.idle_level_db is not None)
    desk.until(lambda: desk.session.desk_call or desk.session.shown.seconds > 5)
    assert desk.session.desk_call is None
