"""The tabs of the settings. Each `applied_to` returns settings with its own fields, or raises `InputError`."""

import re
from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit

from app.dialogs.words_dialog import WordsDialog
from app.settings import LEAST_QUIET_SECONDS, MOST_QUIET_SECONDS, Settings, ThemeName, WhisperUse
from engine.errors import InputError
from engine.library import default_library_path
from engine.model_file import open_model
from engine.schema.languages import language_codes, language_name
from engine.schema.location import PASSWORD_ADVICE, DatabaseUrl, Location
from engine.schema.queries import MOST_RETENTION_DAYS, Retention
from engine.schema.voices import Sides
from engine.schema.wording import WORDS_OFFER
from engine.sources.soundcard.devices import Device, DeviceError, find_device, list_devices
from engine.sources.telephony.config import PhoneConfig
from engine.words.installed import installed_model
from widgets.controls import plain_label
from widgets.forms import CheckBox, DropDown, Form, NumberField, PathField

_SIDES = {Sides.BOTH: "Both sides: the operator too", Sides.CALLER_ONLY: "The caller only"}
_TWO_CHANNELS = "1 and 2, with a side on each"
_INPUT_CALLER = {None: "Not known: the side that speaks second", 0: "Channel 1", 1: "Channel 2"}
_WHISPER_USES = {WhisperUse.WORDS: "Language and words", WhisperUse.LANGUAGE: "Language", WhisperUse.OFF: "Neither"}
_MOST_CHANNELS = 32


def _line(text: str, hint: str = "") -> QLineEdit:
    return QLineEdit(text, placeholderText=hint)


def _items(field: QLineEdit) -> tuple[str, ...]:
    return tuple(field.text().replace(",", " ").split())


def _caller_place(noun: str, chosen: int | None) -> DropDown:
    places = sorted({0, 1, chosen or 0})
    return DropDown(
        {None: "Not known: the first voice is the operator"} | {n: f"{noun} {n + 1}" for n in places}, chosen
    )


class SoundForm(Form):
    """The input to capture, what it carries, and the output."""

    devices_listed = Signal(str)
    """With what is wrong, if anything."""

    def __init__(self, settings: Settings, look_for_devices: Callable[[], None]) -> None:
        super().__init__()
        self._look_for_devices = look_for_devices
        self._inputs: list[Device] = []
        self.input = self.add("&Input", DropDown({}, settings.input_device))
        self.channel = self.add("C&hannel", DropDown({}, settings.input_channel))
        self.sides = self.add(
            "It &carries",
            DropDown(_SIDES, settings.input_sides),
            "With both sides, the first voice in a call is taken to be the operator’s. "
            "To try it alone at a microphone, choose the caller only.",
        )
        self.input_caller = self.add("The calle&r is on", DropDown(_INPUT_CALLER, settings.input_caller_channel))
        self.quiet = self.add(
            "A call &ends after",
            NumberField((LEAST_QUIET_SECONDS, MOST_QUIET_SECONDS), settings.quiet_seconds, " s of silence"),
        )
        self.line_name = self.add("&Name of this line", _line(settings.line_name, Settings.line_name))
        self.output = self.add("&Output", DropDown({}, settings.output_device), "For replays, recordings and the demo.")
        self.hear_live = self.add("", CheckBox("Also play the &live call on the screen", settings.hear_live))
        self.add_button("Look for &devices again", lambda: self.list_devices(again=True))
        self.input.currentIndexChanged.connect(self._list_channels)
        self.channel.currentIndexChanged.connect(self._offer_sides)

    def applied_to(self, settings: Settings) -> Settings:
        return replace(
            settings,
            input_device=self.input.value,
            input_channel=self.channel.value,
            input_sides=self.sides.value,
            input_caller_channel=self.input_caller.value,
            line_name=self.line_name.text().strip() or Settings.line_name,
            quiet_seconds=self.quiet.value(),
            output_device=self.output.value,
            hear_live=self.hear_live.isChecked(),
        )

    def _offer_sides(self) -> None:
        self.sides.setEnabled(self.channel.value is not None)
        self.input_caller.setEnabled(self.channel.value is None)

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
            chosen = find_device(choice.value, devices)  # after a replug it may go by another name
            names = {None: none} | {choice.value if each is chosen else each.name: each.name for each in devices}
            names.setdefault(choice.value, f"{choice.value}: not connected")
            choice.offer(names)
        self._list_channels()

    def _list_channels(self) -> None:
        device = find_device(self.input.value, self._inputs)
        count = min(device.channels, _MOST_CHANNELS) if device else max(2, (self.channel.value or 0) + 1)
        channels: dict[int | None, str] = {index: str(index + 1) for index in range(count)}
        self.channel.offer(channels | ({None: _TWO_CHANNELS} if count > 1 else {}))
        self.channel.setEnabled(self.input.value is not None)


