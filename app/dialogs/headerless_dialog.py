"""Asks what a file with no header does not say."""

from PySide6.QtWidgets import QDialog, QHBoxLayout, QVBoxLayout, QWidget

from engine.sources.files.recording import LEAST_RATE_HZ, MOST_RATE_HZ
from engine.units import RATE_HZ
from widgets.controls import button
from widgets.forms import DropDown, Form, NumberField
from widgets.theme import plain_label


class HeaderlessDialog(QDialog):
    """Its `rate` and `channels` hold the answer once it is accepted."""

    def __init__(self, parent: QWidget, channels: int | None) -> None:
        super().__init__(parent)
        self.setWindowTitle("Sample rate")
        form, row = Form(), QHBoxLayout()
        self.rate = form.add("&Rate", NumberField((LEAST_RATE_HZ, MOST_RATE_HZ), RATE_HZ, " Hz"))
        counts = {None: "One", 2: "Two, interleaved"} | ({channels: str(channels)} if channels else {})
        self.channels = form.add("&Channels", DropDown(counts, channels))
        play = button("Play", self.accept, "primary")
        play.setDefault(True)
        row.addStretch()
        row.addWidget(button("Cancel", self.reject))
        row.addWidget(play)
        layout = QVBoxLayout(self)
        layout.addWidget(
            plain_label("This kind of file does not store its sample rate, and a wrong one shifts the pitch.")
        )
        layout.addWidget(form)
        layout.addLayout(row)
