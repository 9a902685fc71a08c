"""Sets Callerscope up in .venv, then runs it.

python3 start.py              open the dashboard
python3 start.py test         run the tests
python3 start.py COMMAND ...  any other callerscope command, such as demo or doctor
"""

import hashlib
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
DEBIAN_PACKAGES = """
    fonts-dejavu-core libdbus-1-3 libegl1 libfontconfig1 libgl1 libglib2.0-0 libportaudio2 libwayland-cursor0
    libwayland-egl1 libx11-xcb1 libxcb-cursor0 libxcb-icccm4 libxcb-image0 libxcb-keysyms1 libxcb-randr0
    libxcb-render-util0 libxcb-shape0 libxcb-xinerama0 libxcb-xkb1 libxkbcommon-x11-0 python3-venv
"""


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
    install_system_libraries()
    print("Installing Callerscope in .venv. This takes a minute or two, once.", file=sys.stderr)
    run(sys.executable, "-m", "venv", ENVIRONMENT)
    run(PYTHON, "-m", "pip", "install", "--quiet", "--requirement", "requirements.txt", "--editable", ".")
    stamp.write_text(wanted)


def become(command: list) -> int:
    """Ctrl+C is the command's alone. Left to `subprocess`, it would be killed before it had saved its calls."""
    if os.name != "nt":
        os.execv(command[0], command)
    for number in (signal.SIGINT, signal.SIGBREAK):
        signal.signal(number, lambda *_: None)
    return subprocess.run(command).returncode


def main(words: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Callerscope needs Python 3.11 or later.")
    set_up()
    if words[:1] == ["test"]:
        os.chdir(ROOT)
        return become([PYTHON, "-m", "pytest", *words[1:]])
    return become([PYTHON.with_stem("callerscope"), *words])


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
