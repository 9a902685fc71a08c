"""Opens the model that a user named, or the shipped one."""

from pathlib import Path

import resources
from engine.errors import InputError
from models.model import Model
from models.storage import ModelError, load_model


def open_model(path: Path | None = None) -> Model:
    try:
        return load_model(path, installed=open_model) if path else load_model(resources.MODEL)
    except ModelError as error:
        raise InputError(str(error)) from error