class CallsForm(Form):
    """What is kept, where and for how long, and the model and the theme."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.keep_audio = self.add(
            "Audio",
            CheckBox("&Keep the audio of every live call", settings.keep_audio),
            "Otherwise it is saved only when the operator presses Keep.",
        )
        days = (1, MOST_RETENTION_DAYS)
        self.audio_days = self.add("Delete kept &audio and words after", NumberField(days, None, " days", "Never"))
        self.call_days = self.add(
            "&Delete calls after",
            NumberField(days, None, " days", "Never"),
            "Counted from a live call’s start, or from a recording’s import. The limits are kept in the library.",
        )
        for field in (self.audio_days, self.call_days):
            field.setEnabled(False)  # until the library has answered
        self.caller_channel = self.add("&Caller in stereo files", _caller_place("Channel", settings.caller_channel))
        self.library = self.add(
            "&Library", PathField(settings.library_path, str(default_library_path()), existing=False)
        )
        self.model = self.add("&Model", PathField(settings.model_path, "The one that ships with Callerscope"))
        self.theme = self.add("&Theme", DropDown({name: name.title() for name in ThemeName}, settings.theme))

    @property
    def limits(self) -> Retention:
        return Retention(self.call_days.value() or None, self.audio_days.value() or None)

    def show_limits(self, limits: Retention, may_change: bool) -> None:
        for field, days in ((self.call_days, limits.call_days), (self.audio_days, limits.audio_days)):
            field.setValue(days or 0)
            field.setEnabled(may_change)

    def applied_to(self, settings: Settings) -> Settings:
        if re.search(r"postgres(ql)?:", str(self.library.path)):
            raise InputError("The library’s file is not a URL: give a shared library under Centre")
        if self.model.path:
            open_model(self.model.path)  # a bad one would keep the window from opening at the next start
        return replace(
            settings,
            keep_audio=self.keep_audio.isChecked(),
            caller_channel=self.caller_channel.value,
            library_path=self.library.path,
            model_path=self.model.path,
            theme=self.theme.value,
        )


class WordsForm(Form):
    """The speech model, what it is used for, and the centre's languages."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.whisper = self.add("Speech model", plain_label(installed_model() or WORDS_OFFER, wrap=True))
        self.add_button("&Install the speech model…", self._offer_whisper)
        self.own_languages = self.add(
            "&Our languages",
            _line(", ".join(map(language_name, settings.own_languages)), "English, Welsh"),
            "Names or ISO codes, with commas between. A caller who speaks any other is pointed out.",
        )
        self.expected_languages = self.add(
            "Also &expected",
            _line(", ".join(map(language_name, settings.expected_languages)), "For example Polish, Urdu"),
            "These win a close contest. Any other can still be named.",
        )
        self.live_whisper = self.add(
            "In &live calls, find",
            DropDown(_WHISPER_USES, settings.live_whisper),
            "A live call’s words are stored only when its audio is kept.",
        )
        self.import_whisper = self.add(
            "In i&mports, find", DropDown(_WHISPER_USES, settings.import_whisper), "Words make an import much slower."
        )

    def applied_to(self, settings: Settings) -> Settings:
        try:
            own, expected = (language_codes(line.text()) for line in (self.own_languages, self.expected_languages))
        except ValueError as error:
            raise InputError(str(error)) from error
        return replace(
            settings,
            own_languages=own,
            expected_languages=expected,
            live_whisper=self.live_whisper.value,
            import_whisper=self.import_whisper.value,
        )

    def _offer_whisper(self) -> None:
        dialog = self.findChild(WordsDialog) or WordsDialog(self)
        dialog.installed.connect(lambda: self.whisper.setText(installed_model() or ""))
        dialog.show()


