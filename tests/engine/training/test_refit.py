import numpy as np
import pytest

from engine.training.refit import example_weights
from models.classes import CHILD, FEMALE, MALE


def totals(women, men, children):
    labels = np.repeat([FEMALE, MALE, CHILD], [women, men, children])
    return np.bincount(labels, example_weights([str(n) for n in range(len(labels))], labels), 3)


def test_a_manifests_own_shares_do_not_become_the_prior():
    assert totals(10, 90, 30) / totals(10, 90, 30).sum() == pytest.approx([0.43, 0.43, 0.14])
    assert totals(10, 90, 30) == pytest.approx(totals(10, 10, 5))


def test_a_handful_of_children_among_many_adults_move_nothing():
    assert totals(200, 200, 4)[CHILD] == 0


def test_a_talkative_speaker_weighs_no_more_than_a_brief_one():
    weights = example_weights(["a", "a", "a", "b", "c", "d"], np.array([FEMALE] * 4 + [MALE] * 2))
    assert weights[:3].sum() == pytest.approx(weights[3])
