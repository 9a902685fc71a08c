"""`callerscope export`: calls from the library into a file."""

import argparse
from datetime import date
from pathlib import Path

from app.commands import options
from app.commands.terminal import ProgressBar, printable
from engine.errors import InputError
from engine.exports.formats import FORMATS, AlreadyExists, export
from engine.library import Library
from engine.schema.queries import Query
from engine.schema.record import FINAL_LABELS, ReviewState
from engine.schema.voices import Label


def day(text: str) -> date:
    return date.fromisoformat(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", type=Path, metavar="OUTPUT", help="a file, or a folder for a file per call")
    parser.add_argument("--format", choices=FORMATS, help="by default, what OUTPUT's extension implies")
    parser.add_argument("--force", action="store_true", help="replace OUTPUT if it exists")
    options.add_library_option(parser)
    which = parser.add_argument_group("which calls (all, by default)")
    which.add_argument("--call", type=int, action="append", metavar="N", help="a call's number; may be repeated")
    which.add_argument("--search", default="", metavar="WORDS", help="in the name, the folder or the note")
    which.add_argument("--from", dest="first_day", type=day, metavar="YYYY-MM-DD", help="the first day, in local time")
    which.add_argument("--to", dest="last_day", type=day, metavar="YYYY-MM-DD", help="the last day")
    which.add_argument("--reading", choices=list(map(str, FINAL_LABELS)), help="the model's reading")
    which.add_argument("--review", choices=list(map(str, ReviewState)), help="the state of review")
    which.add_argument("--needs-a-look", action="store_true", help="uncertain and corrected calls, until reviewed")


def run(arguments: argparse.Namespace) -> int:
    suffix = arguments.target.suffix.lower()
    name = arguments.format or next((name for name, form in FORMATS.items() if form.extension.lower() == suffix), None)
    if name is None:
        raise InputError(f"cannot tell the format from the name {arguments.target}: give --format")
    if not (path := options.chosen_library_path(arguments)).exists():
        raise InputError(f"there is no library at {path}")
    query = Query(
        arguments.search,
        arguments.first_day,
        arguments.last_day,
        arguments.reading and Label(arguments.reading),
        state=arguments.review and ReviewState(arguments.review),
        needs_a_look=arguments.needs_a_look,
        descending=False,
    )
    with Library(path) as library, ProgressBar() as progress:
        ids = library.find(query).tolist()
        if wanted := set(arguments.call or ()):
            if missing := wanted - set(library.find(Query()).tolist()):
                raise InputError(f"call {min(missing)} is not in the library")
            ids = [number for number in ids if number in wanted]
        try:
            outcome = export(library, name, ids, arguments.target, arguments.force, progress)
        except AlreadyExists as error:
            raise InputError(f"{error}, or replace it with --force") from error
    print(printable(str(outcome)))
    return int(bool(outcome.damaged_ids))
