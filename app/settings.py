"""What the user chose, as versioned JSON in their own configuration folder. Quick to import, and free of Qt."""

import json
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import platformdirs
from msgspec import Meta

from engine.errors import InputError
from engine.schema import codec
from engine.schema.languages import LANGUAGES
from engine.schema.location import DatabaseUrl, Location
from engine.schema.queries import InheritedRetention
from engine.schema.voices import Sides
from engine.schema.words import WordsOptions
from engine.sources.telephony.config import PhoneConfig
from engine.words.installed import installed_model

FORMAT_VERSION = 2
LEAST_QUIET_SECONDS, MOST_QUIET_SECONDS = 5, 600

Channel = Annotated[int, Meta(ge=0, le=255)]


class ThemeName(StrEnum):
    """The window's colours."""

    DARK = "dark"
    LIGHT = "light"


class WhisperUse(StrEnum):
    """What the speech model does, once it is installed."""

    WORDS = "words"
    """And the language."""
    LANGUAGE = "language"
    OFF = "off"


def settings_path() -> Path:
    return platformdirs.user_config_path("callerscope", appauthor=False) / "settings.json"


@dataclass(frozen=True)
class Settings:
    """One user's choices. Channels count from 0. Devices go by name, because their numbers shift after a replug."""

    input_device: str | None = None
    """Nothing is captured while this is None."""
    input_channel: Channel | None = 0
    """None is the first two channels, with a side of the call on each."""
    input_sides: Sides = Sides.BOTH
    """Unless told otherwise, the first voice may be the operator's."""
    input_caller_channel: Annotated[int, Meta(ge=0, le=1)] | None = None
    """Which of those two channels is the caller's."""
    line_name: str = "Desk"
    quiet_seconds: Annotated[int, Meta(ge=LEAST_QUIET_SECONDS, le=MOST_QUIET_SECONDS)] = 20
    output_device: str | None = None
    """None is the system's default."""
    hear_live: bool = False
    caller_channel: Channel | None = None
    """In recordings."""
    theme: ThemeName = ThemeName.DARK
    model_path: Path | None = None
    library_path: Path | None = None
    library_url: DatabaseUrl | None = None
    """A shared library, in place of the file."""
    desk: str | None = None
    """With a shared library: the extension whose calls the window shows."""
    desks: tuple[str, ...] = ()
    """The first places on the wall, in order."""
    keep_audio: bool = False
    own_languages: tuple[str, ...] = ("en",)
    """Those that need no interpreter, as ISO 639 codes."""
    expected_languages: tuple[str, ...] = ()
    """The others that callers often speak."""
    live_whisper: WhisperUse = WhisperUse.WORDS
    import_whisper: WhisperUse = WhisperUse.LANGUAGE
    inherited_retention: InheritedRetention | None = None
    phone: PhoneConfig = field(default_factory=PhoneConfig)

    def __post_init__(self) -> None:
        if not 0 <= (self.phone.caller_stream or 0) <= 255:
            raise ValueError("caller_stream must be from 0 to 255")
        if unknown := {*self.own_languages, *self.expected_languages} - LANGUAGES.keys():
            raise ValueError(f"{min(unknown)} is not the code of a language that Whisper knows")

    @property
    def library(self) -> Location | None:
        return self.library_url or self.library_path

    def words_options(self, use: WhisperUse) -> WordsOptions | None:
        """None if it is off, or no speech model is installed."""
        if use is WhisperUse.OFF or not installed_model():
            return None
        return WordsOptions(use is WhisperUse.WORDS, self.own_languages, self.expected_languages)

    @classmethod
    def load(cls) -> "Settings":
        path = settings_path()
        try:
            stored = json.loads(path.read_bytes())  # it knows Notepad's encodings, and names the line of a mistake
            if not isinstance(stored, dict):
                raise ValueError("it is not a JSON object")
            version = codec.from_plain(stored.pop("format_version", 1), int)
            if version > FORMAT_VERSION:
                raise InputError(f"{path} was written by a newer Callerscope: upgrade to use it")
            if version == 1:
                _upgrade_version_1(stored)
            settings = codec.from_plain(stored, cls)
            _refuse_unknown(stored, codec.to_plain(settings))
        except FileNotFoundError:
            return cls()
        except OSError as error:
            raise InputError(f"cannot read the settings {path}: {error.strerror}") from error
        except (ValueError, codec.DecodeError) as error:
            raise InputError(f"cannot use the settings {path}: {error}. Correct the file, or delete it") from error
        return settings

    def save(self) -> None:
        path = settings_path()
        text = json.dumps({"format_version": FORMAT_VERSION, **codec.to_plain(self)}, indent=2)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            unfinished = path.with_suffix(".new")
            unfinished.write_text(text + "\n", encoding="utf-8")
            unfinished.replace(path)
        except OSError as error:
            raise InputError(f"cannot save the settings {path}: {error.strerror}") from error


def _upgrade_version_1(stored: dict[str, Any]) -> None:
    """In memory: the file changes only when the settings are next saved."""
    limits = {"call_days": stored.pop("retain_calls_days", None), "audio_days": stored.pop("retain_audio_days", None)}
    if any(days is not None for days in limits.values()):
        stored["inherited_retention"] = {"library_path": stored.get("library_path"), "limits": limits}


def _refuse_unknown(stored: dict[str, Any], known: dict[str, Any]) -> None:
    """A misspelt setting must not pass unnoticed."""
    for name, value in stored.items():
        if name not in known:
            raise ValueError(f"there is no setting called {name}")
        if isinstance(value, dict) and isinstance(known[name], dict):
            _refuse_unknown(value, known[name])
