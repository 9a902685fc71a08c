"""Makes the encoder from the published Whisper, and says whether the shipped one gives the same features.

python -m tests.tools.export_encoder [MODEL.npz]

With a file name, it also writes the shipped model with this encoder there, to train from with `train --model`.
It needs the `train` and `bench` extras.
"""

import sys
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from onnxruntime.quantization import QuantType, quant_pre_process, quantize_dynamic
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from engine.model_file import open_model
from engine.signal.mel import log_mel
from models.encoder import MEL_BANDS, Encoder
from models.network_layers import exported
from models.storage import model_bytes
from tests.support import speech

_SOURCE = "openai/whisper-base"
_MOST_FRAMES = 160
_LAYERS = 3
_HEAD_SIZE = 64


def _linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], weight.shape[0])
    layer.load_state_dict({"weight": weight, "bias": bias})
    return layer


class _Convolution(nn.Module):
    """Three steps wide, and written as a matrix product, which is what quantises well."""

    def __init__(self, weight: Tensor, bias: Tensor, stride: int) -> None:
        super().__init__()
        self.linear, self.stride = _linear(weight.mT.flatten(1), bias), stride

    def forward(self, steps: Tensor) -> Tensor:
        padded, stride = functional.pad(steps, (0, 0, 1, 1)), self.stride
        taps = torch.cat([padded[:, :-2:stride], padded[:, 1:-1:stride], padded[:, 2::stride]], -1)
        return functional.gelu(self.linear(taps))


class _TransformerLayer(nn.Module):
    def __init__(self, weights: Mapping[str, Tensor], prefix: str) -> None:
        super().__init__()

        def pair(name: str) -> tuple[Tensor, Tensor]:
            weight = weights[f"{prefix}.{name}.weight"]
            return weight, weights.get(f"{prefix}.{name}.bias", torch.zeros(len(weight)))

        def norm(name: str) -> nn.LayerNorm:
            layer = nn.LayerNorm(len(pair(name)[0]))
            layer.load_state_dict(dict(zip(("weight", "bias"), pair(name), strict=True)))
            return layer

        query = [part / _HEAD_SIZE**0.5 for part in pair("self_attn.q_proj")]
        projections = zip(query, pair("self_attn.k_proj"), pair("self_attn.v_proj"), strict=True)
        self.projections = _linear(*(torch.cat(parts) for parts in projections))
        self.attention_norm, self.attended = norm("self_attn_layer_norm"), _linear(*pair("self_attn.out_proj"))
        self.feed_forward = nn.Sequential(
            norm("final_layer_norm"), _linear(*pair("fc1")), nn.GELU(), _linear(*pair("fc2"))
        )

    def forward(self, frames: Tensor) -> Tensor:
        width = self.attended.in_features
        projected = self.projections(self.attention_norm(frames)).reshape(-1, 3, width // _HEAD_SIZE, _HEAD_SIZE)
        query, key, value = projected.permute(1, 2, 0, 3)
        attended = (query @ key.transpose(1, 2)).softmax(-1) @ value
        frames = frames + self.attended(attended.transpose(0, 1).reshape(1, -1, width))
        return frames + self.feed_forward(frames)


class WhisperStart(nn.Module):
    """The two convolutions and the first layers, which hold the voice; the later ones hold the words.

    It takes a stretch at its own length, not padded to 30 s, and gives each layer's output for each 20 ms.
    """

    def __init__(self, checkpoint: Mapping[str, Tensor]) -> None:
        super().__init__()
        weights = {name.removeprefix("model.encoder."): tensor.float() for name, tensor in checkpoint.items()}
        self.convolutions = nn.Sequential(
            *(_Convolution(weights[f"conv{n}.weight"], weights[f"conv{n}.bias"], stride=n) for n in (1, 2))
        )
        self.positions = nn.Parameter(weights["embed_positions.weight"][:_MOST_FRAMES].clone())
        self.layers = nn.ModuleList(_TransformerLayer(weights, f"layers.{n}") for n in range(_LAYERS))

    def forward(self, mel: Tensor) -> Tensor:
        outputs = [self.convolutions(mel[None])]
        frames = outputs[0] + self.positions[: outputs[0].shape[1]]
        for layer in self.layers:
            frames = layer(frames)
            outputs.append(frames)
        return torch.cat(outputs, -1)

    def to_onnx(self) -> bytes:
        """In ONNX, with whole-number weights."""
        with tempfile.TemporaryDirectory() as folder:
            exact, quantised = Path(folder, "exact.onnx"), Path(folder, "quantised.onnx")
            exact.write_bytes(exported(self.eval(), (torch.zeros(100, MEL_BANDS),), ["mel"], {"mel": {0: "steps"}}))
            quant_pre_process(exact, exact, skip_optimization=True, skip_symbolic_shape=True)
            # Seven bits, because processors without VNNI overflow on eight and would give other readings.
            quantize_dynamic(exact, quantised, per_channel=True, reduce_range=True, weight_type=QuantType.QInt8)
            return quantised.read_bytes()


if __name__ == "__main__":
    graph = WhisperStart(load_file(hf_hub_download(_SOURCE, "model.safetensors"))).to_onnx()
    shipped, encoder, mel = open_model(), Encoder(np.frombuffer(graph, np.uint8)), log_mel(speech("woman")[:12_000])
    difference = np.abs(encoder.encode(mel) - shipped.encoder.encode(mel)).max()
    print(f"Largest difference from the shipped encoder: {difference}")
    for name in sys.argv[1:]:
        Path(name).write_bytes(model_bytes(replace(shipped, encoder=encoder)))
