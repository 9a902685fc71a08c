"""`callerscope export`: calls from the library into a file."""

import argparse
from datetime import date, time
from pathlib import Path

from app.commands import options
from app.commands.terminal import ProgressBar, printable
from engine.errors import InputError
from engine.exports.formats import FORMATS, AlreadyExists, export
from engine.library import Library, library_exists
from engine.schema.queries import Query
from engine.schema.record import FINAL_LABELS, ReviewState
from engine.schema.voices import AgeGroup, Arousal, Label
from engine.schema.wording import query_words


def day(text: str) -> date:
    return date.fromisoformat(text)


def hours(text: str) -> tuple[time, time]:
    start, end = (
        time.fromisoformat(each.zfill(5 if ":" in each else 2).replace("24:", "00:")) for each in text.split("-")
    )
    return start, end


def seconds(text: str) -> tuple[float, float]:
    start, end = map(float, text.split("-"))
    if not 0 <= start < end < 1e9:
        raise ValueError(text)
    return start, end


def language(text: str) -> str:
    (code,) = options.languages(text)
    return code


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", type=Path, metavar="OUTPUT", help="a file, or a folder for a file per call")
    parser.add_argument("--format", choices=FORMATS, help="by default, what OUTPUT's extension implies")
    parser.add_argument("--force", action="store_true", help="replace OUTPUT if it exists")
    parser.add_argument("--span", type=seconds, metavar="START-END", help="of audio, only these seconds")
    options.add_library_option(parser)
    which = parser.add_argument_group("which calls (all, by default)")
    which.add_argument("--call", type=int, action="append", metavar="N", help="a call's number; may be repeated")
    which.add_argument(
        "--search", default="", metavar="WORDS", help="a call's number, or in its name, folder, incident, note or words"
    )
    which.add_argument("--from", dest="first_day", type=day, metavar="YYYY-MM-DD", help="the first day, in local time")
    which.add_argument("--to", dest="last_day", type=day, metavar="YYYY-MM-DD", help="the last day")
    which.add_argument(
        "--reading",
        choices=list(map(str, FINAL_LABELS)),
        help="the answer that stands: a person's, or else the model's",
    )
    which.add_argument("--age-group", choices=list(map(str, AgeGroup)), help="as it stands, like the next two")
    which.add_argument("--arousal", choices=list(map(str, Arousal)))
    which.add_argument("--language", type=language, metavar="CODE")
    which.add_argument("--desk", metavar="NAME", help='the line of a live call; "" for recordings')
    which.add_argument("--hours", type=hours, default=(None, None), metavar="HH:MM-HH:MM", help="the time of day")
    which.add_argument("--min-seconds", type=float, metavar="S", help="at least this long")
    which.add_argument("--max-seconds", type=float, metavar="S", help="shorter than this")
    which.add_argument("--review", choices=list(map(str, ReviewState)), help="the state of review")
    which.add_argument("--needs-a-look", action="store_true", help="uncertain and corrected calls, until reviewed")


def run(arguments: argparse.Namespace) -> int:
    suffix = arguments.target.suffix.lower()
    name = arguments.format or next((name for name, form in FORMATS.items() if form.extension.lower() == suffix), None)
    if name is None:
        raise InputError(f"cannot tell the format from the name {arguments.target}: give --format")
    if arguments.span and name != "audio":
        raise InputError("--span is only for audio")
    if not library_exists(location := options.chosen_library(arguments)):
        raise InputError(f"there is no library at {location}")
    query = Query(
        arguments.search,
        arguments.first_day,
        arguments.last_day,
        arguments.reading and Label(arguments.reading),
        state=arguments.review and ReviewState(arguments.review),
        needs_a_look=arguments.needs_a_look,
        desk=arguments.desk,
        from_time=arguments.hours[0],
        before_time=arguments.hours[1],
        least_seconds=arguments.min_seconds,
        below_seconds=arguments.max_seconds,
        age_group=arguments.age_group and AgeGroup(arguments.age_group),
        arousal=arguments.arousal and Arousal(arguments.arousal),
        language=arguments.language,
        ids=arguments.call and tuple(arguments.call),
        descending=False,
    )
    with Library(location) as library, ProgressBar() as progress:
        if query.ids and (missing := set(query.ids) - set(library.find(Query(ids=query.ids)).tolist())):
            raise InputError(f"call {min(missing)} is not in the library")
        ids = library.find(query).tolist()
        try:
            outcome = export(
                library,
                name,
                ids,
                arguments.target,
                arguments.force,
                progress,
                about=query_words(query),
                span=arguments.span,
            )
        except AlreadyExists as error:
            raise InputError(f"{error}, or replace it with --force") from error
    print(printable(str(outcome)))
    return int(bool(outcome.damaged_ids))
