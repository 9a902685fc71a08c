"""Options that several commands share."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from app.settings import Settings

if TYPE_CHECKING:
    from engine.batch import FileOptions
    from models.model import Model


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 up")
    return int(text)


def add_model_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", type=Path, metavar="FILE", help="a model made by `callerscope train`")


def add_library_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--library", type=Path, metavar="FILE", help="the call library to use")


def add_caller_channel_option(parser: argparse.ArgumentParser) -> None:
    """Users count from 1; `arguments.caller_channel` is counted from 0, as `CallSetup` wants it."""
    parser.add_argument(
        "--caller-channel",
        type=lambda text: positive(text) - 1,
        metavar="N",
        help="the channel that carries the caller, from 1 (otherwise the first of two voices is the operator)",
    )


def add_rate_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rate", type=positive, metavar="HZ", help="the sample rate of .vox and .raw files")


def add_jobs_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--jobs", type=positive, metavar="N", help="files to analyse at once (default: one per core)")


def chosen_model(arguments: argparse.Namespace) -> "Model":
    from engine.model_file import open_model

    return open_model(arguments.model or Settings.load().model_path)


def chosen_library_path(arguments: argparse.Namespace) -> Path:
    from engine.library import default_library_path

    return arguments.library or Settings.load().library_path or default_library_path()


def file_options(arguments: argparse.Namespace) -> "FileOptions":
    from engine.batch import FileOptions

    return FileOptions(arguments.rate, arguments.caller_channel, Settings.load().caller_channel)
