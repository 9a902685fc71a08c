import itertools
from contextlib import closing

import numpy as np
import pytest

from engine.errors import InputError
from engine.sources.soundcard.playback import Player
from tests.sound import eventually


@pytest.fixture
def player(sound):
    with closing(Player()) as made:
        yield made


def test_it_plays_everything_at_the_devices_rate(player, sound):
    sound.rates_hz = {48000}
    player.play([np.full(3000, 0.5, np.float32)] * 2)
    eventually(lambda: not player.playing)
    assert len(sound.played()) == pytest.approx(36000, abs=200)
    assert player.problem is None


def test_channels_in_opposite_phase_are_still_heard(player, sound, man):
    player.play([np.stack([man, -man], axis=1)[:8000]])
    eventually(lambda: not player.playing)
    np.testing.assert_allclose(sound.played(), man[:8000])


def test_a_replay_has_the_output_to_itself(player, sound):
    player.play(itertools.repeat(np.full(800, 0.25, np.float32)))
    player.monitor(np.full(640, 0.75, np.float32))
    eventually(lambda: player.position_seconds > 0.2)
    assert sound.played().max() == 0.25
    player.stop()
    player.monitor(np.full(640, 0.5, np.float32))
    eventually(lambda: sound.played().max() == 0.5)


def test_with_no_device_it_says_so_and_keeps_time(player, sound):
    sound.unplug()
    player.play([np.zeros(2000, np.float32)])
    eventually(lambda: not player.playing)
    assert player.problem == "This computer has no sound output."
    sound.plugged = True
    player.play([np.ones(40000, np.float32)])
    eventually(lambda: player.problem is None and len(sound.played()))


def test_a_source_that_fails_ends_only_its_own_sound(player, sound):
    def broken():
        raise InputError("the file has gone")
        yield

    player.play(broken())
    eventually(lambda: not player.playing)
    player.play([np.ones(800, np.float32)])
    eventually(lambda: len(sound.played()) == 800)
