"""The smallest Whisper, installed as a user would install it, once for all the tests."""

import functools
import os
from pathlib import Path
from unittest import mock

import pytest

from engine.words import install

_HUB_CACHE = os.environ.get("HF_HOME") or str(Path.home() / ".cache" / "huggingface")  # before a test moves HOME


@functools.cache
def _installed_tiny(scratch):
    folder = scratch / "whisper" / "whisper"
    with mock.patch.dict(os.environ, HF_HOME=_HUB_CACHE), mock.patch.object(install, "model_folder", lambda: folder):
        assert install.install("tiny") == "whisper-tiny"
    return folder


@pytest.fixture
def tiny_folder(tmp_path_factory):
    if not install.has_extra():
        pytest.skip("the words extra is not installed")
    return _installed_tiny(tmp_path_factory.getbasetemp())


@pytest.fixture
def whisper(tiny_folder, private_home):
    """It is the model of this test's user."""
    install.model_folder().parent.mkdir(parents=True, exist_ok=True)
    install.model_folder().symlink_to(tiny_folder)
