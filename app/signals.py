"""What other programs can tell the running window, and the sending end. It must be quick, so it imports little."""

import json
import socket
import sys
import zlib

import platformdirs

from engine.errors import InputError

SIGNALS = {
    "start": "begin a call now, with its incident number if one is given",
    "end": "end this desk's call",
    "incident": "give the call its incident number",
    "rejoin": "go on with the last call",
    "keep": "save the call's audio",
    "unkeep": "take that back",
    "replay": "hear the last ten seconds again, or stop that",
    "woman": "correct the reading to a woman",
    "man": "to a man",
    "child": "to a child",
    "uncertain": "to uncertain",
    "uncorrect": "take the correction back",
    "swap": "swap caller and operator",
    "speaking": "the operator is speaking, so leave that voice out",
    "listening": "they have stopped",
    "strip": "switch between the strip and the full window",
}
MOST_BYTES = 4096
_PATIENCE_SECONDS = 3


def address() -> str:
    """A socket in the user's own folder, or on Windows a pipe's name. Desks may share a home, so it names the host."""
    folder = platformdirs.user_state_path("callerscope", appauthor=False)
    name = f"{zlib.crc32(f'{socket.gethostname()} {folder}'.encode(errors='replace')):08x}"
    return rf"\\.\pipe\callerscope-{name}" if sys.platform == "win32" else str(folder / name)


def send(name: str, incident: str = "") -> None:
    """Returns once the window has acted, or raises `InputError` with the reason why it has not."""
    try:
        answer = _exchange(json.dumps([name, incident]).encode() + b"\n")
    except (FileNotFoundError, ConnectionRefusedError) as error:
        raise InputError("no window of yours is taking calls") from error
    except OSError as error:
        raise InputError(f"the window did not answer: {error.strerror or error}") from error
    if problem := json.loads(answer) if answer else "the window did not answer":
        raise InputError(problem)


def _exchange(request: bytes) -> bytes:
    if sys.platform == "win32":
        with open(address(), "r+b", buffering=0) as pipe:  # noqa: PTH123
            pipe.write(request)
            return pipe.read(MOST_BYTES)
    with socket.socket(socket.AF_UNIX) as window:
        window.settimeout(_PATIENCE_SECONDS)
        window.connect(address())
        window.sendall(request)
        return window.recv(MOST_BYTES)
