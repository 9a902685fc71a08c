"""`callerscope signal`: for a system hotkey, a foot pedal or the phone's hook."""

import argparse

from app.signals import SIGNALS, send


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.epilog = "signals:\n" + "\n".join(f"  {name:<11}{meaning}" for name, meaning in SIGNALS.items())
    parser.add_argument("signal", choices=SIGNALS, metavar="SIGNAL", help="one of those below")
    parser.add_argument("incident", nargs="?", default="", metavar="INCIDENT", help="for start and incident")


def run(arguments: argparse.Namespace) -> int:
    send(arguments.signal, arguments.incident)
    return 0
