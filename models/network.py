"""Runs the streaming network with onnxruntime."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from models.probability import sigmoid

Floats = NDArray[np.float32]


def session_of(graph: NDArray[np.uint8]) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()  # for builds that use Windows tracing, which ignore the variable
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # it would keep a plan for every block length it has seen
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(graph.tobytes(), options, providers=["CPUExecutionProvider"])


@dataclass(frozen=True, eq=False)
class Network:
    """The two ONNX graphs of `models.network_layers`. Read-only, and safe to share between threads."""

    VERSION: ClassVar[int] = 1

    encoder_graph: NDArray[np.uint8]
    head_graph: NDArray[np.uint8]

    @cached_property
    def _encoder(self) -> onnxruntime.InferenceSession:
        return session_of(self.encoder_graph)

    @cached_property
    def _head(self) -> onnxruntime.InferenceSession:
        return session_of(self.head_graph)

    @cached_property
    def feature_count(self) -> int:
        return int(self._head.get_inputs()[0].shape[1])

    def silence(self) -> dict[str, Floats]:
        """The past of a stream that has just begun."""
        return {past.name: np.zeros(past.shape, np.float32) for past in self._encoder.get_inputs()[2:]}

    def encode(self, shape: Floats, loudness: Floats, past: dict[str, Floats]) -> tuple[Floats, Floats, Floats]:
        """Each frame's features, probability of speech and attention. Moves `past` on."""
        features, gates, *future = self._encoder.run(None, {"shape": shape[None], "loudness": loudness[None], **past})
        past.update(zip(list(past), future, strict=True))
        speech, attention = sigmoid(gates).T
        return features, speech, attention

    def describe(self, pooled: Floats) -> tuple[Floats, Floats, Floats]:
        """For each row of mean features: class logits, (raised, clean) from 0 to 1, and a unit voiceprint."""
        logits, context, voiceprints = self._head.run(None, {"pooled": pooled})
        return logits, context, voiceprints

    def __getstate__(self) -> dict[str, NDArray[np.uint8]]:
        return {"encoder_graph": self.encoder_graph, "head_graph": self.head_graph}
