"""Trains the heads on the frozen encoder's features. Needs PyTorch, from the `train` extra."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from engine.progress import Progress, tracked
from engine.training.encoded_parties import EncodedParty
from engine.training.sounds import Rng
from models import heads
from models.classes import NOT_SPEECH
from models.heads import Heads

_HIDDEN = 512
_BATCH = 128
_EPOCHS = 9
_LEAST_STEPS = 20
_CROP_GROUPS, _REST_GROUPS = (4, 14), 16
_FEATURE_DROPOUT, _HIDDEN_DROPOUT = 0.15, 0.2
_WRONG_LABEL_SHARE = 0.02
_HARD_WEIGHT = 1.7  # raised men and older women are scarce, and are the ones misread
_OLD_YEARS, _OLD_WEIGHT = 55, 3.0


class _HeadLayers(nn.Module):
    def __init__(self, sample: Tensor) -> None:
        super().__init__()
        self.mean, self.deviation = sample.mean(0), sample.std(0) + 1e-3
        self.hidden = nn.Linear(sample.shape[1], _HIDDEN, bias=False)
        self.hidden_norm, self.pooled_norm = nn.BatchNorm1d(_HIDDEN), nn.BatchNorm1d(_HIDDEN)
        self.gate = nn.Linear(_HIDDEN, 1)
        self.traits = nn.Linear(_HIDDEN, heads.VOICEPRINT.start)
        self.voiceprint = nn.Linear(_HIDDEN, heads.VOICEPRINT_SIZE)

    def forward(self, features: Tensor, view: Tensor) -> tuple[Tensor, Tensor]:
        """Pools the rows of `features` that have the same number in `view`. Gives traits and unit voiceprints."""
        # One mask for a whole view, because pooling would average a mask for each row away.
        kept = functional.dropout(torch.ones(int(view[-1]) + 1, features.shape[1]), _FEATURE_DROPOUT) / self.deviation
        hidden = self.hidden_norm(self.hidden((features.float() - self.mean) * kept[view])).relu()
        weights = (view == torch.arange(len(kept))[:, None]) * self.gate(hidden).sigmoid().T
        pooled = self.pooled_norm((weights / weights.sum(1, keepdim=True)) @ hidden)
        return self.traits(functional.dropout(pooled, _HIDDEN_DROPOUT)), functional.normalize(self.voiceprint(pooled))

    @torch.no_grad()
    def folded(self) -> Heads:
        """With each normalisation folded into the layer beside it."""

        def scale_and_shift(norm: nn.BatchNorm1d) -> tuple[Tensor, Tensor]:
            scale = norm.weight / (norm.running_var + norm.eps).sqrt()
            return scale, norm.bias - scale * norm.running_mean

        scale, shift = scale_and_shift(self.hidden_norm)
        hidden_weights = (self.hidden.weight.T / self.deviation[:, None] * scale).half()
        hidden_bias = shift - self.mean @ hidden_weights.float()
        scale, shift = scale_and_shift(self.pooled_norm)
        weights = torch.cat([self.traits.weight, self.voiceprint.weight])
        bias = torch.cat([self.traits.bias, self.voiceprint.bias]) + weights @ shift
        outputs = torch.cat([self.gate.weight, weights * scale]).T, torch.cat([self.gate.bias, bias])
        return Heads(*(part.contiguous().numpy() for part in (hidden_weights, hidden_bias, *outputs)))


def _two_views(party: EncodedParty, rng: Rng) -> tuple[list[np.ndarray], list[float]]:
    """Under a second of one utterance, and a sample of the others, with each view's arousal."""
    first, *others = rng.permutation(len(party.utterances))
    others = others or [first]
    count = int(rng.integers(*_CROP_GROUPS))
    crop = party.utterances[first][rng.integers(max(1, len(party.utterances[first]) - count + 1)) :][:count]
    rest = np.concatenate([party.utterances[each] for each in others])
    arousal = [party.arousal[first], float(np.mean([party.arousal[each] for each in others]))]
    return [crop, rest[rng.permutation(len(rest))[:_REST_GROUPS]]], arousal


def bounded_surprise(right: Tensor) -> Tensor:
    """The loss for these probabilities of the labelled class. It bounds what a wrong label can cost."""
    return -torch.log(right * (1 - _WRONG_LABEL_SHARE) + _WRONG_LABEL_SHARE / 2)


def _mean_where(losses: Tensor, weights: Tensor) -> Tensor:
    return (losses * weights).sum() / (weights.sum() + 1e-6)


def _loss(layers: _HeadLayers, parties: Sequence[EncodedParty], rng: Rng) -> Tensor:
    drawn = [_two_views(party, rng) for party in parties]
    views = [view for both, _ in drawn for view in both]
    numbers = np.repeat(np.arange(len(views)), [len(view) for view in views])
    traits, voiceprints = layers(torch.from_numpy(np.concatenate(views)), torch.from_numpy(numbers))
    facts = torch.tensor([(party.facts.label, party.facts.far, party.facts.years) for party in parties]).float()
    label, far, years = facts.repeat_interleave(2, 0).T
    arousal = torch.tensor([value for _, both in drawn for value in both]).float()
    surprise = functional.binary_cross_entropy_with_logits

    right = traits[:, heads.LOGITS].softmax(-1)[torch.arange(len(views)), label.long()]
    loss = _mean_where(bounded_surprise(right), torch.where((arousal > 0.5) | (years > _OLD_YEARS), _HARD_WEIGHT, 1))
    loss += 0.4 * _mean_where(surprise(traits[:, heads.FAR], far, reduction="none"), label != NOT_SPEECH)
    loss += 0.3 * _mean_where(
        surprise(traits[:, heads.AROUSAL], arousal.nan_to_num(), reduction="none"), arousal.isfinite()
    )
    units = (years.nan_to_num() - heads.USUAL_YEARS) / heads.YEARS_UNIT
    misjudged = functional.smooth_l1_loss(traits[:, heads.AGE], units, reduction="none")
    loss += 0.3 * _mean_where(misjudged, years.isfinite() * torch.where(years > _OLD_YEARS, _OLD_WEIGHT, 1))

    # Each party's two views must be more like each other than like anyone else's.
    paired = torch.tensor([len(party.utterances) > 1 and party.facts.label != NOT_SPEECH for party in parties])
    cosines = voiceprints[::2][paired] @ voiceprints[1::2][paired].T
    logits, own = 15 * (cosines - 0.1 * torch.eye(len(cosines))), torch.arange(len(cosines))
    confused = sum(functional.cross_entropy(each, own, reduction="sum") for each in (logits, logits.T))
    return loss + 0.4 * confused / len(parties)


def train_heads(parties: Sequence[EncodedParty], progress: Progress) -> Heads:
    torch.set_num_threads(1)  # the same sums in the same order on any number of cores
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    sample = np.concatenate([party.utterances[0] for party in parties[:2000]])
    layers = _HeadLayers(torch.from_numpy(sample).float())
    steps = max(_LEAST_STEPS, _EPOCHS * len(parties) // _BATCH)
    optimiser = torch.optim.AdamW(layers.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2e-3, total_steps=steps, pct_start=0.1)
    for _ in tracked(range(steps), "heads", progress):
        chosen = rng.choice(len(parties), min(_BATCH, len(parties)), replace=False)
        _loss(layers, [parties[index] for index in chosen], rng).backward()
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    return layers.folded()
