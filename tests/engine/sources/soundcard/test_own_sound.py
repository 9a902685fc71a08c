import numpy as np
import soxr

from engine.sources.soundcard.own_sound import OwnSound
from tests.sound import hiss


def through(played, heard):
    own, hops = OwnSound(), len(heard) // 640
    cleaned = []
    for out, back in zip(np.split(played[: hops * 640], hops), np.split(heard[: hops * 640], hops), strict=True):
        own.note(out, 8000)
        cleaned.append(own.removed_from(back[:, None])[:, 0])
    return np.square(np.concatenate(cleaned)).sum() / np.square(heard[: hops * 640]).sum()


def test_a_late_quiet_inverted_copy_is_removed(woman):
    late = soxr.resample(np.pad(soxr.resample(woman[:32000], 8000, 48000), (14403, 0)), 48000, 8000)[:32000]
    assert through(woman, -0.2 * late + hiss(4)) < 0.01


def test_other_words_in_the_same_voice_are_left(woman, man):
    assert all(through(voice[:28000], voice[28000:56000]) > 0.9 for voice in (woman, man))


def test_a_call_that_is_played_as_it_comes_is_left(man):
    assert through(np.pad(man, (640, 0)), man[:32000]) > 0.9
