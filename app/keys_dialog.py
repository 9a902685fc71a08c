"""The list of keys."""

from PySide6.QtWidgets import QDialog, QFormLayout, QWidget

from app.live.key_bar import COMMANDS, CORRECTIONS
from widgets.controls import button
from widgets.theme import plain_label

_SECTIONS = {
    "During a call": {
        **{key: explanation for key, (_, explanation) in COMMANDS.items()},
        "  ".join(CORRECTIONS): "Correct to woman, man, child or uncertain. Press again to take it back",
        "Esc": "Stop a replay, the demo or a recording",
    },
    "Lines": {"Arrows, Enter": "Choose a call and open it", "Esc": "Back from that call to the wall"},
    "Anywhere": {
        "Ctrl+1  2  3": "Live, Lines, Review",
        "Ctrl+O": "Open a recording",
        "Ctrl+D": "Demo",
        "Ctrl+,": "Settings",
        "Ctrl+T": "Dark or light",
        "Ctrl+Q": "Quit",
    },
}


class KeysDialog(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Keys")
        form = QFormLayout(self)
        form.setContentsMargins(22, 10, 22, 18)
        form.setHorizontalSpacing(22)
        for section, keys in _SECTIONS.items():
            heading = plain_label(section, "muted")
            heading.setContentsMargins(0, 10, 0, 0)
            form.addRow(heading)
            for key, explanation in keys.items():
                form.addRow(plain_label(key, "heading"), plain_label(explanation))
        form.addRow(button("Close", self.accept))
