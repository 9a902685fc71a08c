"""`callerscope import`: recordings and bundles into the library."""

import argparse
from pathlib import Path

from app.commands import options
from app.commands.terminal import ProgressBar
from engine.errors import InputError
from engine.library import Library
from engine.library.importing import Importer
from engine.library.outcomes import ImportOutcome, ImportStatus, summary
from engine.library.pending import ImportOptions, pending_imports, request_import
from engine.workers import usable_cores


def add_arguments(parser: argparse.ArgumentParser) -> None:
    what = "recordings, folders or bundles; with none, an interrupted import goes on"
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help=what)
    parser.add_argument("--again", action="store_true", help="analyse known recordings again, keeping their reviews")
    parser.add_argument("--restore-deleted", action="store_true", help="take calls that were deleted or have expired")
    options.add_library_option(parser)
    options.add_file_options(parser)


def run(arguments: argparse.Namespace) -> int:
    if (arguments.again or arguments.restore_deleted) and not arguments.paths:
        raise InputError("name the recordings, folders or bundles to import")
    model = options.chosen_model(arguments)
    with Library(options.chosen_library(arguments)) as library, ProgressBar() as bar:

        def report(outcome: ImportOutcome) -> None:
            if outcome.message:
                bar.complain(outcome.path, outcome.message)

        if arguments.paths:
            chosen = ImportOptions(options.file_options(arguments), arguments.again, arguments.restore_deleted)
            imports = [request_import(library, arguments.paths, chosen)]
        elif not (imports := pending_imports(library)):
            raise InputError("no import is unfinished: name the recordings, folders or bundles to import")
        importer = Importer(library, model, arguments.jobs or usable_cores(), bar, report)
        for pending in imports:
            importer.run(pending)
    print(summary(importer.outcomes))
    return int(any(outcome.status is ImportStatus.FAILED for outcome in importer.outcomes))
