"""The settings, as a form."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QDialog, QHBoxLayout, QLineEdit, QSizePolicy, QTabWidget, QVBoxLayout, QWidget

from app.background import LibraryThread
from app.dialogs.words_dialog import WordsDialog
from app.settings import LEAST_QUIET_SECONDS, MOST_QUIET_SECONDS, Settings, ThemeName, WhisperUse
from engine.errors import InputError
from engine.library import Library, default_library_path
from engine.model_file import open_model
from engine.schema.languages import language_codes, language_name
from engine.schema.location import PASSWORD_ADVICE, DatabaseUrl, Location
from engine.schema.queries import MOST_RETENTION_DAYS, Retention
from engine.schema.voices import Sides
from engine.schema.wording import WORDS_OFFER, expiry_words
from engine.sources.soundcard.devices import Device, DeviceError, find_device, list_devices
from engine.sources.telephony.config import PhoneConfig
from engine.words.installed import installed_model
from widgets.controls import button, plain_label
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


class SettingsDialog(QDialog):
    """Emits new settings on Save. The retention limits go straight to the library in use."""

    chosen = Signal(Settings)

    def __init__(
        self,
        parent: QWidget,
        settings: Settings,
        look_for_devices: Callable[[], None],
        library: Location | None = None,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Settings")
        self.setMinimumWidth(640)
        self._settings, self._look_for_devices = settings, look_for_devices
        self._in_use = library or settings.library
        self._inputs: list[Device] = []
        self.problem = plain_label(role="problem", wrap=True)
        self.tabs = QTabWidget()
        self.tabs.addTab(self._sound_form(), "Sound")
        self.tabs.addTab(self._calls_form(), "Calls and library")
        self.tabs.addTab(self._words_form(), "Language and words")
        self.tabs.addTab(self._phone_form(settings.phone), "Phone system")
        self.tabs.addTab(self._centre_form(), "Centre")
        self.save = button("Save", self._save, "primary")
        self.save.setDefault(True)
        row = QHBoxLayout()
        row.addWidget(self.problem, 1)
        row.addWidget(button("Cancel", self.reject))
        row.addWidget(self.save)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(18, 10, 18, 16)
        layout.addWidget(self.tabs)
        layout.addLayout(row)
        self._list_devices()
        self.input.setFocus()
        self._limits: Retention | None = None
        self._warned_of: Retention | None = None
        self._library = LibraryThread(self, self._in_use)
        self._library.ask(
            lambda library: (library.retention(settings.inherited_retention), library.rights.set_retention),
            lambda answer: self._show_limits(*answer),
            self._complain,
        )

    def _sound_form(self) -> Form:
        settings, form = self._settings, Form()
        self.input = form.add("&Input", DropDown({}, settings.input_device))
        self.channel = form.add("C&hannel", DropDown({}, settings.input_channel))
        self.sides = form.add(
            "It &carries",
            DropDown(_SIDES, settings.input_sides),
            "With both sides, the first voice in a call is taken to be the operator’s. "
            "To try it alone at a microphone, choose the caller only.",
        )
        self.input_caller = form.add("The calle&r is on", DropDown(_INPUT_CALLER, settings.input_caller_channel))
        self.quiet = form.add(
            "A call &ends after",
            NumberField((LEAST_QUIET_SECONDS, MOST_QUIET_SECONDS), settings.quiet_seconds, " s of silence"),
        )
        self.line_name = form.add("&Name of this line", _line(settings.line_name, Settings.line_name))
        self.output = form.add("&Output", DropDown({}, settings.output_device), "For replays, recordings and the demo.")
        self.hear_live = form.add("", CheckBox("Also play the &live call on the screen", settings.hear_live))
        again = form.add("", button("Look for &devices again", lambda: self._list_devices(again=True)))
        again.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.input.currentIndexChanged.connect(self._list_channels)
        self.channel.currentIndexChanged.connect(self._offer_sides)
        return form

    def _offer_sides(self) -> None:
        self.sides.setEnabled(self.channel.value is not None)
        self.input_caller.setEnabled(self.channel.value is None)

    def _calls_form(self) -> Form:
        settings, form = self._settings, Form()
        self.keep_audio = form.add(
            "Audio",
            CheckBox("&Keep the audio of every live call", settings.keep_audio),
            "Otherwise it is saved only when the operator presses Keep.",
        )
        days = (1, MOST_RETENTION_DAYS)
        self.audio_days = form.add("Delete kept &audio and words after", NumberField(days, None, " days", "Never"))
        self.call_days = form.add(
            "&Delete calls after",
            NumberField(days, None, " days", "Never"),
            "Counted from a live call’s start, or from a recording’s import. The limits are kept in the library.",
        )
        for field in (self.audio_days, self.call_days):
            field.setEnabled(False)  # until the library has answered
        self.caller_channel = form.add("&Caller in stereo files", _caller_place("Channel", settings.caller_channel))
        self.library = form.add(
            "&Library", PathField(settings.library_path, str(default_library_path()), existing=False)
        )
        self.model = form.add("&Model", PathField(settings.model_path, "The one that ships with Callerscope"))
        self.theme = form.add("&Theme", DropDown({name: name.title() for name in ThemeName}, settings.theme))
        return form

    def _words_form(self) -> Form:
        settings, form = self._settings, Form()
        self.whisper = form.add("Speech model", plain_label(installed_model() or WORDS_OFFER, wrap=True))
        get = form.add("", button("&Install the speech model…", self._offer_whisper))
        get.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.own_languages = form.add(
            "&Our languages",
            _line(", ".join(map(language_name, settings.own_languages)), "English, Welsh"),
            "Names or ISO codes, with commas between. A caller who speaks any other is pointed out.",
        )
        self.expected_languages = form.add(
            "Also &expected",
            _line(", ".join(map(language_name, settings.expected_languages)), "For example Polish, Urdu"),
            "These win a close contest. Any other can still be named.",
        )
        self.live_whisper = form.add(
            "In &live calls, find",
            DropDown(_WHISPER_USES, settings.live_whisper),
            "A live call’s words are stored only when its audio is kept.",
        )
        self.import_whisper = form.add(
            "In i&mports, find", DropDown(_WHISPER_USES, settings.import_whisper), "Words make an import much slower."
        )
        return form

    def _offer_whisper(self) -> None:
        dialog = self.findChild(WordsDialog) or WordsDialog(self)
        dialog.installed.connect(lambda: self.whisper.setText(installed_model() or ""))
        dialog.show()

    def _phone_form(self, phone: PhoneConfig) -> Form:
        form = Form()
        self.siprec = form.add("&SIPREC address", _line(phone.siprec, "Off. For example 10.0.0.5:5060"))
        self.siprec_tls = form.add("SIPREC over &TLS", _line(phone.siprec_tls, "Off. For example 10.0.0.5:5061"))
        self.certificate = form.add("&Certificate", PathField(phone.certificate, "A PEM file, for TLS"))
        self.key = form.add("&Key", PathField(phone.key, "Unless it is in the certificate’s file"))
        self.client_ca = form.add("C&lients’ authority", PathField(phone.client_ca, "To require client certificates"))
        self.rtp = form.add("Plain &RTP address", _line(phone.rtp, "Off. For example 10.0.0.5:4000"))
        self.media_ports = form.add("&Media ports", _line(phone.media_ports, PhoneConfig.media_ports))
        self.allow = form.add("&Allowed peers", _line(", ".join(phone.allow), "This computer only. Add 10.0.0.0/24, …"))
        self.operators = form.add("&Our own numbers", _line(", ".join(phone.operators), "41??, *@centre.example"))
        self.caller_stream = form.add("Caller in t&wo streams", _caller_place("Stream", phone.caller_stream))
        self.phone_sides = form.add(
            "A single stream carr&ies", DropDown({Sides.UNKNOWN: "Not known"} | _SIDES, phone.sides)
        )
        return form

    def _centre_form(self) -> Form:
        settings, form = self._settings, Form()
        self.library_url = form.add(
            "&Shared library",
            _line(str(settings.library_url or ""), "None. For example postgresql://USER@HOST/DATABASE"),
            "It is used in place of the library’s file. The password belongs in PostgreSQL’s password file.",
        )
        self.desk = form.add(
            "This &desk",
            _line(settings.desk or "", "None: show every desk. For example 4101"),
            "The extension whose calls the centre’s servers show here. This computer then captures nothing itself.",
        )
        self.desks = form.add(
            "Desks on the &wall",
            _line(", ".join(settings.desks), "4101, 4102, …"),
            "These come first, in this order. The shared library’s follow, and then any other that has had a call.",
        )
        return form

    def _chosen_url(self) -> DatabaseUrl | None:
        if re.search(r"postgres(ql)?:", str(self.library.path)):
            raise InputError("The library’s file is not a URL: give a shared library under Centre")
        text = self.library_url.text().strip()
        url = DatabaseUrl(text) if text else None
        if url and url.has_password:
            raise InputError(f"The settings hold no password: {PASSWORD_ADVICE}")
        if self.desk.text().strip() and not (url or isinstance(self._in_use, DatabaseUrl)):
            raise InputError("A desk follows its calls through a shared library: give its URL too")
        return url

    def _list_devices(self, again: bool = False) -> None:
        outputs: list[Device] = []
        try:
            if again:
                self._look_for_devices()
            self._inputs, outputs = list_devices("input"), list_devices("output")
            self.problem.setText(
                "" if self._inputs else "No sound input was found. Recordings and the demo still work."
            )
        except DeviceError as error:
            self.problem.setText(str(error))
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

    def _save(self) -> None:
        try:
            own, expected = (language_codes(line.text()) for line in (self.own_languages, self.expected_languages))
            url = self._chosen_url()
        except (ValueError, InputError) as error:
            self.problem.setText(f"{error}.")
            return
        phone = replace(
            self._settings.phone,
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
        settings = replace(
            self._settings,
            input_device=self.input.value,
            input_channel=self.channel.value,
            input_sides=self.sides.value,
            input_caller_channel=self.input_caller.value,
            line_name=self.line_name.text().strip() or Settings.line_name,
            quiet_seconds=self.quiet.value(),
            output_device=self.output.value,
            hear_live=self.hear_live.isChecked(),
            caller_channel=self.caller_channel.value,
            theme=self.theme.value,
            model_path=self.model.path,
            library_path=self.library.path,
            library_url=url,
            desk=self.desk.text().strip() or None,
            desks=tuple(filter(None, map(str.strip, self.desks.text().split(",")))),
            keep_audio=self.keep_audio.isChecked(),
            own_languages=own,
            expected_languages=expected,
            live_whisper=self.live_whisper.value,
            import_whisper=self.import_whisper.value,
            phone=phone,
        )
        limits = Retention(self.call_days.value() or None, self.audio_days.value() or None)
        if not self._usable(settings.model_path):
            return
        if self._limits in (None, limits):
            self._finish(settings)
        elif settings.library != self._settings.library:
            self.problem.setText(
                "The limits are those of the library in use. Change them and the library one at a time."
            )
        else:
            self._set_limits(limits, settings)

    def _finish(self, settings: Settings) -> None:
        self.chosen.emit(settings)
        self.accept()

    # Retention, which is kept in the library

    def _show_limits(self, limits: Retention, may_change: bool) -> None:
        self._limits = limits
        for field, days in ((self.call_days, limits.call_days), (self.audio_days, limits.audio_days)):
            field.setValue(days or 0)
            field.setEnabled(may_change)

    def _set_limits(self, limits: Retention, settings: Settings) -> None:
        """It says first what would go: one turn of the mouse wheel would otherwise empty the library."""
        agreed = self._warned_of == limits

        def set_unless_unforeseen(library: Library) -> str:
            losses = expiry_words(library.expiry(limits))
            if losses and not agreed:
                return losses
            library.set_retention(limits)
            return ""

        def done(losses: str) -> None:
            self.save.setEnabled(True)
            if losses:
                self._warned_of = limits
                self.problem.setText(f"This deletes {losses}, for good. Save again to go ahead.")
                self.save.setFocus()
            else:
                self._library.ask(Library.upkeep, lambda _: None, lambda _: None)  # it is tried again every hour
                self._finish(settings)

        self.save.setEnabled(False)
        self._library.ask(set_unless_unforeseen, done, self._complain)

    def _complain(self, error: Exception) -> None:
        self.save.setEnabled(True)
        self.problem.setText(str(error))

    def done(self, result: int) -> None:
        self._library.detach()
        for dialog in self.findChildren(WordsDialog):
            dialog.reject()
        super().done(result)

    def _usable(self, model_path: Path | None) -> bool:
        """A bad model would keep the window from opening at the next start."""
        try:
            if model_path:
                open_model(model_path)
        except InputError as error:
            self.problem.setText(str(error))
            return False
        return True
