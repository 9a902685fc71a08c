"""Runs the streaming network with onnxruntime."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from models.probability import sigmoid

Floats = NDArray[np.float32]
Past = tuple[Floats, ...]
"""What each layer remembers of one stream."""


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

    @cached_property
    def silence(self) -> Past:
        """The past of a stream that has just begun."""
        return tuple(np.zeros((1, *past.shape[1:]), np.float32) for past in self._encoder.get_inputs()[2:])

    @cached_property
    def reach_frames(self) -> int:
        """How far back it sees."""
        return sum(layer.shape[1] for layer in self.silence)

    @cached_property
    def _input_shapes(self) -> dict[str, list[int | str]]:
        return {each.name: each.shape for each in self._encoder.get_inputs()}

    def encode(self, shape: Floats, loudness: Floats, pasts: Sequence[Past]) -> tuple[tuple[Floats, ...], list[Past]]:
        """Each frame's features, probability of speech and attention, and each stream's next past.

        Arrays are (frame, stream, ...).
        """
        inputs = [shape.swapaxes(0, 1), loudness.T, *map(np.concatenate, zip(*pasts, strict=True))]
        names = self._input_shapes
        if names["shape"][0] == 1:  # the graphs of 0.1.0 take one stream at a time
            singly = zip(*(each[:, None] for each in inputs), strict=True)
            runs = (self._encoder.run(None, dict(zip(names, each, strict=True))) for each in singly)
            features, gates, *future = map(np.concatenate, zip(*runs, strict=True))
        else:
            features, gates, *future = self._encoder.run(None, dict(zip(names, inputs, strict=True)))
        speech, attention = sigmoid(gates).reshape(len(pasts), -1, 2).T
        features = features.reshape(len(pasts), len(shape), -1).swapaxes(0, 1)
        return (features, speech, attention), list(zip(*(layer[:, None] for layer in future), strict=True))

    def describe(self, pooled: Floats) -> tuple[Floats, Floats, Floats]:
        """For each row of mean features: class logits, (raised, clean) from 0 to 1, and a unit voiceprint."""
        logits, context, voiceprints = self._head.run(None, {"pooled": pooled})
        return logits, context, voiceprints

    def __getstate__(self) -> dict[str, NDArray[np.uint8]]:
        return {"encoder_graph": self.encoder_graph, "head_graph": self.head_graph}
