"""What `train` and `evaluate` share: the manifest's options, and printing tables."""

import argparse
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING

from app.commands import options
from app.commands.terminal import printable
from app.settings import Settings
from engine.errors import InputError
from engine.evaluation.tables import Table
from engine.evaluation.text import INTERVALS, table_lines

if TYPE_CHECKING:
    from engine.training.corpus import Corpus


def add_manifest_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("manifest", type=Path, metavar="MANIFEST", help="a CSV table with `file` and `label` columns")
    options.add_model_option(parser)
    options.add_caller_channel_option(parser)
    options.add_rate_option(parser)
    options.add_channels_option(parser)


def chosen_corpus(arguments: argparse.Namespace) -> "Corpus":
    from engine.training.corpus import Corpus

    channel = Settings.load().caller_channel if arguments.caller_channel is None else arguments.caller_channel
    return Corpus(options.chosen_model(arguments), channel, arguments.rate, arguments.channels)


def check_writable(path: Path) -> None:
    """Before the work, which may take hours, and not after it."""
    if path.is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    try:
        TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def print_tables(tables: Iterable[Table]) -> None:
    for table in tables:
        print("\n".join(map(printable, table_lines(table))))
    print(INTERVALS)
