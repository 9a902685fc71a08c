"""`callerscope retention`: shows, sets and applies a library's retention limits."""

import argparse
from dataclasses import replace

from app.commands import options
from app.settings import Settings
from engine.errors import InputError
from engine.library import Library, library_exists
from engine.schema.queries import MOST_RETENTION_DAYS
from engine.schema.wording import expiry_words, retention_words


def days(text: str) -> int | None:
    if text == "never":
        return None
    if not text.isdecimal() or not 1 <= int(text) <= MOST_RETENTION_DAYS:
        raise argparse.ArgumentTypeError(f"{text!r} is not 'never' or a number of days from 1 to {MOST_RETENTION_DAYS}")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for option, name, what in (("--calls", "call_days", "calls"), ("--audio", "audio_days", "kept audio and words")):
        words = f"delete {what} after so many days, or 'never'"
        parser.add_argument(option, dest=name, type=days, default=argparse.SUPPRESS, metavar="DAYS", help=words)
    parser.add_argument("--yes", action="store_true", help="delete what is past the limits now")
    options.add_library_option(parser)


def run(arguments: argparse.Namespace) -> int:
    changes = {name: days for name, days in vars(arguments).items() if name in ("call_days", "audio_days")}
    if not library_exists(location := options.chosen_library(arguments)) and not changes:
        raise InputError(f"there is no library at {location}")
    with Library(location) as library:
        before = library.retention(Settings.load().inherited_retention)
        limits = replace(before, **changes)
        losses = expiry_words(library.expiry(limits))
        if limits != before:
            if losses and not arguments.yes and library.rights.set_retention:
                raise InputError(f"this would delete {losses}, for good. Nothing was changed: add --yes to go ahead")
            library.set_retention(limits)
        if arguments.yes:
            library.check_may_manage("delete calls")
            library.upkeep()
    print(retention_words(limits))
    if losses:
        print(f"Deleted {losses}" if arguments.yes else f"Due to be deleted: {losses}")
    return 0
