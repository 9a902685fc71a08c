"""Trains a whole model from labelled speech. Needs the `train` extra."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from engine.errors import InputError
from engine.training.backend import Progress, fit_backend
from engine.training.degrade import Surroundings
from engine.training.examples import Examples, Recipe, Spoken
from engine.training.raised import raised_versions
from models.model import Model
from models.network import Network

DEFAULT_STEPS = 12_000
_VERSIONS = 4
_MOST_BACKEND_EXAMPLES = 8000


def _with_raised_versions(speech: Sequence[Spoken], progress: Progress) -> list[Spoken]:
    raised: list[Spoken] = []
    clips = [(spoken.samples, spoken.clip.label) for spoken in speech]
    for spoken, versions in zip(speech, raised_versions(clips, _VERSIONS), strict=True):
        raised.append(replace(spoken, versions=versions))
        progress("raised voices", len(raised), len(speech))
    return raised


def train_afresh(
    train: Sequence[Spoken],
    dev: Sequence[Spoken],
    surroundings: Surroundings,
    steps: int,
    checkpoint: Path | None,
    progress: Progress,
) -> Model:
    from engine.training.network import NetworkTrainer

    for name, speech in (("train", train), ("dev", dev)):
        if not {"female", "male"} <= {spoken.clip.label for spoken in speech}:
            raise InputError(f"training afresh needs both women and men in the {name} split")
    train, dev = _with_raised_versions(train, progress), _with_raised_versions(dev, progress)
    trainer = NetworkTrainer(Examples(train, surroundings, Recipe()), steps, checkpoint)
    for _ in trainer.run():
        progress("network", trainer.step, steps)
    network = Network(*(np.frombuffer(graph, np.uint8) for graph in trainer.graphs()))
    return fit_backend(network, train, dev, surroundings, min(_MOST_BACKEND_EXAMPLES, 3 * len(train) + 200), progress)
