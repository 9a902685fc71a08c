"""The network as PyTorch layers. Only training imports this; `models.network` runs the result."""

import io
import warnings

import torch
from torch import Tensor, nn

from models.classes import CLASSES
from models.heads import VOICEPRINT_SIZE

BINS = 128
_WIDTH = 192
_POOLED_SIZE = 256
_DILATIONS = (1, 2, 4, 8)
_FRONT_FRAMES = 3


def _dense(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, outputs, bias=False), nn.BatchNorm1d(outputs), nn.ReLU(inplace=True))


def _along_frequency(inputs: int, outputs: int, size: int) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, (1, size), (1, 2), (0, size // 2), bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _taps(joined: Tensor, gap: int) -> list[Tensor]:
    return [joined[:, : -2 * gap], joined[:, gap:-gap], joined[:, 2 * gap :]]


class FrameEncoder(nn.Module):
    """Causal: a frame's output depends on it and the 32 before, which `past` carries between blocks.

    A 2-D front end finds harmonics and formants wherever they lie; dilated layers follow them in time.
    """

    def __init__(self) -> None:
        super().__init__()
        self.front = nn.Sequential(
            _along_frequency(_FRONT_FRAMES, 16, 9), _along_frequency(16, 32, 5), _along_frequency(32, 32, 5)
        )
        self.merge = _dense(32 * BINS // 8 + BINS + 1, _WIDTH)
        self.blocks = nn.ModuleList(_dense(3 * _WIDTH, _WIDTH) for _ in _DILATIONS)
        self.widen = _dense(_WIDTH, _POOLED_SIZE)
        self.gates = nn.Linear(_WIDTH, 2)

    def silence(self, batch: int) -> list[Tensor]:
        return [torch.zeros(batch, _FRONT_FRAMES - 1, BINS), *(torch.zeros(batch, 2 * d, _WIDTH) for d in _DILATIONS)]

    def forward(self, shape: Tensor, loudness: Tensor, *past: Tensor) -> tuple[Tensor, ...]:
        """Features, the logits of speech and of attention, and the next `past`."""
        batch = shape.shape[0]
        shape = (shape + 3) / 3
        joined = torch.cat([past[0], shape], 1)
        future = [joined[:, 1 - _FRONT_FRAMES :]]
        image = torch.stack(_taps(joined, 1), -1).permute(0, 3, 1, 2)
        patterns = self.front(image).permute(0, 2, 3, 1).flatten(2)
        extras = [part.to(patterns.dtype) for part in (shape, loudness.unsqueeze(-1))]
        hidden = self.merge(torch.cat([patterns, *extras], -1).flatten(0, 1))
        for block, gap, before in zip(self.blocks, _DILATIONS, past[1:], strict=True):
            joined = torch.cat([before.to(hidden.dtype), hidden.reshape(batch, -1, _WIDTH)], 1)
            future.append(joined[:, -2 * gap :])
            hidden = hidden + block(torch.cat(_taps(joined, gap), -1).flatten(0, 1))
        return self.widen(hidden), self.gates(hidden), *future


class VoiceHead(nn.Module):
    """From the attention-weighted mean of the features to what is known about a voice."""

    def __init__(self) -> None:
        super().__init__()
        self.hidden = nn.Sequential(nn.BatchNorm1d(_POOLED_SIZE), _dense(_POOLED_SIZE, _WIDTH))
        self.classes = nn.Sequential(nn.Dropout(0.1), nn.Linear(_WIDTH, len(CLASSES) + 1))
        self.context = nn.Linear(_WIDTH, 2)
        self.voiceprint = nn.Sequential(nn.BatchNorm1d(_POOLED_SIZE), nn.Linear(_POOLED_SIZE, VOICEPRINT_SIZE))

    def forward(self, pooled: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Class logits, how raised and how clean the voice is (0 to 1), and a unit voiceprint."""
        hidden = self.hidden(pooled)
        return self.classes(hidden), self.context(hidden).sigmoid(), nn.functional.normalize(self.voiceprint(pooled))


class VoiceNetwork(nn.Module):
    """The frame encoder and its head, which are trained together and exported apart."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = FrameEncoder()
        self.head = VoiceHead()

    def graphs(self) -> tuple[bytes, bytes]:
        """The encoder and the head in ONNX."""
        self.eval()
        past = self.encoder.silence(1)
        names = ["shape", "loudness", *(f"past{i}" for i in range(len(past)))]
        frames = (torch.zeros(1, 5, BINS), torch.zeros(1, 5), *past)
        axes = {name: {0: "streams"} if name.startswith("past") else {0: "streams", 1: "frames"} for name in names}
        return (
            exported(self.encoder, frames, names, axes),
            exported(self.head, (torch.zeros(2, _POOLED_SIZE),), ["pooled"], {"pooled": {0: "voices"}}),
        )


def exported(module: nn.Module, inputs: tuple[Tensor, ...], names: list[str], axes: dict[str, dict[int, str]]) -> bytes:
    buffer = io.BytesIO()
    # The tracing exporter, unlike its successor, writes no source paths into the graph.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(module, inputs, buffer, input_names=names, dynamic_axes=axes, opset_version=17, dynamo=False)  # type: ignore[arg-type]
    return buffer.getvalue()
