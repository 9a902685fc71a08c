"""Trains the network. Needs PyTorch, from the `train` extra."""

from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from engine.signal.spectrum import power_spectra, spectral_shape
from engine.signal.speech import detect_speech
from engine.signal.telephone import telephone_band
from engine.training.degrade import CLEAN_SNR_DB
from engine.training.examples import NO_SPEAKER, Examples
from engine.training.heads import bounded_surprise
from models.classes import NOT_SPEECH
from models.heads import VOICEPRINT_SIZE
from models.network_layers import VoiceNetwork

_BATCH = 48
_FRAMES = 100
_HEARD_FRAMES = (35, 60, _FRAMES)
_HEARD_WEIGHTS = (0.2, 0.3, 0.5)
_CHECKPOINT_STEPS = 500
_RECENT_EXAMPLES = 20_000


class _Batches:
    """Degrading an example costs more than learning from it, so half of each batch is a recent example again."""

    def __init__(self, examples: Examples) -> None:
        self._examples = examples
        self._recent: deque[dict[str, Any]] = deque(maxlen=_RECENT_EXAMPLES)

    def _fresh(self, rng: np.random.Generator) -> dict[str, Any]:
        example = self._examples.draw(_FRAMES, rng)
        power = power_spectra(telephone_band(example.samples))
        return {
            "shape": spectral_shape(power).astype(np.float16),
            "loudness": detect_speech(power)[2],
            "speaking": example.speaking.astype(np.float32),
            "own": np.arange(_FRAMES) >= example.own_frame,
            "label": example.label,
            "speaker": example.speaker,
            "context": np.array([example.raised, max(0, example.snr_db / CLEAN_SNR_DB)], np.float32),
        }

    def draw(self, rng: np.random.Generator) -> dict[str, Tensor]:
        rows = [self._fresh(rng) for _ in range(_BATCH // 2)]
        self._recent.extend(rows)
        rows += [self._recent[i] for i in rng.integers(len(self._recent), size=_BATCH // 2)]
        batch = {name: torch.from_numpy(np.array([row[name] for row in rows])) for name in rows[0]}
        batch["shape"] = batch["shape"].float()
        for shape in batch["shape"][_BATCH // 2 :]:  # hide a band and a moment, so that the repeat differs
            bins, frames = rng.integers(shape.shape[1]), rng.integers(_FRAMES)
            shape[:, bins : bins + rng.integers(14)] = shape[frames : frames + rng.integers(8)] = shape.mean()
        return batch


def _loss(network: VoiceNetwork, speakers: Tensor, batch: dict[str, Tensor]) -> Tensor:
    with torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported()):
        features, gates, *_ = network.encoder(batch["shape"], batch["loudness"], *network.encoder.silence(_BATCH))
    speech, attention = gates.float().reshape(_BATCH, _FRAMES, 2).unbind(-1)
    loss = functional.binary_cross_entropy_with_logits(speech, batch["speaking"])

    # Every example is also judged on its beginning, as a live call is.
    heard = (torch.arange(_FRAMES) < torch.tensor(_HEARD_FRAMES)[:, None]) * batch["own"][:, None].float()
    weights = heard * (attention.sigmoid() * speech.detach().sigmoid() + 1e-5)[:, None]
    pooled = (weights / (weights.sum(-1, keepdim=True) + 1e-9)) @ features.float().reshape(_BATCH, _FRAMES, -1)
    logits, context, voiceprints = (out.unflatten(0, (_BATCH, -1)) for out in network.head(pooled.flatten(0, 1)))

    label, is_speech = batch["label"], batch["label"] != NOT_SPEECH
    counts = (((heard * batch["speaking"][:, None]).sum(-1) >= 8) | ~is_speech[:, None]) * torch.tensor(_HEARD_WEIGHTS)
    right = logits.softmax(-1)[torch.arange(_BATCH), :, label]
    loss = loss + (counts * bounded_surprise(right)).sum() / _BATCH
    misjudged = functional.binary_cross_entropy(context, batch["context"][:, None].expand_as(context), reduction="none")
    loss = loss + 0.3 * (misjudged.sum(-1) * counts * is_speech[:, None]).sum() / _BATCH

    known = batch["speaker"] != NO_SPEAKER
    speaker = batch["speaker"][known]
    cosines = voiceprints[known, -1] @ functional.normalize(speakers).T
    margins = 0.1 * functional.one_hot(speaker, len(speakers))
    return loss + 0.12 * functional.cross_entropy(20 * (cosines - margins), speaker, reduction="sum") / _BATCH


class NetworkTrainer:
    """Trains the streaming network, and resumes from `checkpoint` if that exists."""

    def __init__(self, examples: Examples, steps: int, checkpoint: Path | None = None) -> None:
        # Drawing examples is half the work and uses one core, so a second thread gains little.
        torch.set_num_threads(1)
        torch.manual_seed(0)
        self._batches, self._steps, self._checkpoint = _Batches(examples), steps, checkpoint
        self._network = VoiceNetwork()
        self._speakers = nn.Parameter(0.1 * torch.randn(examples.speaker_count, VOICEPRINT_SIZE))
        averaging = get_ema_multi_avg_fn(1 - min(1, 25 / steps))
        self._average = AveragedModel(self._network, multi_avg_fn=averaging, use_buffers=True)
        weights = list(self._network.parameters())
        matrices = [w for w in weights if w.ndim == 2 and min(w.shape) > VOICEPRINT_SIZE]
        others = [w for w in weights if all(w is not matrix for matrix in matrices)]
        self._optimisers = (
            torch.optim.Muon(matrices, weight_decay=0.1, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW([*others, self._speakers], weight_decay=0.02, fused=True),
        )
        self._parts = (self._network, nn.ParameterList([self._speakers]), self._average, *self._optimisers)
        self.step = 0
        if checkpoint and checkpoint.exists():
            self.step, *states = torch.load(checkpoint, weights_only=True)
            for part, state in zip(self._parts, states, strict=True):
                part.load_state_dict(state)

    def run(self) -> Iterator[float]:
        """Yields each step's loss."""
        while self.step < self._steps:
            rate = 3e-3 * min((self.step + 1) / 100, 1, 0.02 + 1.4 * (1 - self.step / self._steps))
            loss = _loss(self._network, self._speakers, self._batches.draw(np.random.default_rng(self.step)))
            loss.backward()
            nn.utils.clip_grad_norm_(self._network.parameters(), 2.0)
            for optimiser in self._optimisers:
                optimiser.param_groups[0]["lr"] = rate
                optimiser.step()
                optimiser.zero_grad()
            self._average.update_parameters(self._network)
            self.step += 1
            if self._checkpoint and (self.step % _CHECKPOINT_STEPS == 0 or self.step == self._steps):
                unfinished = self._checkpoint.with_suffix(".part")
                torch.save([self.step, *(part.state_dict() for part in self._parts)], unfinished)
                unfinished.replace(self._checkpoint)
            yield loss.item()

    def graphs(self) -> tuple[bytes, bytes]:
        """The averaged weights, in ONNX."""
        averaged = VoiceNetwork()
        averaged.load_state_dict(self._average.module.state_dict())
        return averaged.graphs()
