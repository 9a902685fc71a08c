"""`callerscope window`, which is also plain `callerscope`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from app.commands.options import add_caller_channel_option, add_library_option, add_model_option, add_rate_option
from app.launch import run_window

if TYPE_CHECKING:
    from app.main_window import MainWindow


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "recordings", nargs="*", type=Path, metavar="FILE", help="recordings to play as they are analysed"
    )
    add_caller_channel_option(parser)
    add_rate_option(parser)
    add_model_option(parser)
    add_library_option(parser)


def run(arguments: argparse.Namespace) -> int:
    def begin(window: "MainWindow") -> None:
        if arguments.recordings:
            window.play_files(arguments.recordings, arguments.rate, arguments.caller_channel)

    return run_window(arguments, begin, live_sources=True)
