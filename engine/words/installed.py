"""Where the speech model is kept, and whether it is ready."""

from importlib import util
from pathlib import Path

import platformdirs

from engine.errors import InputError

NOT_INSTALLED = "language and words need a speech model: run `callerscope words install`"
NAME_FILE = "name.txt"


def model_folder() -> Path:
    return platformdirs.user_data_path("callerscope", appauthor=False) / "whisper"


def has_extra() -> bool:
    return all(map(util.find_spec, ("faster_whisper", "safetensors")))


def installed_model() -> str | None:
    """The name of the model that is ready for use. Quick: it loads nothing."""
    name_file = model_folder() / NAME_FILE
    return name_file.read_text("utf-8", "replace") if name_file.is_file() and has_extra() else None


def require_model() -> None:
    if not installed_model():
        raise InputError(NOT_INSTALLED)
