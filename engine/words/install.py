"""Fetches Whisper and puts it in place. This is the only code in Callerscope that uses the internet."""

import importlib
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from engine.errors import InputError
from engine.progress import Progress, unreported
from engine.words.installed import NAME_FILE, has_extra, model_folder

DOWNLOAD_MEGABYTES = {"small": 970, "base": 290, "tiny": 150}
"""By the model's size."""
DEFAULT_SIZE = "small"

_FILES = ("config.json", "generation_config.json", "tokenizer.json", "model.safetensors")


def install(source: str | Path = DEFAULT_SIZE, progress: Progress = unreported) -> str:
    """From a size, which is downloaded, or from a folder. A model in use stays until the new one is known to work.

    Returns its name.
    """
    missing = [name for name in _FILES if not Path(source, name).is_file()]
    if isinstance(source, Path) and missing and not _is_converted(source):
        raise InputError(f"{source} holds no Whisper model: it lacks {', '.join(missing)}")
    if not has_extra():
        progress("installing the runtime", 0, 0)
        _install_extra()
    target = model_folder()
    downloads, staged = target.with_name("whisper-download"), target.with_name("whisper-new")
    try:
        shutil.rmtree(staged, ignore_errors=True)
        staged.mkdir(parents=True)
        folder = source if isinstance(source, Path) else _download(source, downloads / source, progress)
        progress("preparing", 0, 0)
        name = _prepare(folder, staged, source.resolve().name if isinstance(source, Path) else f"whisper-{source}")
        shutil.rmtree(target, ignore_errors=True)
        staged.rename(target)
    except OSError as error:
        raise InputError(f"cannot install the speech model in {target}: {error.strerror or error}") from error
    finally:
        shutil.rmtree(staged, ignore_errors=True)
    shutil.rmtree(downloads, ignore_errors=True)
    return name


def _is_converted(folder: Path) -> bool:
    return (folder / "model.bin").is_file() and (folder / "tokenizer.json").is_file()


def _install_extra() -> None:
    """Into Callerscope's own environment, so that one button or one command is enough."""
    from importlib import metadata

    wanted = [line.partition(";")[0] for line in metadata.requires("callerscope") or () if "words" in line]
    pins = Path(__file__).parents[2] / "requirements.txt"
    pip = [sys.executable, "-I", "-m", "pip", "install", "--quiet", *(["--constraint", str(pins)] * pins.is_file())]
    if sys.prefix == sys.base_prefix or subprocess.run([*pip, *wanted], stdout=subprocess.DEVNULL).returncode:
        raise InputError(f"the runtime for Whisper could not be added: install {', '.join(map(str.strip, wanted))}")
    importlib.invalidate_caches()


def _download(size: str, folder: Path, progress: Progress) -> Path:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = os.environ["HF_HUB_DISABLE_XET"] = "1"  # plain HTTPS, and only that
    from huggingface_hub import hf_hub_download
    from tqdm import tqdm

    class Reporter(tqdm):
        monitor_interval = 0  # it needs no thread

        def __init__(self, *_: Any, initial: int = 0, total: int | None = None, **__: Any) -> None:
            super().__init__(initial=initial, total=total, disable=True)

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            if self.total and self.total > 1e7:
                progress("downloading (MB)", self.n / 1e6, round(self.total / 1e6))

    repository = f"openai/whisper-{size}"
    try:
        for name in _FILES:
            hf_hub_download(repository, name, local_dir=folder, token=False, tqdm_class=Reporter)
    except Exception as error:  # its HTTP client's errors share no base with its own
        cause = str(error).partition("\n")[0].rstrip(".")
        advice = "With no internet, install from a folder"
        raise InputError(f"cannot fetch {repository} from Hugging Face: {cause}. {advice}") from error
    return folder


def _prepare(source: Path, target: Path, name: str) -> str:
    from engine.words.conversion import convert
    from engine.words.whisper import Whisper

    try:
        if _is_converted(source):
            for file in (source / "model.bin", *source.glob("*.json"), *source.glob("*.txt")):
                shutil.copyfile(file, target / file.name)
        else:
            convert(source, target)
        Whisper(target)
    except OSError:
        raise
    except Exception as error:
        raise InputError(f"{source} holds no multilingual Whisper model that can be used: {error!r}") from error
    if not (target / NAME_FILE).exists():
        (target / NAME_FILE).write_text(name, "utf-8", "replace")
    return (target / NAME_FILE).read_text("utf-8", "replace")
