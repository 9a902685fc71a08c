"""Sets Callerscope up in .venv, then runs it.

python3 start.py              open the dashboard
python3 start.py test         run the tests, three at a time (`test -n 0` for one)
python3 start.py COMMAND ...  any other callerscope command, such as demo, doctor or words install
"""

from __future__ import annotations  # so that an old Python gets as far as being told so

import hashlib
import os
import platform
import shutil
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
DEBIAN_PACKAGES = """
    fonts-dejavu-core libdbus-1-3 libegl1 libfontconfig1 libgl1 libglib2.0-0 libportaudio2 libwayland-cursor0
    libwayland-egl1 libx11-xcb1 libxcb-cursor0 libxcb-icccm4 libxcb-image0 libxcb-keysyms1 libxcb-randr0
    libxcb-render-util0 libxcb-shape0 libxcb-xinerama0 libxcb-xkb1 libxkbcommon-x11-0 python3-venv
"""
# More workers than a small machine has cores, since many tests wait for sound or packets in real time.
IN_PARALLEL = ("--numprocesses=3", "--dist=worksteal")
# Where every version in requirements.txt has a wheel. Elsewhere pip would compile for a long time, and mostly fail.
SUPPORTED = """Callerscope installs with 64-bit CPython 3.11 to 3.14 on:
  Linux on x86-64, with glibc 2.34 or later (Debian 12, Ubuntu 22.04, RHEL 9)
  Windows on x64
  macOS 14 or later on Apple silicon
To try elsewhere, run `pip install .` in an environment of your own: it may find other versions, or compile them."""


def version_of(text: str) -> tuple[int, ...]:
    return tuple(int(part) for part in text.split(".")[:2] if part.isdigit())


def unsupported() -> str | None:
    """What this is, if it is not among `SUPPORTED`."""
    python, machine = platform.python_version(), platform.machine()
    if platform.python_implementation() != "CPython" or not (3, 11) <= version_of(python) <= (3, 14):
        return f"{platform.python_implementation()} {python}"
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        return "a free-threaded Python"
    if sys.maxsize < 2**32:
        return "a 32-bit Python"
    system = platform.system()
    if system == "Windows":  # by Python's own build, since one for x64 runs on ARM too
        return None if sysconfig.get_platform() == "win-amd64" else "a Python for Windows on ARM"
    if system == "Darwin":
        if machine != "arm64":
            return "a Python for Intel Macs"
        return None if version_of(platform.mac_ver()[0]) >= (14,) else f"macOS {platform.mac_ver()[0]}"
    if (system, machine) != ("Linux", "x86_64"):
        return f"{system} on {machine}"
    library, version = platform.libc_ver()
    if library != "glibc":
        return "Linux without glibc"
    return None if version_of(version) >= (2, 34) else f"Linux with glibc {version}"


def run(*command: object) -> None:
    words = [str(word) for word in command]
    if subprocess.run(words, cwd=ROOT, stdout=sys.stderr).returncode:
        sys.exit(f"Setup stopped, because this failed: {' '.join(words)}")


def install_system_libraries() -> None:
    if not shutil.which("apt-get"):
        return
    listing = ["dpkg-query", "--show", "--showformat=${db:Status-Status} ${Package}\n"]
    lines = subprocess.run(listing, capture_output=True, text=True).stdout.splitlines()
    # Newer releases add t64 to some names, and still install them by the old one.
    installed = {line.split()[1].removesuffix("t64") for line in lines if line.startswith("installed ")}
    if missing := sorted(set(DEBIAN_PACKAGES.split()) - installed):
        print("Installing the libraries that Qt and PortAudio need:", *missing, file=sys.stderr)
        apt = [*(["sudo"] if os.geteuid() else []), "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
        run(*apt, "update")
        run(*apt, "install", "--yes", "--no-install-recommends", *missing)


def set_up() -> None:
    inputs = b"".join((ROOT / name).read_bytes() for name in ("requirements.txt", "pyproject.toml", "start.py"))
    wanted, stamp = hashlib.sha256(inputs + os.fsencode(ROOT)).hexdigest(), ENVIRONMENT / "ready"
    if stamp.exists() and stamp.read_text() == wanted and PYTHON.exists():
        return
    if unsupported():
        sys.exit(f"This is {unsupported()}, so nothing was installed.\n{SUPPORTED}")
    install_system_libraries()
    print("Installing Callerscope in .venv. This takes a minute or two, once.", file=sys.stderr)
    run(sys.executable, "-m", "venv", ENVIRONMENT)
    run(PYTHON, "-m", "pip", "install", "--quiet", "--requirement", "requirements.txt", "--editable", ".[centre]")
    stamp.write_text(wanted)


def become(command: list) -> int:
    """Ctrl+C is the command's alone. Left to `subprocess`, it would be killed before it had saved its calls."""
    if os.name != "nt":
        os.execv(command[0], command)
    for number in (signal.SIGINT, signal.SIGBREAK):
        signal.signal(number, lambda *_: None)
    return subprocess.run(command).returncode


def main(words: list[str]) -> int:
    set_up()
    if words[:1] == ["test"]:
        os.chdir(ROOT)
        return become([PYTHON, "-m", "pytest", *IN_PARALLEL, *words[1:]])
    return become([PYTHON.with_name("callerscope" + PYTHON.suffix), *words])


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
