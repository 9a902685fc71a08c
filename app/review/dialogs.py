"""The workspace's dialogs and menus."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFileDialog, QMenu, QPlainTextEdit, QVBoxLayout, QWidget

from engine.library import bundle
from engine.sources.files.formats import EXTENSIONS
from widgets.controls import button
from widgets.review.banner import NamedActions


class ReviewDialogs:
    """One at a time, and never modal, so that a live call stays within reach."""

    def __init__(self, parent: QWidget) -> None:
        self.parent = parent
        self.current: QDialog | None = None
        self._folder = Path.home()

    def show(self, dialog: QDialog) -> None:
        self.close()
        self.current = dialog
        dialog.setWindowModality(Qt.WindowModality.NonModal)
        dialog.show()

    def close(self) -> None:
        if self.current:
            self.current.close()
            self.current.deleteLater()
            self.current = None

    def choose(
        self, title: str, mode: QFileDialog.FileMode, then: Callable[[list[Path]], object], name: str = ""
    ) -> None:
        """With a `name`, it asks where to save."""

        def chosen(names: list[str]) -> None:
            self._folder = Path(names[0]).parent
            then([Path(each) for each in names])

        dialog = QFileDialog(self.parent, title, str(self._folder))
        if name:
            dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
            dialog.setDefaultSuffix(Path(name).suffix)
            dialog.selectFile(name)
        elif mode is not QFileDialog.FileMode.Directory:
            patterns = " ".join(f"*{extension}" for extension in (*EXTENSIONS, bundle.EXTENSION))
            dialog.setNameFilters([f"Recordings and bundles ({patterns})", "All files (*)"])
            dialog.setOption(QFileDialog.Option.HideNameFilterDetails)
        dialog.setFileMode(mode)
        dialog.filesSelected.connect(chosen)
        self.show(dialog)

    def list_lines(self, title: str, lines: Sequence[str]) -> None:
        dialog, text = QDialog(self.parent), QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        dialog.setWindowTitle(title)
        text.setPlainText("\n".join(lines))
        layout = QVBoxLayout(dialog)
        layout.addWidget(text)
        layout.addWidget(button("Close", dialog.accept), alignment=Qt.AlignmentFlag.AlignRight)
        dialog.resize(820, 380)
        self.show(dialog)


def pop_up(below: QWidget, choices: NamedActions, heading: str = "") -> None:
    menu = QMenu(below)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    if heading:
        menu.addAction(heading).setEnabled(False)
        menu.addSeparator()
    actions = [menu.addAction(text, action) for text, action in choices.items()]
    corner = below.mapToGlobal(below.rect().bottomRight())
    corner.setX(corner.x() - menu.sizeHint().width())
    menu.popup(corner)
    menu.setActiveAction(actions[0])
