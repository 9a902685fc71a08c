"""`callerscope evaluate`: a model, or the papers' systems, measured on labelled calls."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path

from app.commands.labelled import add_manifest_arguments, check_writable, chosen_corpus, print_tables
from app.commands.terminal import ProgressBar
from engine.errors import InputError
from engine.evaluation.tables import Findings
from engine.evaluation.text import as_json
from engine.exports.files import whole_text
from engine.training.manifest import Clip, read_manifest
from engine.training.splits import SPLITS

# Named here too, so that --help and scoring a model need not import scikit-learn.
EXPERIMENT_NAMES = ("rule", "statistics", "trajectories", "children", "cross-lingual", "ivectors")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_manifest_arguments(parser)
    # With nargs="*", argparse would not take experiments that follow an option.
    experiments = parser.add_argument(
        "experiments",
        nargs="+",
        choices=(*EXPERIMENT_NAMES, "all"),
        metavar="EXPERIMENT",
        help=f"{', '.join(EXPERIMENT_NAMES)} or all; with none, the model is measured",
    )
    experiments.required = False
    parser.usage = "%(prog)s MANIFEST [EXPERIMENT ...] [options]"
    parser.add_argument(
        "--split",
        choices=(*SPLITS, "all"),
        help="the rows to measure the model on (default: test if the manifest names splits, otherwise all)",
    )
    parser.add_argument("--format", choices=("table", "json"), default="table")
    parser.add_argument("--report", type=Path, metavar="FILE.html", help="also write one page with plots")


def _rows_to_measure(clips: Sequence[Clip], split: str | None) -> tuple[list[Clip], str]:
    split = split or ("test" if any(clip.split_named for clip in clips) else "all")
    chosen = [clip for clip in clips if split in ("all", clip.split)]
    if not chosen:
        raise InputError(f"no row is in the {split} split: choose another with --split, or --split all")
    return chosen, "all" if split == "all" else f"{split} split"


def run(arguments: argparse.Namespace) -> int:
    if arguments.experiments and arguments.split:
        raise InputError("--split is for measuring a model: the experiments fit on train and report on test")
    if arguments.report:
        if arguments.report.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"the report's name must end in .html, and {arguments.report} does not")
        check_writable(arguments.report)
    clips, corpus = read_manifest(arguments.manifest), chosen_corpus(arguments)
    with ProgressBar() as progress:
        if arguments.experiments:
            from engine.evaluation.experiments import run_experiments

            names = EXPERIMENT_NAMES if "all" in arguments.experiments else list(dict.fromkeys(arguments.experiments))
            findings = Findings(arguments.manifest.name, None, run_experiments(names, clips, corpus, progress))
        else:
            from engine.evaluation.model_scores import score_model

            tables = score_model(*_rows_to_measure(clips, arguments.split), corpus, progress)
            findings = Findings(arguments.manifest.name, corpus.model.version, tables)
    try:
        if arguments.report:
            from engine.evaluation.report import report_page

            with whole_text(arguments.report) as file:
                file.write(report_page(findings))
    finally:
        if arguments.format == "json":
            print(json.dumps(as_json(findings), indent=2))
        else:
            print_tables(findings.tables)
    return 0
