"""`callerscope words`: the speech model behind language and words."""

import argparse
import shutil
from pathlib import Path

from app.commands.terminal import ProgressBar, printable
from engine.words.install import DEFAULT_SIZE, DOWNLOAD_MEGABYTES, install
from engine.words.installed import NOT_INSTALLED, installed_model, model_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=("status", "install", "remove"), default="status")
    source = parser.add_mutually_exclusive_group()
    what = "the Whisper to fetch from Hugging Face (default: %(default)s; the smaller ones invent words)"
    source.add_argument("--size", choices=DOWNLOAD_MEGABYTES, default=DEFAULT_SIZE, help=what)
    what = "a copy of its files, or of another computer's installed model; needs no internet"
    source.add_argument("--from", dest="folder", type=Path, metavar="FOLDER", help=what)


def run(arguments: argparse.Namespace) -> int:
    if arguments.action == "install":
        with ProgressBar() as progress:
            install(arguments.folder or arguments.size, progress)
    elif arguments.action == "remove":
        shutil.rmtree(model_folder(), ignore_errors=True)
    name = installed_model()
    print(printable(f"{name} is installed in {model_folder()}" if name else NOT_INSTALLED))
    return int(bool(name) == (arguments.action == "remove"))
