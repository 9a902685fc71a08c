"""A model's file: named arrays with a version for each part, a checksum, and no pickles."""

import io
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import get_type_hints

import numpy as np

from models.fusion import NO_TRUST
from models.model import Arrays, Model, checksum

FORMAT_VERSION = 2
MAX_BYTES = 256 * 2**20

_PARTS = get_type_hints(Model)


class ModelError(Exception):
    """A model file cannot be used. The message is for users."""


def model_bytes(model: Model) -> bytes:
    versions = {f"{name}.version": part.VERSION for name, part in model.parts().items()}
    buffer = io.BytesIO()
    np.savez(
        buffer, allow_pickle=False, format_version=FORMAT_VERSION, version=model.version, **versions, **model.arrays()
    )
    return buffer.getvalue()


def load_model(path: Path, installed: Callable[[], Model] | None = None) -> Model:
    """A file from an earlier release takes the parts that it lacks from the `installed` model."""
    try:
        arrays = _read(path)
        stated = str(arrays.pop("version"))
        versions = {name: int(arrays.pop(name)) for name in list(arrays) if name.endswith("version")}
        known = {"format_version": FORMAT_VERSION} | {f"{name}.version": kind.VERSION for name, kind in _PARTS.items()}
        if any(version > known.get(name, 0) for name, version in versions.items()):
            raise ModelError(f"{path} was made by a newer Callerscope: upgrade to use it")
        if versions["format_version"] == 1 and installed and checksum(arrays) == stated:
            return _assembled(_from_format_1(arrays, installed().arrays()))
        model = _assembled(arrays)
        if model.version != stated:
            raise ValueError("the checksum differs")
        return model
    except ModelError:
        raise
    except Exception as error:  # zipfile and numpy have many ways to object to a damaged file
        raise ModelError(f"{path} is damaged, or is not a Callerscope model") from error


def _read(path: Path) -> Arrays:
    try:
        file = path.open("rb")
    except OSError as error:
        raise ModelError(f"cannot read the model {path}: {error.strerror}") from error
    with file, np.load(file, allow_pickle=False) as archive:
        if sum(member.file_size for member in archive.zip.infolist()) > MAX_BYTES:
            raise ModelError(f"{path} is not a Callerscope model: it is larger than {MAX_BYTES // 2**20} MiB")
        return dict(archive)


def _assembled(arrays: Arrays) -> Model:
    parts = {
        name: kind(**{array.name: arrays[f"{name}.{array.name}"] for array in fields(kind)})
        for name, kind in _PARTS.items()
    }
    return Model(**parts)


def _from_format_1(old: Arrays, installed: Arrays) -> Arrays:
    """Format 1 had no encoder. Its own scorers and fusion still make its readings, until it is refitted.

    The installed encoder tells its voices apart, and words from other sounds.
    """
    log_trust = np.pad(old["fusion.log_trust"], ((0, 0), (0, 1), (0, 1)))
    log_trust[:, -1, 0] = NO_TRUST
    shared = {
        "bias": np.pad(old["fusion.bias"], ((0, 0), (0, 1))),
        "thresholds": old["fusion.thresholds"],
        "raised_caution": np.array([0.04, 0.0, 0.25]),
    }
    return {
        **installed,
        **{name: array for name, array in old.items() if not name.startswith("same_voice.")},
        **{f"{part}.{name}": array for part in ("early_fusion", "fusion") for name, array in shared.items()},
        "early_fusion.log_trust": log_trust[:, :-1],
        "fusion.log_trust": log_trust,
    }