class PhoneForm(Form):
    """Where to listen for the phone system, and how to take its streams."""

    def __init__(self, phone: PhoneConfig) -> None:
        super().__init__()
        self.siprec = self.add("&SIPREC address", _line(phone.siprec, "Off. For example 10.0.0.5:5060"))
        self.siprec_tls = self.add("SIPREC over &TLS", _line(phone.siprec_tls, "Off. For example 10.0.0.5:5061"))
        self.certificate = self.add("&Certificate", PathField(phone.certificate, "A PEM file, for TLS"))
        self.key = self.add("&Key", PathField(phone.key, "Unless it is in the certificate’s file"))
        self.client_ca = self.add("C&lients’ authority", PathField(phone.client_ca, "To require client certificates"))
        self.rtp = self.add("Plain &RTP address", _line(phone.rtp, "Off. For example 10.0.0.5:4000"))
        self.media_ports = self.add("&Media ports", _line(phone.media_ports, PhoneConfig.media_ports))
        self.allow = self.add("&Allowed peers", _line(", ".join(phone.allow), "This computer only. Add 10.0.0.0/24, …"))
        self.operators = self.add("&Our own numbers", _line(", ".join(phone.operators), "41??, *@centre.example"))
        self.caller_stream = self.add("Caller in t&wo streams", _caller_place("Stream", phone.caller_stream))
        self.phone_sides = self.add(
            "A single stream carr&ies", DropDown({Sides.UNKNOWN: "Not known"} | _SIDES, phone.sides)
        )

    def applied_to(self, settings: Settings) -> Settings:
        phone = replace(
            settings.phone,
            siprec=self.siprec.text().strip(),
            siprec_tls=self.siprec_tls.text().strip(),
            certificate=str(self.certificate.path or ""),
            key=str(self.key.path or ""),
            client_ca=str(self.client_ca.path or ""),
            rtp=self.rtp.text().strip(),
            media_ports=self.media_ports.text().strip() or PhoneConfig.media_ports,
            allow=_items(self.allow),
            operators=_items(self.operators),
            caller_stream=self.caller_stream.value,
            sides=self.phone_sides.value,
        )
        return replace(settings, phone=phone)


class CentreForm(Form):
    """The shared library, this desk, and the order of the wall."""

    def __init__(self, settings: Settings, library_in_use: Location | None) -> None:
        super().__init__()
        self._in_use = library_in_use
        self.library_url = self.add(
            "&Shared library",
            _line(str(settings.library_url or ""), "None. For example postgresql://USER@HOST/DATABASE"),
            "It is used in place of the library’s file. The password belongs in PostgreSQL’s password file.",
        )
        self.desk = self.add(
            "This &desk",
            _line(settings.desk or "", "None: show every desk. For example 4101"),
            "The extension whose calls the centre’s servers show here. This computer then captures nothing itself.",
        )
        self.desks = self.add(
            "Desks on the &wall",
            _line(", ".join(settings.desks), "4101, 4102, …"),
            "These come first, in this order. The shared library’s follow, and then any other that has had a call.",
        )

    def applied_to(self, settings: Settings) -> Settings:
        text, desk = self.library_url.text().strip(), self.desk.text().strip() or None
        url = DatabaseUrl(text) if text else None
        if url and url.has_password:
            raise InputError(f"The settings hold no password: {PASSWORD_ADVICE}")
        if desk and not (url or isinstance(self._in_use, DatabaseUrl)):
            raise InputError("A desk follows its calls through a shared library: give its URL too")
        desks = tuple(filter(None, map(str.strip, self.desks.text().split(","))))
        return replace(settings, library_url=url, desk=desk, desks=desks)
