"""`callerscope train`: a new model from labelled calls, or the present one refitted to them."""

import argparse
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from app.commands import options
from app.commands.labelled import add_manifest_arguments, check_writable, chosen_corpus, print_tables
from app.commands.terminal import ProgressBar, printable
from engine.errors import InputError
from engine.evaluation.tables import Estimate, Table
from engine.exports.files import whole_file
from engine.training.manifest import Clip, read_manifest
from engine.training.sampling import sample
from models.storage import model_bytes

if TYPE_CHECKING:
    from engine.training.corpus import Corpus
    from engine.training.degrade import Surroundings
    from models.model import Model

_HELD_OUT_SPEAKERS, _HELD_OUT_CLIPS_EACH = 600, 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_manifest_arguments(parser)
    parser.add_argument(
        "--refit", action="store_true", help="refit only the fusion and calibration of the model in use, in minutes"
    )
    parser.add_argument("--noise", type=Path, metavar="LIST", help="a CSV table of noise and room recordings to add")
    parser.add_argument(
        "--output",
        type=Path,
        default=Path("callerscope-model.npz"),
        metavar="FILE",
        help="where to write the model (default: %(default)s)",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace the output file if it exists")
    afresh = parser.add_argument_group("training afresh, which takes hours and needs the `train` extra")
    afresh.add_argument("--steps", type=options.positive, metavar="N", help="how long to train the network")
    afresh.add_argument(
        "--keep-network", action="store_true", help="keep the streaming network of the model in use; train the rest"
    )
    afresh.add_argument(
        "--checkpoint", type=Path, metavar="FILE", help="keep weights here and beside it, and resume from them"
    )


def _refuse_early(arguments: argparse.Namespace) -> None:
    check_writable(arguments.output)
    if arguments.output.exists() and not arguments.overwrite:
        raise InputError(f"{arguments.output} exists: name another file with --output, or replace it with --overwrite")
    if arguments.refit:
        if arguments.steps or arguments.checkpoint or arguments.keep_network:
            raise InputError("--steps, --keep-network and --checkpoint are for training afresh, not for --refit")
        return
    if arguments.steps and arguments.keep_network:
        raise InputError("--steps is how long to train the network, so it cannot go with --keep-network")
    if not (find_spec("torch") and find_spec("onnx")):
        raise InputError(
            "training afresh needs the `train` extra: run `pip install '.[train]'` in Callerscope's folder and "
            "environment. To adapt the present model to these calls instead, add --refit"
        )
    if arguments.checkpoint:
        check_writable(arguments.checkpoint)
        if arguments.checkpoint.resolve() == arguments.output.resolve():
            raise InputError("--checkpoint and --output must name different files")


def _afresh(
    arguments: argparse.Namespace,
    clips: Sequence[Clip],
    corpus: "Corpus",
    surroundings: "Surroundings",
    progress: ProgressBar,
) -> "Model":
    from engine.training.from_scratch import DEFAULT_STEPS, TrainingPlan, train_afresh

    speech = corpus.speech([clip for clip in clips if clip.split != "test"], progress)
    train, dev = ([spoken for spoken in speech if spoken.clip.split == split] for split in ("train", "dev"))
    plan = TrainingPlan(arguments.steps or DEFAULT_STEPS, arguments.keep_network, arguments.checkpoint)
    return train_afresh(corpus.model, train, dev, surroundings, plan, progress)


def _write(model: "Model", path: Path, overwrite: bool) -> Path:
    if path.exists() and not overwrite:  # it appeared during the work, and neither may be lost
        path = path.with_stem(f"{path.stem}-{model.version}")
    with whole_file(path) as file:
        file.write(model_bytes(model))
    return path


def _verdict(comparison: Table) -> str:
    gains = []
    for name, sign in (("accuracy", 1), ("answered", 1), ("wrong", -1)):
        change = comparison.rows["change"][name]
        if isinstance(change, Estimate) and (change.low or 0) * (change.high or 0) > 0:
            gains.append(f"{name} is {'better' if sign * change.value > 0 else 'WORSE'}")
    if not gains:
        return "These speakers show no difference beyond chance, and so no reason to change models."
    return f"Beyond chance, with the new model: {'; '.join(gains)}."


def run(arguments: argparse.Namespace) -> int:
    _refuse_early(arguments)
    from engine.evaluation.model_scores import compare_models
    from engine.training.corpus import read_surroundings
    from engine.training.degrade import Surroundings
    from engine.training.refit import refit

    clips, corpus = read_manifest(arguments.manifest), chosen_corpus(arguments)
    held_out = sample((clip for clip in clips if clip.split == "test"), _HELD_OUT_SPEAKERS, _HELD_OUT_CLIPS_EACH)
    if not held_out:
        raise InputError("no speaker is held out to check the new model: list more calls, or put some in a test split")
    corpus.check(held_out)
    surroundings = read_surroundings(arguments.noise) if arguments.noise else Surroundings()
    with ProgressBar() as progress:
        if arguments.refit:
            model = refit(clips, corpus, surroundings, progress)
        else:
            model = _afresh(arguments, clips, corpus, surroundings, progress)
        path = _write(model, arguments.output, arguments.overwrite)
        progress.print(printable(f"Wrote model {model.version} to {path}. Use it with --model, or in the settings."))
        comparison = compare_models(model, held_out, corpus, progress)
    print()
    print_tables([comparison])
    print(_verdict(comparison))
    return 0
