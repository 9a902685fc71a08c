"""`callerscope window`, which is also plain `callerscope`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from app.commands import options
from app.commands.launch import run_window
from engine.errors import InputError
from engine.schema.location import DatabaseUrl

if TYPE_CHECKING:
    from app.main_window import MainWindow


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "recordings", nargs="*", type=Path, metavar="FILE", help="recordings to play as they are analysed"
    )
    options.add_caller_channel_option(parser)
    options.add_rate_option(parser)
    options.add_channels_option(parser)
    options.add_model_option(parser)
    options.add_library_option(parser)
    parser.add_argument("--desk", metavar="EXTENSION", help="show this desk's calls, from a shared library's servers")


def run(arguments: argparse.Namespace) -> int:
    def begin(window: "MainWindow") -> None:
        if arguments.recordings:
            from engine.sources.files.options import FileOptions

            channel = arguments.caller_channel  # like the setting, it says nothing of a mono file
            usual = window.session.settings.caller_channel if channel is None else channel
            given = FileOptions(rate_hz=arguments.rate, usual_caller_channel=usual, channels=arguments.channels)
            window.play_files(arguments.recordings, given)

    if arguments.desk and not isinstance(options.chosen_library(arguments), DatabaseUrl):
        raise InputError("a desk follows its calls through a shared library: give --library postgresql://HOST/DATABASE")
    return run_window(arguments, begin, live_sources=True)
