"""The tabs of the settings."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import Signal

from app.dialogs.words_dialog import WordsDialog
from app.settings import LEAST_QUIET_SECONDS, MOST_QUIET_SECONDS, Settings, ThemeName, WhisperUse
from engine.errors import InputError
from engine.library import default_library_path
from engine.schema.languages import language_codes, language_name
from engine.schema.location import PASSWORD_ADVICE, DatabaseUrl
from engine.schema.queries import MOST_RETENTION_DAYS, Retention
from engine.schema.voices import Sides
from engine.schema.wording import WORDS_OFFER
from engine.sources.soundcard.devices import Device, DeviceError, find_device, list_devices
from engine.sources.telephony.config import PhoneConfig
from engine.words.installed import installed_model
from widgets.controls import plain_label
from widgets.forms import CheckBox, DropDown, Field, Form, NumberField, PathField, TextField

_SIDES = {Sides.BOTH: "Both sides: the operator too", Sides.CALLER_ONLY: "The caller only"}
_TWO_CHANNELS = "1 and 2, with a side on each"
_INPUT_CALLER = {None: "Not known: the side that speaks second", 0: "Channel 1", 1: "Channel 2"}
_WHISPER_USES = {WhisperUse.WORDS: "Language and words", WhisperUse.LANGUAGE: "Language", WhisperUse.OFF: "Neither"}
_MOST_CHANNELS = 32


def _items(text: str) -> tuple[str, ...]:
    return tuple(text.replace(",", " ").split())


def _names(text: str) -> tuple[str, ...]:
    """They may hold spaces."""
    return tuple(filter(None, map(str.strip, text.split(","))))


def _shared_library(text: str) -> DatabaseUrl | None:
    url = DatabaseUrl(text) if text else None
    if url and url.has_password:
        raise InputError(f"The settings hold no password: {PASSWORD_ADVICE}")
    return url


def _caller_place(noun: str, chosen: int | None) -> DropDown:
    places = sorted({0, 1, chosen or 0})
    return DropDown(
        {None: "Not known: the first voice is the operator"} | {n: f"{noun} {n + 1}" for n in places}, chosen
    )


class SettingsForm(Form):
    """A tab whose fields each edit the setting that they are named after."""

    def __init__(self) -> None:
        super().__init__()
        self.fields: dict[str, Any] = {}

    def edit(self, name: str, label: str, field: Field, hint: str = "") -> Field:
        self.fields[name] = field
        return self.add(label, field, hint)

    def values(self) -> dict[str, Any]:
        """It raises `InputError` or `ValueError` for what cannot be used."""
        return {name: field.entered for name, field in self.fields.items()}


class SoundForm(SettingsForm):
    """The input to capture, what it carries, and the output."""

    devices_listed = Signal(str)
    """With what is wrong, if anything."""

    def __init__(self, settings: Settings, look_for_devices: Callable[[], None]) -> None:
        super().__init__()
        self._look_for_devices = look_for_devices
        self._inputs: list[Device] = []
        self.input = self.edit("input_device", "&Input", DropDown({}, settings.input_device))
        self.channel = self.edit("input_channel", "C&hannel", DropDown({}, settings.input_channel))
        hint = (
            "With both sides, the first voice in a call is taken to be the operator’s. "
            "To try it alone at a microphone, choose the caller only."
        )
        self.sides = self.edit("input_sides", "It &carries", DropDown(_SIDES, settings.input_sides), hint)
        caller = DropDown(_INPUT_CALLER, settings.input_caller_channel)
        self.input_caller = self.edit("input_caller_channel", "The calle&r is on", caller)
        quiet = NumberField((LEAST_QUIET_SECONDS, MOST_QUIET_SECONDS), settings.quiet_seconds, " s of silence")
        self.edit("quiet_seconds", "A call &ends after", quiet)
        line_name = TextField(settings.line_name, Settings.line_name, lambda text: text or Settings.line_name)
        self.edit("line_name", "&Name of this line", line_name)
        hint = "For replays, recordings and the demo."
        self.output = self.edit("output_device", "&Output", DropDown({}, settings.output_device), hint)
        self.edit("hear_live", "", CheckBox("Also play the &live call on the screen", settings.hear_live))
        self.add_button("Look for &devices again", lambda: self.list_devices(again=True))
        self.input.currentIndexChanged.connect(self._list_channels)
        self.channel.currentIndexChanged.connect(self._offer_sides)

    def _offer_sides(self) -> None:
        self.sides.setEnabled(self.channel.entered is not None)
        self.input_caller.setEnabled(self.channel.entered is None)

    def list_devices(self, again: bool = False) -> None:
        outputs: list[Device] = []
        try:
            if again:
                self._look_for_devices()
            self._inputs, outputs = list_devices("input"), list_devices("output")
            self.devices_listed.emit(
                "" if self._inputs else "No sound input was found. Recordings and the demo still work."
            )
        except DeviceError as error:
            self.devices_listed.emit(str(error))
        for choice, devices, none in (
            (self.input, self._inputs, "None"),
            (self.output, outputs, "The system’s default"),
        ):
            chosen = find_device(choice.entered, devices)  # after a replug it may go by another name
            names = {None: none} | {choice.entered if each is chosen else each.name: each.name for each in devices}
            names.setdefault(choice.entered, f"{choice.entered}: not connected")
            choice.offer(names)
        self._list_channels()

    def _list_channels(self) -> None:
        device = find_device(self.input.entered, self._inputs)
        count = min(device.channels, _MOST_CHANNELS) if device else max(2, (self.channel.entered or 0) + 1)
        channels: dict[int | None, str] = {index: str(index + 1) for index in range(count)}
        self.channel.offer(channels | ({None: _TWO_CHANNELS} if count > 1 else {}))
        self.channel.setEnabled(self.input.entered is not None)


class CallsForm(SettingsForm):
    """What is kept, where and for how long, and the model and the theme."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        keep = CheckBox("&Keep the audio of every live call", settings.keep_audio)
        self.edit("keep_audio", "Audio", keep, "Otherwise it is saved only when the operator presses Keep.")
        days = partial(NumberField, (1, MOST_RETENTION_DAYS), None, " days", "Never")
        self.audio_days = self.add("Delete kept &audio and words after", days())
        hint = "Counted from a live call’s start, or from a recording’s import. The limits are kept in the library."
        self.call_days = self.add("&Delete calls after", days(), hint)
        self.show_limits(Retention(), may_change=False)  # until the library has answered
        self.edit("caller_channel", "&Caller in stereo files", _caller_place("Channel", settings.caller_channel))
        self.edit(
            "library_path", "&Library", PathField(settings.library_path, str(default_library_path()), existing=False)
        )
        self.edit("model_path", "&Model", PathField(settings.model_path, "The one that ships with Callerscope"))
        self.edit("theme", "&Theme", DropDown({name: name.title() for name in ThemeName}, settings.theme))

    @property
    def limits(self) -> Retention:
        return Retention(self.call_days.value() or None, self.audio_days.value() or None)

    def show_limits(self, limits: Retention, may_change: bool) -> None:
        for field, days in ((self.call_days, limits.call_days), (self.audio_days, limits.audio_days)):
            field.setValue(days or 0)
            field.setEnabled(may_change)


