"""What the user chose, as versioned JSON in their own configuration folder. Quick to import, and free of Qt."""

import json
from dataclasses import asdict, dataclass, field, is_dataclass
from enum import Enum, StrEnum
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

import platformdirs

from engine.errors import InputError
from engine.schema.voices import Sides
from engine.sources.telephony.config import PhoneConfig

FORMAT_VERSION = 1
RANGES = {
    "input_channel": (0, 255),
    "caller_channel": (0, 255),
    "caller_stream": (0, 255),
    "quiet_seconds": (5, 600),
    "retain_calls_days": (1, 36500),
    "retain_audio_days": (1, 36500),
}


class ThemeName(StrEnum):
    DARK = "dark"
    LIGHT = "light"


def settings_path() -> Path:
    return platformdirs.user_config_path("callerscope", appauthor=False) / "settings.json"


@dataclass(frozen=True)
class Settings:
    """Channels count from 0. Devices go by name, because their numbers shift after a replug."""

    input_device: str | None = None
    """Nothing is captured while this is None."""
    input_channel: int | None = 0
    """None is the first two channels, with a side of the call on each."""
    input_sides: Sides = Sides.BOTH
    """Unless told otherwise, the first voice may be the operator's."""
    line_name: str = "Desk"
    quiet_seconds: int = 20
    output_device: str | None = None
    """None is the system's default."""
    hear_live: bool = False
    caller_channel: int | None = None
    """In recordings."""
    theme: ThemeName = ThemeName.DARK
    model_path: Path | None = None
    library_path: Path | None = None
    keep_audio: bool = False
    retain_calls_days: int | None = None
    """None keeps them for good, as it does the audio."""
    retain_audio_days: int | None = None
    phone: PhoneConfig = field(default_factory=PhoneConfig)

    @classmethod
    def load(cls) -> "Settings":
        path = settings_path()
        try:
            stored = json.loads(path.read_bytes())
            if not isinstance(stored, dict):
                raise ValueError("it is not a JSON object")
            if _checked("format_version", stored.pop("format_version", FORMAT_VERSION), int) > FORMAT_VERSION:
                raise InputError(f"{path} was written by a newer Callerscope: upgrade to use it")
            return _checked("settings", stored, cls)
        except FileNotFoundError:
            return cls()
        except OSError as error:
            raise InputError(f"cannot read the settings {path}: {error.strerror}") from error
        except ValueError as error:
            raise InputError(f"cannot use the settings {path}: {error}. Correct the file, or delete it") from error

    def save(self) -> None:
        path = settings_path()
        text = json.dumps({"format_version": FORMAT_VERSION, **asdict(self)}, indent=2, default=str)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            unfinished = path.with_suffix(".new")
            unfinished.write_text(text + "\n", encoding="utf-8")
            unfinished.replace(path)
        except OSError as error:
            raise InputError(f"cannot save the settings {path}: {error.strerror}") from error


def _checked(name: str, value: Any, kind: Any) -> Any:
    """A JSON value as the type that its field declares. A misspelt retention limit must not pass unnoticed."""
    if isinstance(kind, UnionType):
        return None if value is None else _checked(name, value, next(k for k in get_args(kind) if k is not NoneType))
    if is_dataclass(kind) and isinstance(kind, type) and isinstance(value, dict):
        kinds = get_type_hints(kind)
        if unknown := value.keys() - kinds.keys():
            raise ValueError(f"there is no setting called {min(unknown)}")
        return kind(**{key: _checked(key, each, kinds[key]) for key, each in value.items()})
    if get_origin(kind) is tuple and isinstance(value, list):
        return tuple(_checked(name, each, get_args(kind)[0]) for each in value)
    if kind is Path and isinstance(value, str) and value:
        return Path(value)
    if isinstance(kind, type) and issubclass(kind, Enum) and value in list(kind):
        return kind(value)
    if type(value) is not kind:
        raise ValueError(f"{name} cannot be {json.dumps(value)}")
    if name in RANGES and not RANGES[name][0] <= value <= RANGES[name][1]:
        raise ValueError("{} must be from {} to {}".format(name, *RANGES[name]))
    return value
