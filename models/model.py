"""Everything learnt, as separately versioned parts."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.encoder import Encoder
from models.fusion import Fusion
from models.heads import Heads
from models.ivector import BackgroundModel, CosineScorer, TotalVariability
from models.network import Network
from models.pitch_rule import PitchRule
from models.profile import ProfileRules
from models.same_voice import SameVoice

Arrays = dict[str, NDArray[Any]]


def checksum(arrays: Mapping[str, NDArray[Any]]) -> str:
    digest = hashlib.sha256()
    for name, array in arrays.items():
        digest.update(f"{name} {array.shape} {array.dtype}".encode())
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:12]


@dataclass(frozen=True, eq=False)
class Model:
    """All the weights and thresholds that a reading depends on. Read-only, and shared by every call."""

    network: Network
    pitch_rule: PitchRule
    background: BackgroundModel
    variability: TotalVariability
    cosine: CosineScorer
    encoder: Encoder
    heads: Heads
    early_fusion: Fusion
    """For the first reading, before the encoder has heard the voice."""
    fusion: Fusion
    same_voice: SameVoice
    profile: ProfileRules

    def parts(self) -> dict[str, Any]:
        return {part.name: getattr(self, part.name) for part in fields(self)}

    def arrays(self) -> Arrays:
        """Named `part.array`."""
        parts = self.parts().items()
        return {f"{name}.{array.name}": getattr(part, array.name) for name, part in parts for array in fields(part)}

    @cached_property
    def version(self) -> str:
        """Names these exact weights."""
        return checksum(self.arrays())
