"""Options that several commands share."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from app.settings import Settings, WhisperUse
from engine.errors import InputError
from engine.schema.languages import language_codes
from engine.schema.location import Location, parse_location
from engine.schema.voices import Sides
from engine.schema.words import WordsOptions
from engine.words.installed import NOT_INSTALLED

if TYPE_CHECKING:
    from engine.sources.files.options import FileOptions
    from models.model import Model


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 up")
    return int(text)


def add_model_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", type=Path, metavar="FILE", help="a model made by `callerscope train`")


def _location(text: str) -> Location:
    try:
        return parse_location(text)
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def add_library_option(parser: argparse.ArgumentParser) -> None:
    what = "the call library to use: a file, or postgresql://USER@HOST/DATABASE"
    parser.add_argument("--library", type=_location, metavar="FILE|URL", help=what)


def add_caller_channel_option(parser: argparse.ArgumentParser) -> None:
    """Users count from 1; `arguments.caller_channel` is counted from 0, as `CallSetup` wants it."""
    parser.add_argument(
        "--caller-channel",
        type=lambda text: positive(text) - 1,
        metavar="N",
        help="the channel that carries the caller, from 1 (otherwise the first of two voices is the operator)",
    )


def _sides(text: str) -> Sides:
    if text not in ("caller-only", "both"):
        raise argparse.ArgumentTypeError(f"{text!r} is not caller-only or both")
    return Sides(text.replace("-", "_"))


def add_sides_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--sides", type=_sides, metavar="{caller-only,both}", help="who can be heard in a call")


def add_staff_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--staff",
        type=Path,
        action="append",
        default=[],
        metavar="PATH",
        help="a recording of an operator alone, or a folder with one of each; may be repeated",
    )


def add_channels_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--channels", type=positive, metavar="N", help="the channels in PCM and G.711 with no header")


def add_rate_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rate", type=positive, metavar="HZ", help="the sample rate of .vox and .raw files")


def add_jobs_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--jobs", type=positive, metavar="N", help="files to analyse at once (default: one per core)")


def languages(text: str) -> tuple[str, ...]:
    try:
        return language_codes(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def add_words_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--language", action="store_true", help="find the caller's language (see `words install`)")
    parser.add_argument("--words", action="store_true", help="transcribe, and find the language too")
    what = "codes or names of the languages that callers often speak, in place of those in the settings"
    parser.add_argument("--expect", type=languages, metavar="en,es,...", help=what)


def words_options(arguments: argparse.Namespace) -> WordsOptions | None:
    """None if neither is asked for. Raises `InputError` if no speech model is installed."""
    if not (arguments.language or arguments.words):
        return None
    options = Settings.load().words_options(WhisperUse.WORDS if arguments.words else WhisperUse.LANGUAGE)
    if options is None:
        raise InputError(NOT_INSTALLED)
    return options if arguments.expect is None else replace(options, expected_languages=arguments.expect)


def add_file_options(parser: argparse.ArgumentParser) -> None:
    """All that `analyze` and `import` share."""
    add_caller_channel_option(parser)
    add_sides_option(parser)
    add_staff_option(parser)
    add_rate_option(parser)
    add_channels_option(parser)
    add_words_options(parser)
    add_model_option(parser)
    add_jobs_option(parser)


def chosen_model(arguments: argparse.Namespace) -> "Model":
    from engine.model_file import open_model

    return open_model(arguments.model or Settings.load().model_path)


def chosen_library(arguments: argparse.Namespace) -> Location:
    from engine.library import default_library_path

    return arguments.library or Settings.load().library or default_library_path()


def file_options(arguments: argparse.Namespace) -> "FileOptions":
    from engine.sources.files.options import FileOptions

    return FileOptions(
        rate_hz=arguments.rate,
        caller_channel=arguments.caller_channel,
        usual_caller_channel=Settings.load().caller_channel,
        channels=arguments.channels,
        sides=arguments.sides or Sides.UNKNOWN,
        staff_paths=tuple(path.absolute() for path in arguments.staff),
        whisper=words_options(arguments),
    )
