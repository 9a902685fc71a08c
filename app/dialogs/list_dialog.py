"""A list that is too long for a banner."""

from collections.abc import Sequence

from PySide6.QtWidgets import QDialog, QPlainTextEdit, QWidget

from widgets.controls import button
from widgets.layouts import DIALOG_MARGINS, column, row


class ListDialog(QDialog):
    """Shows lines of text, which can be copied."""

    def __init__(self, parent: QWidget, title: str, lines: Sequence[str]) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        text = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        text.setPlainText("\n".join(lines))
        self.setLayout(column(text, row(None, button("Close", self.accept)), margins=DIALOG_MARGINS))
        self.resize(820, 380)
