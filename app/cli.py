"""The `callerscope` command."""

import argparse
import importlib
import os
import re
import sys
from collections.abc import Sequence
from itertools import pairwise

from engine.errors import InputError

# A command's module is imported only when it runs, which keeps Qt and the training libraries out of the others.
COMMANDS = {
    "window": "open the dashboard (the default)",
    "demo": "play the bundled synthetic calls in the dashboard",
    "signal": "tell the running window to start, end, keep or correct a call",
    "analyze": "read recordings, with no window",
    "listen": "take calls from the phone system, with no window",
    "import": "add recordings or a bundle to the library",
    "export": "write calls from the library to a file",
    "retention": "show or set for how long the library keeps calls and audio",
    "roles": "set up a centre's shared library, and say who may use it",
    "words": "install the speech model that adds the caller's language and a transcript",
    "evaluate": "measure a model on labelled calls, or repeat the papers' experiments",
    "train": "make a model, or refit one to a centre's own calls",
    "doctor": "report versions, devices, the model and a self-test",
}


def _has_a_stray_url(words: Sequence[str], command: argparse.ArgumentParser) -> bool:
    """Whether a library's URL follows anything but `--library`, which argparse lets users shorten."""
    for before, word in pairwise(["", *words]):
        if re.search("postgres(ql)?://", word):
            option = word.partition("=")[0] if word.startswith("-") else before
            after_library = option.startswith("--l") and "--library".startswith(option)
            if not after_library or "--library" not in command.format_usage():
                return True
    return False


def main(argv: Sequence[str] | None = None) -> int:
    # The matrices are small: BLAS threads would only spin, and take the core that another call needs.
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ.setdefault(variable, "1")
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # closed before the start, or there is no console
            setattr(sys, name, open(os.devnull, "w"))  # noqa: PTH123, SIM115
    words = list(sys.argv[1:] if argv is None else argv)
    if not words or (words[0].startswith("-") and words[0] not in ("-h", "--help", "--version")):
        words.insert(0, "window")
    parser = argparse.ArgumentParser("callerscope", description="Shows how an emergency caller's voice sounds.")
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary.capitalize() + ".")
        if name == words[0]:
            module = importlib.import_module(f"app.commands.{name}_command")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    if _has_a_stray_url(words, commands.choices.get(words[0], parser)):  # argparse would repeat it, with its password
        parser.error("a library's URL goes after --library, in the commands that have that option")
    arguments = parser.parse_args(words)
    if arguments.version:
        from importlib.metadata import version

        print("callerscope", version("callerscope"))
        return 0
    try:
        return int(arguments.run(arguments))
    except InputError as error:
        print(f"callerscope: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains again as it exits
        return 141
