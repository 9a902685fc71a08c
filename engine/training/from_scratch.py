"""Trains a whole model from labelled speech. Needs the `train` extra."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from engine.errors import InputError
from engine.exports.files import whole_file
from engine.model_file import open_model
from engine.progress import Progress
from engine.training.calibration import calibrated
from engine.training.classic_scorers import fit_ivectors, fit_pitch_rule
from engine.training.degrade import Surroundings
from engine.training.encoded_parties import encode_parties
from engine.training.examples import Examples, Recipe, Spoken
from engine.training.parties import PartySimulator
from engine.training.profile import with_profile
from engine.training.raised import raised_versions
from engine.training.sharing import in_batches
from models.model import Model
from models.network import Network
from models.storage import model_bytes

DEFAULT_STEPS = 12_000

_NETWORK_VERSIONS, _HEADS_VERSIONS = 4, 2
_HEADS_RAISED_EVERY = 4
# Gentler than the network's: the encoder has heard much real speech, and notices what is not.
_HEADS_RECIPE = Recipe(
    (0.37, 0.37, 0.14, 0.12), raised_share=0.14, resized_shares=(0.04, 0.06, 0.35), speed_spread=0.03
)
_PARTIES_PER_CLIP, _MOST_PARTIES = 3, 30_000


@dataclass(frozen=True)
class TrainingPlan:
    """The choices that a user makes for a run."""

    steps: int = DEFAULT_STEPS
    keep_network: bool = False
    """Take the streaming network from the base model. Training it is most of the work."""
    checkpoint: Path | None = None


def _with_raised_versions(speech: Sequence[Spoken], count: int, every: int, progress: Progress) -> list[Spoken]:
    result, chosen = list(speech), range(0, len(speech), every)
    clips = [(speech[index].samples, speech[index].clip.label) for index in chosen]
    for done, (index, versions) in enumerate(zip(chosen, raised_versions(clips, count), strict=True), 1):
        result[index] = replace(speech[index], versions=versions)
        progress("raised voices", done, len(chosen))
    return result


def _trained_network(
    speech: Sequence[Spoken], surroundings: Surroundings, plan: TrainingPlan, progress: Progress
) -> Network:
    from engine.training.network import NetworkTrainer

    examples = Examples(_with_raised_versions(speech, _NETWORK_VERSIONS, 1, progress), surroundings, Recipe())
    trainer = NetworkTrainer(examples, plan.steps, plan.checkpoint)
    for _ in trainer.run():
        progress("network", trainer.step, plan.steps)
    return Network(*(np.frombuffer(graph, np.uint8) for graph in trainer.graphs()))


def _with_scorers(model: Model, speech: Sequence[Spoken], surroundings: Surroundings, progress: Progress) -> Model:
    """Everything else that learns from the `train` split."""
    from engine.training.heads import train_heads

    speech = _with_raised_versions(speech, _HEADS_VERSIONS, _HEADS_RAISED_EVERY, progress)
    background, variability, cosine = fit_ivectors(speech, surroundings, model.network, progress)
    job = partial(encode_parties, PartySimulator(speech, surroundings, _HEADS_RECIPE), model.network, model.encoder)
    parties = in_batches(job, min(_MOST_PARTIES, _PARTIES_PER_CLIP * len(speech)), "encoding", progress)
    return replace(
        model,
        pitch_rule=fit_pitch_rule(speech, model.network),
        background=background,
        variability=variability,
        cosine=cosine,
        heads=train_heads(parties, progress),
    )


def _scorers_checkpoint(checkpoint: Path, model: Model, speech: Sequence[Spoken], surroundings: Surroundings) -> Path:
    """Named after what the scorers learn from, so that a run on anything else does not resume from it."""
    digest = hashlib.sha256(model.network.encoder_graph.tobytes() + model.encoder.graph.tobytes())
    digest.update(repr([(spoken.clip, len(spoken.samples)) for spoken in speech]).encode())
    digest.update(repr([(kind, len(noises)) for kind, noises in surroundings.noises.items()]).encode())
    return checkpoint.with_name(f"{checkpoint.stem}-{digest.hexdigest()[:12]}.npz")


def train_afresh(
    base: Model,
    train: Sequence[Spoken],
    dev: Sequence[Spoken],
    surroundings: Surroundings,
    plan: TrainingPlan,
    progress: Progress,
) -> Model:
    """The pretrained encoder comes from `base`, and stays as it is."""
    for name, speech in (("train", train), ("dev", dev)):
        if not {"female", "male"} <= {spoken.clip.label for spoken in speech}:
            raise InputError(f"training afresh needs both women and men in the {name} split")
    model = base if plan.keep_network else replace(base, network=_trained_network(train, surroundings, plan, progress))
    kept = plan.checkpoint and _scorers_checkpoint(plan.checkpoint, model, train, surroundings)
    if kept and kept.exists():
        model = open_model(kept)
    else:
        model = _with_scorers(model, train, surroundings, progress)
        if kept:
            with whole_file(kept) as file:
                file.write(model_bytes(model))
    raisable = _with_raised_versions(dev, _HEADS_VERSIONS, _HEADS_RAISED_EVERY, progress)
    return with_profile(calibrated(model, raisable, surroundings, progress), [*train, *dev], surroundings, progress)
