"""`callerscope demo`."""

import argparse
from typing import TYPE_CHECKING

from app.commands.launch import run_window
from app.commands.options import add_library_option, add_model_option

if TYPE_CHECKING:
    from app.main_window import MainWindow


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--room", action="store_true", help="show a busy room: many calls at once, on the wall")
    add_model_option(parser)
    add_library_option(parser)
    parser.set_defaults(desk=None)


def run(arguments: argparse.Namespace) -> int:
    """The input stays shut: a microphone would hear the demo, and take it for a real call."""

    def begin(window: "MainWindow") -> None:
        window.review_page.use_sample(arguments.library is None)
        if arguments.room:
            window.play_busy_room()
        else:
            window.play_demo()

    return run_window(arguments, begin, live_sources=False)
