"""Rewrites a Whisper model from Hugging Face's layout to CTranslate2's, with 8-bit weights.

CTranslate2's own converter needs PyTorch and transformers, which are far larger than the model.
"""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import WhisperSpec
from numpy.typing import NDArray
from safetensors.numpy import load_file
from tokenizers import Tokenizer

_Weights = dict[str, NDArray[Any]]


def convert(source: Path, target: Path) -> None:
    config, generation = (
        json.loads((source / f"{name}.json").read_bytes()) for name in ("config", "generation_config")
    )
    weights = load_file(source / "model.safetensors")
    spec = WhisperSpec(
        config["encoder_layers"],
        config["encoder_attention_heads"],
        config["decoder_layers"],
        config["decoder_attention_heads"],
    )
    for part, name in ((spec.encoder, "model.encoder"), (spec.decoder, "model.decoder")):
        part.position_encodings.encodings = weights[f"{name}.embed_positions.weight"]
        _set_norm(part.layer_norm, weights, f"{name}.layer_norm")
        for number, layer in enumerate(part.layer):
            _set_layer(layer, weights, f"{name}.layers.{number}")
    _set_linear(spec.encoder.conv1, weights, "model.encoder.conv1")
    _set_linear(spec.encoder.conv2, weights, "model.encoder.conv2")
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = weights["model.decoder.embed_tokens.weight"]

    tokenizer = Tokenizer.from_file(str(source / "tokenizer.json"))
    tokens = [tokenizer.id_to_token(number) for number in range(tokenizer.get_vocab_size())]
    timestamps = [f"<|{step * 0.02:.2f}|>" for step in range(config["vocab_size"] - len(tokens))]
    spec.register_vocabulary(tokens + timestamps)
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.alignment_heads = generation["alignment_heads"]
    spec.config.lang_ids = sorted(generation["lang_to_id"].values())
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(target))
    shutil.copy(source / "tokenizer.json", target)


def _set_layer(layer: Any, weights: _Weights, name: str) -> None:
    """CTranslate2 stacks the projections that share an input."""
    own, cross = f"{name}.self_attn", f"{name}.encoder_attn"
    _set_linear(layer.self_attention.linear[0], weights, f"{own}.q_proj", f"{own}.k_proj", f"{own}.v_proj")
    _set_linear(layer.self_attention.linear[1], weights, f"{own}.out_proj")
    _set_norm(layer.self_attention.layer_norm, weights, f"{own}_layer_norm")
    if f"{cross}.q_proj.weight" in weights:
        _set_linear(layer.attention.linear[0], weights, f"{cross}.q_proj")
        _set_linear(layer.attention.linear[1], weights, f"{cross}.k_proj", f"{cross}.v_proj")
        _set_linear(layer.attention.linear[2], weights, f"{cross}.out_proj")
        _set_norm(layer.attention.layer_norm, weights, f"{cross}_layer_norm")
    _set_linear(layer.ffn.linear_0, weights, f"{name}.fc1")
    _set_linear(layer.ffn.linear_1, weights, f"{name}.fc2")
    _set_norm(layer.ffn.layer_norm, weights, f"{name}.final_layer_norm")


def _set_linear(linear: Any, weights: _Weights, *names: str) -> None:
    matrices = [weights[f"{name}.weight"] for name in names]
    no_bias = np.zeros(len(matrices[0]), matrices[0].dtype)  # as the keys' projection has
    linear.weight = np.concatenate(matrices)
    linear.bias = np.concatenate([weights.get(f"{name}.bias", no_bias) for name in names])


def _set_norm(norm: Any, weights: _Weights, name: str) -> None:
    norm.gamma, norm.beta = weights[f"{name}.weight"], weights[f"{name}.bias"]
