"""The smallest Whisper, installed as a user would install it, once for all the tests."""

import os
from pathlib import Path
from unittest import mock

import pytest

from engine.words import install

_HUB_CACHE = os.environ.get("HF_HOME") or str(Path.home() / ".cache" / "huggingface")  # before a test moves HOME


def _install_tiny(folder):
    with mock.patch.dict(os.environ, HF_HOME=_HUB_CACHE), mock.patch.object(install, "model_folder", lambda: folder):
        assert install.install("tiny") == "whisper-tiny"


@pytest.fixture
def tiny_folder(tmp_path_factory):
    if not install.has_extra():
        pytest.skip("the words extra is not installed")
    from filelock import FileLock  # comes with the extra

    scratch = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:  # each has a folder in the run's own
        scratch = scratch.parent
    folder = scratch / "whisper" / "whisper"
    with FileLock(scratch / "whisper.lock"):
        if not folder.exists():
            _install_tiny(folder)
    return folder


@pytest.fixture
def whisper(tiny_folder, private_home):
    """It is the model of this test's user."""
    install.model_folder().parent.mkdir(parents=True, exist_ok=True)
    install.model_folder().symlink_to(tiny_folder)
