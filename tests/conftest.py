import os

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")

import pytest
from hypothesis import HealthCheck, settings

from engine.model_file import open_model
from engine.workers import Child
from tests.support import speech

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch):
    """No test touches the settings, logs or library of whoever runs it."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(home))
    for kind in ("CONFIG", "DATA", "STATE", "CACHE"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(home / kind.lower()))
    for kind in ("APPDATA", "LOCAL_APPDATA"):
        monkeypatch.setenv(f"WIN_PD_OVERRIDE_{kind}", str(home / kind.lower()))
    return home


@pytest.fixture(autouse=True)
def equal_priority(monkeypatch, request):
    """A child at low priority would get next to no time while other tests keep the cores busy."""
    if request.node.get_closest_marker("real_priority"):
        return
    start = Child.__init__
    monkeypatch.setattr(Child, "__init__", lambda *args, **options: start(*args, **options | {"low_priority": False}))


@pytest.fixture(scope="session")
def model():
    return open_model()


def _voice(name):
    return pytest.fixture(lambda: speech(name), scope="session", name=name)


woman, man, other_woman, other_man = map(_voice, ("woman", "man", "other_woman", "other_man"))
