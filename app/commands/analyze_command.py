"""`callerscope analyze`: recordings in, readings out."""

import argparse
import json
from pathlib import Path
from typing import Any

from app.commands import options
from app.commands.terminal import FileProgress, table_heading, table_row
from engine.batch import Failure, analyze_files, usable_cores
from engine.errors import InputError
from engine.results import result_line
from engine.sources.files.formats import find_recordings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="recordings, or folders of them")
    parser.add_argument("--format", choices=("table", "jsonl"), default="table", help="jsonl: one JSON object a file")
    options.add_caller_channel_option(parser)
    options.add_rate_option(parser)
    options.add_model_option(parser)
    options.add_jobs_option(parser)


def run(arguments: argparse.Namespace) -> int:
    paths = list(find_recordings(arguments.paths))
    if not paths:
        raise InputError(f"no recordings in {', '.join(map(str, arguments.paths))}")
    model, failed = options.chosen_model(arguments), False
    file_options = options.file_options(arguments)
    as_table = arguments.format == "table"
    with FileProgress() as progress:
        progress.begin(len(paths))
        if as_table:
            progress.print(table_heading("FILE"))
        for outcome in analyze_files(paths, model, file_options, arguments.jobs or usable_cores(), progress.advance):
            line: dict[str, Any]
            if isinstance(outcome, Failure):
                failed, line = True, {"path": str(outcome.path), "error": outcome.cause}
            else:
                line = result_line(str(outcome.path), outcome.timeline.result(), model.version)
                if outcome.warning:
                    line["warning"] = outcome.warning
            progress.print(table_row(line) if as_table else json.dumps(line))
    return int(failed)