class WordsForm(SettingsForm):
    """The speech model, what it is used for, and the centre's languages."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.whisper = self.add("Speech model", plain_label(installed_model() or WORDS_OFFER, wrap=True))
        self.add_button("&Install the speech model…", self._offer_whisper)
        own = TextField(", ".join(map(language_name, settings.own_languages)), "English, Welsh", language_codes)
        hint = "Names or ISO codes, with commas between. A caller who speaks any other is pointed out."
        self.edit("own_languages", "&Our languages", own, hint)
        expected = ", ".join(map(language_name, settings.expected_languages))
        field = TextField(expected, "For example Polish, Urdu", language_codes)
        self.edit(
            "expected_languages", "Also &expected", field, "These win a close contest. Any other can still be named."
        )
        hint = "A live call’s words are stored only when its audio is kept."
        self.edit("live_whisper", "In &live calls, find", DropDown(_WHISPER_USES, settings.live_whisper), hint)
        hint = "Words make an import much slower."
        self.edit("import_whisper", "In i&mports, find", DropDown(_WHISPER_USES, settings.import_whisper), hint)

    def _offer_whisper(self) -> None:
        dialog = self.findChild(WordsDialog) or WordsDialog(self)
        dialog.installed.connect(lambda: self.whisper.setText(installed_model() or ""))
        dialog.show()


class PhoneForm(SettingsForm):
    """Where to listen for the phone system, and how to take its streams. Its fields are those of `PhoneConfig`."""

    def __init__(self, phone: PhoneConfig) -> None:
        super().__init__()
        self._phone = phone
        self.edit("siprec", "&SIPREC address", TextField(phone.siprec, "Off. For example 10.0.0.5:5060"))
        self.edit("siprec_tls", "SIPREC over &TLS", TextField(phone.siprec_tls, "Off. For example 10.0.0.5:5061"))
        self.edit("certificate", "&Certificate", PathField(phone.certificate, "A PEM file, for TLS"))
        self.edit("key", "&Key", PathField(phone.key, "Unless it is in the certificate’s file"))
        self.edit("client_ca", "C&lients’ authority", PathField(phone.client_ca, "To require client certificates"))
        self.edit("rtp", "Plain &RTP address", TextField(phone.rtp, "Off. For example 10.0.0.5:4000"))
        usual = PhoneConfig.media_ports
        self.edit("media_ports", "&Media ports", TextField(phone.media_ports, usual, lambda text: text or usual))
        allow, operators = ", ".join(phone.allow), ", ".join(phone.operators)
        self.edit("allow", "&Allowed peers", TextField(allow, "This computer only. Add 10.0.0.0/24, …", _items))
        self.edit("operators", "&Our own numbers", TextField(operators, "41??, *@centre.example", _items))
        self.edit("caller_stream", "Caller in t&wo streams", _caller_place("Stream", phone.caller_stream))
        self.edit("sides", "A single stream carr&ies", DropDown({Sides.UNKNOWN: "Not known"} | _SIDES, phone.sides))

    def values(self) -> dict[str, Any]:
        values = super().values()
        values |= {name: str(values[name] or "") for name in ("certificate", "key", "client_ca")}
        return {"phone": replace(self._phone, **values)}


class CentreForm(SettingsForm):
    """The shared library, this desk, and the order of the wall."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        url = TextField(
            str(settings.library_url or ""), "None. For example postgresql://USER@HOST/DATABASE", _shared_library
        )
        hint = "It is used in place of the library’s file. The password belongs in PostgreSQL’s password file."
        self.edit("library_url", "&Shared library", url, hint)
        desk = TextField(settings.desk or "", "None: show every desk. For example 4101", lambda text: text or None)
        hint = "The extension whose calls the centre’s servers show here. This computer then captures nothing itself."
        self.edit("desk", "This &desk", desk, hint)
        hint = "These come first, in this order. The shared library’s follow, and then any other that has had a call."
        self.edit("desks", "Desks on the &wall", TextField(", ".join(settings.desks), "4101, 4102, …", _names), hint)
