"""Asks what a file with no header does not say."""

from PySide6.QtWidgets import QDialog, QWidget

from engine.sources.files.recording import LEAST_RATE_HZ, MOST_RATE_HZ
from engine.units import RATE_HZ
from widgets.controls import button, plain_label
from widgets.forms import DropDown, Form, NumberField
from widgets.layouts import DIALOG_MARGINS, column, row


class HeaderlessDialog(QDialog):
    """Asks for a recording's `rate` and `channels`."""

    def __init__(self, parent: QWidget, channels: int | None) -> None:
        super().__init__(parent)
        self.setWindowTitle("Sample rate")
        form = Form()
        self.rate = form.add("&Rate", NumberField((LEAST_RATE_HZ, MOST_RATE_HZ), RATE_HZ, " Hz"))
        counts = {None: "One", 2: "Two, interleaved"} | ({channels: str(channels)} if channels else {})
        self.channels = form.add("&Channels", DropDown(counts, channels))
        play = button("Play", self.accept, "primary")
        play.setDefault(True)
        why = plain_label("This kind of file does not store its sample rate, and a wrong one shifts the pitch.")
        self.setLayout(column(why, form, row(None, button("Cancel", self.reject), play), margins=DIALOG_MARGINS))
