import pytest

from tests.engine.service.conftest import rig as rig
from tests.sound import fake_portaudio


@pytest.fixture
def sound():
    with fake_portaudio() as fake:
        yield fake
