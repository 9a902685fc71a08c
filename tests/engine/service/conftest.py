from contextlib import closing

import pytest

from tests.rig import Rig


@pytest.fixture
def rig(model):
    with closing(Rig(model)) as made:
        yield made
