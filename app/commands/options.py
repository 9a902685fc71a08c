"""Options that several commands share."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from app.settings import Settings
from engine.schema.voices import Sides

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


def add_file_options(parser: argparse.ArgumentParser) -> None:
    """All that `analyze` and `import` share."""
    add_caller_channel_option(parser)
    add_sides_option(parser)
    add_staff_option(parser)
    add_rate_option(parser)
    add_channels_option(parser)
    add_model_option(parser)
    add_jobs_option(parser)


def chosen_model(arguments: argparse.Namespace) -> "Model":
    from engine.model_file import open_model

    return open_model(arguments.model or Settings.load().model_path)


def chosen_library_path(arguments: argparse.Namespace) -> Path:
    from engine.library import default_library_path

    return arguments.library or Settings.load().library_path or default_library_path()


def file_options(arguments: argparse.Namespace) -> "FileOptions":
    from engine.batch import FileOptions

    return FileOptions(
        rate_hz=arguments.rate,
        caller_channel=arguments.caller_channel,
        usual_caller_channel=Settings.load().caller_channel,
        channels=arguments.channels,
        sides=arguments.sides or Sides.UNKNOWN,
        staff_paths=tuple(path.absolute() for path in arguments.staff),
    )
