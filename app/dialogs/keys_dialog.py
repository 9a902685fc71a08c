"""The list of keys."""

from PySide6.QtWidgets import QDialog, QFormLayout, QWidget

from app.live.key_bar import COMMANDS, MODIFIER
from engine.schema.wording import CORRECTIONS
from widgets.controls import button, plain_label
from widgets.layouts import column, row

_SECTIONS = {
    "During a call": {
        **{f"{MODIFIER}+{key}": explanation for key, (_, explanation) in COMMANDS.items()},
        f"{MODIFIER}+{'  '.join(CORRECTIONS)}": "Correct to woman, man, child or uncertain, or take that back",
        "Esc": "Stop a replay, the demo or a recording",
    },
    "Lines": {"Arrows, Enter": "Choose a desk and open its call", "Esc": "Back from that call to the wall"},
    "Review": {
        "Ctrl+I  E": "Import, export",
        "Ctrl+R": "Analyse calls again",
        "Ctrl+F": "Search",
        "Ctrl+Tab": "The next view",
        "1 to 6": "Sort the list",
        "Enter": "Open a call. Its other keys are on its buttons",
        "Left, Right": "Move through the call; with Shift, select",
        "Up, Down": "Select a turn",
        "G  D  T": "Correct the age group, the distress, the language",
        "K": "Go to the peak of distress",
        "Ctrl+P": "The report",
        "F6": "Reach a message’s buttons",
    },
    "Anywhere": {
        "Ctrl+1  2  3": "Live, Lines, Review",
        "Ctrl+O": "Open a recording",
        "Ctrl+D": "Demo",
        "Ctrl+M": "The strip, which stays on top",
        "Ctrl+G": "Set-up, and my voice",
        "Ctrl+,": "Settings",
        "Ctrl+T": "Dark or light",
        "Ctrl+Q": "Quit",
    },
}


class KeysDialog(QDialog):
    """Lists every key, by page."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Keys")
        left, right = _form("During a call", "Lines"), _form("Review", "Anywhere")
        close = row(None, button("Close", self.accept))
        self.setLayout(column(row(left, right, spacing=36), close, spacing=18, margins=(22, 14, 22, 18)))


def _form(*sections: str) -> QFormLayout:
    form = QFormLayout()
    form.setHorizontalSpacing(18)
    form.setVerticalSpacing(4)
    for section in sections:
        form.addRow(column(14 if form.count() else 0, plain_label(section, "muted")))
        for key, explanation in _SECTIONS[section].items():
            form.addRow(plain_label(key, "heading"), plain_label(explanation))
    return form
