"""A call in progress, in real processes that are really killed."""

import hashlib
import io
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager, suppress

import numpy as np
import pytest
import soundfile

from app.settings import Settings
from app.stopping import console_handler
from engine.library import Library
from engine.schema.record import CallStatus
from engine.schema.voices import Label, Sides
from tests.engine.sources.telephony.client import packets
from tests.rig import stored_calls
from tests.sound import FakePortAudio
from tests.support import ROOT

PATIENCE = 120
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")

# The real command. It says how much of a call has been saved, and has a headset and an operator who presses K and C.
PROGRAM = """
import os, sys, threading
from app import cli
from app.commands import launch
from engine.library import Library

def save_live(library, entries, real=Library.save_live):
    saved = real(library, entries)
    for entry in entries:
        os.write(2, f"saved {entry.record.seconds}\\n".encode())
    return saved

def run_window(arguments, begin, live_sources, real=launch.run_window):
    from engine.schema.voices import Label
    from engine.sources.soundcard import capture
    from tests.sound import fake_portaudio
    from tests.support import speech

    def operate(window):
        session, actions = window.session, window.call_actions
        session.calls_changed.connect(lambda: session.shown and (actions.keep(), actions.correct(Label.CHILD)))
        threading.Thread(target=lambda: sound.open_input().deliver(speech("woman")[:48000]), daemon=True).start()

    capture.MUTE_SECONDS = capture.START_SECONDS = 600
    with fake_portaudio() as sound:
        return real(arguments, operate, live_sources)

if __name__ == "__main__":
    Library.save_live, launch.run_window = save_live, run_window
    sys.exit(cli.main())
"""


@pytest.fixture
def library(tmp_path):
    return tmp_path / "calls.sqlite"


@pytest.fixture
def program(tmp_path):
    (path := tmp_path / "callerscope").write_text(f"#!{sys.executable}\n{PROGRAM}")
    path.chmod(0o700)
    return path


def as_from_a_terminal():
    """The tests may run under nohup or in the background, whose children inherit ignored signals."""
    for number in (signal.SIGHUP, signal.SIGINT):
        signal.signal(number, signal.SIG_DFL)


@contextmanager
def running(*command, **variables):
    """In a process group of its own, as a shell would start it."""
    environment = os.environ | {"PYTHONPATH": str(ROOT)} | variables
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen(command, env=environment, preexec_fn=as_from_a_terminal, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def await_saving(process, seconds):
    assert any(line.startswith("saved ") and float(line.split()[1]) >= seconds for line in process.stderr)


@contextmanager
def window_in_a_call(command, library, **variables):
    Settings(input_device=FakePortAudio.NAME, input_sides=Sides.CALLER_ONLY).save()
    with running(*command, "--library", library, **variables) as process:
        await_saving(process, 5.5)
        yield process


@contextmanager
def listen_in_a_call(command, library, speech):
    Settings(keep_audio=True).save()
    with running(*command, "listen", "--rtp", "0", "--sides", "caller-only", "--library", library) as process:
        port = int(process.stderr.readline().rpartition(":")[2])
        with socket.socket(type=socket.SOCK_DGRAM) as udp:
            # Comfort noise comes first, so that the call stays open once the packets stop.
            for data in (b"\x80\x0d" + bytes(10) + b"\x40", *packets(speech[:48000], size=640)):
                udp.sendto(data, ("127.0.0.1", port))
                time.sleep(0.002)
        await_saving(process, 5.5)
        yield process


def assert_saved(library, status, correction):
    (call,) = stored_calls(library)
    assert (call.status, call.label, call.review.operator.label) == (status, Label.FEMALE, correction)
    with Library(library) as opened:
        audio = soundfile.read(io.BytesIO(opened.flac(call.id)))[0]
    assert call.seconds >= 5.5 and len(audio) / 8000 == pytest.approx(call.seconds, abs=0.1) and np.std(audio) > 0.01


@posix
@pytest.mark.parametrize("client", ["window", "listen"])
@pytest.mark.parametrize(("name", "status"), [("SIGKILL", CallStatus.INTERRUPTED), ("SIGHUP", CallStatus.FINISHED)])
def test_a_signal_to_the_whole_group_leaves_the_call_in_the_library(program, library, woman, client, name, status):
    in_a_call = (
        window_in_a_call([program], library) if client == "window" else listen_in_a_call([program], library, woman)
    )
    with in_a_call as process:
        os.killpg(process.pid, getattr(signal, name))
        assert process.wait(PATIENCE) == (0 if name == "SIGHUP" else -signal.SIGKILL)
    assert_saved(library, status, Label.CHILD if client == "window" else None)


@posix
def test_ctrl_c_through_start_py_lets_the_call_be_saved(program, library, tmp_path):
    """In a copy of the root whose environment is ready, so that nothing is installed."""
    names, root = ("requirements.txt", "pyproject.toml", "start.py"), tmp_path.resolve() / "root"
    (scripts := root / ".venv" / "bin").mkdir(parents=True)
    inputs = b"".join((ROOT / name).read_bytes() for name in names)
    for name in names:
        shutil.copy(ROOT / name, root)
    (scripts.parent / "ready").write_text(hashlib.sha256(inputs + os.fsencode(root)).hexdigest())
    (scripts / "python").touch()
    shutil.copy(program, scripts)
    with window_in_a_call([sys.executable, root / "start.py"], library) as process:
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(PATIENCE) == 0
    assert_saved(library, CallStatus.FINISHED, Label.CHILD)


@pytest.mark.skipif(not shutil.which("Xvfb"), reason="Xvfb is absent")
def test_a_lost_display_leaves_the_call_in_the_library(program, library):
    with ExitStack() as stack:
        display = stack.enter_context(running("Xvfb", "-displayfd", "2", "-nolisten", "tcp"))
        number = next(line.strip() for line in display.stderr if line.strip().isdigit())
        window = stack.enter_context(window_in_a_call([program], library, DISPLAY=f":{number}", QT_QPA_PLATFORM="xcb"))
        display.terminate()
        window.wait(PATIENCE)
    # Some versions of Qt leave their loop, and others exit on the spot.
    assert_saved(library, CallStatus.FINISHED if window.returncode == 0 else CallStatus.INTERRUPTED, Label.CHILD)


@posix
def test_a_call_that_cannot_be_saved_as_the_window_is_stopped_is_reported(program, library):
    library.write_text("This is not a library, and must not become one.")
    Settings(input_device=FakePortAudio.NAME).save()
    program.write_text(program.read_text().replace("actions.keep(), ", "os.write(2, b'call\\n'), "))
    with running(program, "--library", library) as process:
        assert "call\n" in process.stderr
        process.terminate()
        assert "1 call could not be saved" in process.stderr.read() and process.wait() == 1


def test_a_closing_console_on_windows_is_held_until_the_calls_are_saved():
    stopped, finished = threading.Event(), threading.Event()
    handle = console_handler(stopped.set, finished)
    assert not handle(0) and not stopped.is_set(), "Ctrl+C is left to Python"
    windows = threading.Thread(target=handle, args=(2,))
    windows.start()
    assert stopped.wait(PATIENCE) and windows.is_alive()
    finished.set()
    windows.join()
