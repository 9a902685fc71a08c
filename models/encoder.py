"""Runs the pretrained voice encoder: the start of Whisper's, frozen."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from models.network import Floats, session_of

MEL_BANDS = 80


@dataclass(frozen=True, eq=False)
class Encoder:
    """The ONNX graph that tests/tools/export_encoder.py makes. Read-only, and safe to share between threads."""

    VERSION: ClassVar[int] = 1

    graph: NDArray[np.uint8]

    @cached_property
    def _session(self) -> onnxruntime.InferenceSession:
        return session_of(self.graph)

    def encode(self, mel: Floats) -> Floats:
        """A row of features for every two steps of a log-mel spectrogram."""
        return self._session.run(None, {"mel": mel})[0][0]

    def __getstate__(self) -> dict[str, NDArray[np.uint8]]:
        return {"graph": self.graph}
