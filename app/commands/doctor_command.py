"""`callerscope doctor`."""

import argparse
import platform
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from importlib.metadata import version

from app.commands.options import add_library_option, add_model_option, chosen_library, chosen_model
from app.commands.terminal import printable
from app.logs import log_path
from app.settings import Settings, settings_path
from engine.errors import InputError
from engine.schema.location import DatabaseUrl

_PACKAGES = ("PySide6_Essentials", "pyqtgraph", "numpy", "praat-parselmouth", "onnxruntime", "av", "sounddevice")
_CONNECTION = """
    SELECT current_setting('server_version'), session_user, ssl, inet_client_addr() <> inet_server_addr()
    FROM pg_stat_ssl WHERE pid = pg_backend_pid()
"""
_OPEN_QT = "from PySide6.QtWidgets import QApplication; print(QApplication([]).platformName())"


class Limited(Exception):
    """Something is missing, but the rest of the product works without it."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_option(parser)
    add_library_option(parser)


def run(arguments: argparse.Namespace) -> int:
    checks: dict[str, Callable[[argparse.Namespace], Iterator[str]]] = {
        "Versions": _versions,
        "Files": _files,
        "Library": _library,
        "Display": _display,
        "Sound": _sound,
        "Model": _model,
        "Self-test": _self_test,
    }
    failures = 0
    for name, check in checks.items():
        print(name)
        try:
            for line in check(arguments):
                print(" ", printable(line), flush=True)
        except Limited as limit:
            print("  warning:", printable(str(limit)))
        except Exception as error:  # a broken installation is just what this command is for
            cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            print("  FAILED:", printable(cause))
            failures += 1
    print(f"\n{failures} of the checks failed." if failures else "\nThe self-test passed.")
    return int(bool(failures))


def _versions(_: argparse.Namespace) -> Iterator[str]:
    yield f"Callerscope {version('callerscope')}, Python {platform.python_version()}, {platform.platform()}"
    yield ", ".join(f"{name} {version(name)}" for name in _PACKAGES)


def _files(_: argparse.Namespace) -> Iterator[str]:
    from engine.service.operator_voice import voice_path

    yield f"settings: {settings_path()}"
    yield f"operator's voice: {voice_path() if voice_path().exists() else 'none is saved'}"
    yield f"log: {log_path()}"


def _library(arguments: argparse.Namespace) -> Iterator[str]:
    """It changes nothing, so it neither sets a library up nor migrates one."""
    yield f"library: {(location := chosen_library(arguments))}"
    if not isinstance(location, DatabaseUrl):
        return
    from engine.library.migrations import SCHEMA_VERSION
    from engine.library.postgres import PostgresDatabase

    with closing(PostgresDatabase(location, SCHEMA_VERSION)) as database:
        ((server, user, encrypted, remote),) = database.rows(_CONNECTION)
        yield f"PostgreSQL {server}, psycopg {version('psycopg')}, as {user}, {'with' if encrypted else 'without'} TLS"
        if database.schema_version() < SCHEMA_VERSION:
            raise Limited("it is not set up for this version: its owner should run `callerscope roles`")
        if database.rights().manage:
            yield "this user sees every desk"
        else:
            yield f"this user's desks: {', '.join(database.column('SELECT desk FROM desk_users ORDER BY desk'))}"
    if remote and not encrypted:
        raise Limited("calls cross the network unencrypted. Add ?sslmode=verify-full to the URL")


def _display(_: argparse.Namespace) -> Iterator[str]:
    # In a process of its own, because Qt aborts where it finds no display.
    tried = subprocess.run([sys.executable, "-P", "-c", _OPEN_QT], capture_output=True, text=True, timeout=60)
    if tried.returncode:
        raise Limited("the window cannot open here. Qt says: " + tried.stderr.strip().partition("\n")[0])
    yield f"the window can open ({tried.stdout.strip()})"


def _sound(_: argparse.Namespace) -> Iterator[str]:
    from engine.sources.soundcard.devices import DeviceError, find_device, list_devices, portaudio

    try:
        yield portaudio().get_portaudio_version()[1]
        inputs, outputs = list_devices("input"), list_devices("output")
    except DeviceError as error:
        raise Limited(str(error)) from error
    for direction, devices in (("input", inputs), ("output", outputs)):
        for device in devices:
            default = ", the default" * device.default
            yield f"{direction}: {device.name}, {device.channels} channels, {device.rate_hz} Hz{default}"
    settings = Settings.load()
    for chosen, devices in ((settings.input_device, inputs), (settings.output_device, outputs)):
        if chosen and not find_device(chosen, devices):
            raise Limited(f"{chosen} is chosen in the settings, but is not connected")
    if not (inputs and outputs):
        raise Limited(f"there is no sound {'output' if inputs else 'input'}. Recordings and the demo can still be read")
    yield f"chosen input: {settings.input_device or 'none yet'}"


def _model(arguments: argparse.Namespace) -> Iterator[str]:
    name = arguments.model or Settings.load().model_path or "the shipped model"
    yield f"{name}, version {chosen_model(arguments).version}"


def _self_test(arguments: argparse.Namespace) -> Iterator[str]:
    """Two easy calls and silence through the real engine. It shows that the parts work, not how accurate they are."""
    import numpy as np

    from engine.analysis.offline import analyze_blocks
    from engine.schema.voices import ANSWERS, CallSetup, Label
    from engine.sources.demo import demo_calls
    from engine.sources.files.recording import Recording
    from engine.units import RATE_HZ

    model = chosen_model(arguments)
    if analyze_blocks([np.zeros(RATE_HZ, np.float32)], model, CallSetup(RATE_HZ)).voices:
        raise InputError("a voice was found in silence")
    yield "silence: no speech"
    for label in (Label.FEMALE, Label.MALE):
        call, started = next(call for call in demo_calls() if call.caller is label), time.perf_counter()
        with Recording(call.path) as recording:
            timeline = analyze_blocks(recording.blocks(), model, replace(call.setup, rate_hz=recording.rate_hz))
        speed, reading = timeline.seconds / (time.perf_counter() - started), timeline.shown.reading
        # By probability, since a centre's own model may be too cautious to answer.
        if not reading.probabilities or reading.probabilities[ANSWERS.index(label)] < 0.5:
            raise InputError(f"the demo call “{call.title}” should read as {label}, but gave {reading.label}")
        yield f"{call.title}: {reading.label}, at {speed:.0f} times real time"
