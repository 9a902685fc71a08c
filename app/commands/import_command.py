"""`callerscope import`: recordings and bundles into the library."""

import argparse
from collections import Counter
from pathlib import Path

from app.commands import options
from app.commands.terminal import FileProgress
from engine.batch import usable_cores
from engine.errors import InputError
from engine.library import Library
from engine.library.importing import Outcome, Status, request_import, run_import, summary, unfinished_imports


def add_arguments(parser: argparse.ArgumentParser) -> None:
    what = "recordings, folders or bundles; with none, an interrupted import goes on"
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help=what)
    options.add_library_option(parser)
    options.add_caller_channel_option(parser)
    options.add_rate_option(parser)
    options.add_model_option(parser)
    options.add_jobs_option(parser)


class Tally(FileProgress):
    def __init__(self) -> None:
        super().__init__()
        self.counts: Counter[Status] = Counter()

    def report(self, outcome: Outcome) -> None:
        self.counts[outcome.status] += 1
        if outcome.message:
            self.complain(outcome.path, outcome.message)


def run(arguments: argparse.Namespace) -> int:
    model = options.chosen_model(arguments)
    with Library(options.chosen_library_path(arguments)) as library, Tally() as tally:
        if arguments.paths:
            requests = [request_import(library, arguments.paths, options.file_options(arguments))]
        elif not (requests := unfinished_imports(library)):
            raise InputError("no import is unfinished: name the recordings, folders or bundles to import")
        for request in requests:
            run_import(library, request, model, arguments.jobs or usable_cores(), tally)
    print(summary(tally.counts))
    return int(Status.FAILED in tally.counts)
