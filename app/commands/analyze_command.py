"""`callerscope analyze`: recordings in, readings out."""

import argparse
import gc
import json
from contextlib import closing
from itertools import groupby
from pathlib import Path
from typing import Any

from app.commands import options
from app.commands.terminal import ProgressBar, error_row, result_row, table_heading
from engine.batch import AnalysedFile, FailedFile, analyze_calls
from engine.errors import InputError
from engine.results import result_line
from engine.schema.timeline import Timeline
from engine.sources.files.scan import CallFiles, find_calls
from engine.units import RATE_HZ
from engine.workers import usable_cores


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="recordings, or folders of them")
    parser.add_argument("--format", choices=("table", "jsonl"), default="table", help="jsonl: one JSON object a call")
    parser.add_argument(
        "--as-live",
        action="store_true",
        help="add to result lines what the screen would have shown, and when",
    )
    options.add_file_options(parser)


def _shown(timeline: Timeline) -> list[tuple[float, str]]:
    """Each change of the large reading."""
    runs = groupby(timeline.readings, lambda shown: shown.reading.label)
    return [(next(run).sample / RATE_HZ, str(label)) for label, run in runs]


def _json_line(result: AnalysedFile | FailedFile, out_path: Path | None, model_version: str, live: bool) -> str:
    line: dict[str, Any]
    if isinstance(result, FailedFile):
        line = {"path": str(result.path), "error": result.cause}
    else:
        line = result_line(str(result.path), result.timeline.result(), model_version, result.heard)
        if result.warning:
            line["warning"] = result.warning
        if live:
            line["shown"] = _shown(result.timeline)
    if out_path:
        line["out_path"] = str(out_path)
    return json.dumps(line)


def _table_row(result: AnalysedFile | FailedFile, out_path: Path | None) -> str:
    name = f"{result.path} + {out_path.name}" if out_path else result.path
    if isinstance(result, FailedFile):
        return error_row(name, result.cause)
    return result_row(name, result.timeline.result(), result.warning, result.heard)


def run(arguments: argparse.Namespace) -> int:
    gc.freeze()  # or Python would search all that was imported for garbage, several times over as it exits
    found = find_calls(arguments.paths)
    if not found:
        raise InputError(f"no recordings in {', '.join(map(str, arguments.paths))}")
    calls = [each for each in found if isinstance(each, CallFiles)]
    model = options.chosen_model(arguments)
    file_options = options.file_options(arguments)
    as_table, failed, progress = arguments.format == "table", False, ProgressBar()
    results = analyze_calls(calls, model, file_options, arguments.jobs or usable_cores(), progress, len(calls))
    with progress, closing(results):
        if as_table:
            progress.print(table_heading("FILE"))
        for each in found:
            if isinstance(each, CallFiles):
                result, out_path = next(results), each.out_path
            else:
                result, out_path = FailedFile(each.path, each.cause), None
            failed |= isinstance(result, FailedFile)
            if as_table:
                progress.print(_table_row(result, out_path))
            else:
                progress.print(_json_line(result, out_path, model.version, arguments.as_live))
    return int(failed)
