"""What the Live page shows while it has nothing to listen to."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QHBoxLayout, QLabel, QVBoxLayout, QWidget

from widgets.controls import button
from widgets.theme import application_icon, plain_label


class Welcome(QWidget):
    """Offers the demo, an input or a recording."""

    demo_wanted = Signal()
    input_wanted = Signal()
    recording_wanted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.demo_button = button("Play the demo", self.demo_wanted.emit, "primary")
        choices = (
            ("See it work", "Short emergency calls in synthetic voices. It needs no microphone.", self.demo_button),
            (
                "Take live calls",
                "From a headset tap, a microphone or the phone system. Nothing is captured until you choose.",
                button("Choose an input…", self.input_wanted.emit),
            ),
            (
                "Hear a recording",
                "It is analysed as it plays. You can also drop a file on this window.",
                button("Open a recording…", self.recording_wanted.emit),
            ),
        )
        row = QHBoxLayout()
        row.setSpacing(14)
        row.addStretch()
        for title, text, action in choices:
            frame = QFrame()
            frame.setProperty("role", "card")
            frame.setFixedSize(276, 176)
            inside = QVBoxLayout(frame)
            inside.setContentsMargins(20, 18, 20, 20)
            inside.addWidget(plain_label(title, "heading"))
            inside.addWidget(plain_label(text, "muted", wrap=True))
            inside.addStretch()
            inside.addWidget(action)
            row.addWidget(frame)
        row.addStretch()

        logo = QLabel()
        logo.setPixmap(application_icon().pixmap(64))
        centre = Qt.AlignmentFlag.AlignHCenter
        layout = QVBoxLayout(self)
        layout.addStretch(3)
        layout.addWidget(logo, 0, centre)
        layout.addSpacing(8)
        layout.addWidget(plain_label("How does the caller sound?", "title"), 0, centre)
        purpose = (
            "Callerscope draws a call’s pitch, and says whether the voice is likely a woman’s, a man’s or a child’s."
        )
        layout.addWidget(plain_label(purpose, "muted"), 0, centre)
        layout.addSpacing(26)
        layout.addLayout(row)
        layout.addSpacing(26)
        caution = (
            "The reading is an aid. What callers say of themselves wins, and it must never decide priority or dispatch."
        )
        layout.addWidget(plain_label(caution, "muted"), 0, centre)
        layout.addStretch(4)
        self.setFocusProxy(self.demo_button)
