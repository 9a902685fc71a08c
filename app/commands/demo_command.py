"""`callerscope demo`."""

import argparse

from app.commands.options import add_library_option, add_model_option
from app.launch import run_window


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--room", action="store_true", help="show a busy room: many calls at once, on the wall")
    add_model_option(parser)
    add_library_option(parser)


def run(arguments: argparse.Namespace) -> int:
    """The input stays shut: a microphone would hear the demo, and take it for a real call."""
    return run_window(
        arguments, lambda window: window.play_busy_room() if arguments.room else window.play_demo(), live_sources=False
    )
