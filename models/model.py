"""Everything learnt, and its file: named arrays with a format version, and no pickles."""

import hashlib
import io
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, get_type_hints

import numpy as np
from numpy.typing import NDArray

from models.fusion import Fusion
from models.ivector import BackgroundModel, CosineScorer, TotalVariability
from models.network import Network
from models.pitch_rule import PitchRule
from models.same_voice import SameVoice

FORMAT_VERSION = 1
MAX_BYTES = 256 * 2**20


class ModelError(Exception):
    """A model file cannot be used. The message is for users."""


@dataclass(frozen=True, eq=False)
class Model:
    """Read-only, and shared by every call."""

    network: Network
    pitch_rule: PitchRule
    background: BackgroundModel
    variability: TotalVariability
    cosine: CosineScorer
    fusion: Fusion
    same_voice: SameVoice

    def _arrays(self) -> dict[str, NDArray[Any]]:
        parts = {part.name: getattr(self, part.name) for part in fields(self)}
        return {
            f"{name}.{array.name}": getattr(part, array.name) for name, part in parts.items() for array in fields(part)
        }

    @cached_property
    def version(self) -> str:
        """Names these exact weights."""
        digest = hashlib.sha256()
        for name, array in self._arrays().items():
            digest.update(f"{name} {array.shape} {array.dtype}".encode() + array.tobytes())
        return digest.hexdigest()[:12]

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, format_version=FORMAT_VERSION, version=self.version, **self._arrays())
        return buffer.getvalue()


def _from_arrays(arrays: Any) -> Model:
    parts = {
        name: kind(**{array.name: arrays[f"{name}.{array.name}"] for array in fields(kind)})
        for name, kind in get_type_hints(Model).items()
    }
    model = Model(**parts)
    if model.version != str(arrays["version"]):
        raise ValueError("the checksum differs")
    return model


def load_model(path: Path) -> Model:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ModelError(f"{path} is not a Callerscope model: it is larger than {MAX_BYTES // 2**20} MiB")
        content = path.read_bytes()
    except OSError as error:
        raise ModelError(f"cannot read the model {path}: {error.strerror}") from error
    try:
        with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
            found = int(arrays["format_version"])
            if found <= FORMAT_VERSION:
                return _from_arrays(arrays)
    except Exception as error:  # zipfile and numpy have many ways to object to a damaged file
        raise ModelError(f"{path} is damaged, or is not a Callerscope model") from error
    raise ModelError(
        f"{path} was made by a newer Callerscope (format {found}; this one reads {FORMAT_VERSION}): upgrade to use it"
    )
