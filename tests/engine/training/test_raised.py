import numpy as np

from engine.training.raised import raised_versions


def test_each_clip_gets_its_versions_and_one_that_praat_refuses_gets_none(man, woman):
    clips = [(man[:16_000], "male"), (man[:8], "male"), (woman[:16_000], "female")]
    made = list(raised_versions(clips, 2))
    assert [len(versions) for versions in made] == [2, 0, 2]
    assert all(np.abs(samples).max() > 0.9 and 0 <= raised <= 1 for samples, raised in made[0])
