"""Shows a widget's dialogs one at a time, and makes the ones that ask for files."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QDialog, QFileDialog, QWidget

from engine.sources.files.formats import EXTENSIONS

OnPaths = Callable[[list[Path]], object]


class DialogHost(QObject):
    """Opening a dialog closes the one before."""

    def __init__(self, owner: QWidget, folder: Path | None = None) -> None:
        """File dialogs start in `folder`, and then wherever the last file was chosen."""
        super().__init__(owner)
        self.owner, self._folder = owner, folder
        self.current: QDialog | None = None

    def show(self, dialog: QDialog) -> None:
        self.close_current()
        self.current = dialog
        dialog.show()

    def close_current(self) -> None:
        if self.current:
            self.current.reject()  # which lets it stop its timers and threads
            self.current.deleteLater()
            self.current = None

    def choose_recordings(self, title: str, then: OnPaths, many: bool = True, bundle_extension: str = "") -> None:
        modes = QFileDialog.FileMode
        dialog = self._file_dialog(title, modes.ExistingFiles if many else modes.ExistingFile, then)
        patterns = " ".join(f"*{extension}" for extension in (*EXTENSIONS, bundle_extension) if extension)
        dialog.setNameFilters([f"Recordings{' and bundles' if bundle_extension else ''} ({patterns})", "All files (*)"])
        dialog.setOption(QFileDialog.Option.HideNameFilterDetails)
        self.show(dialog)

    def choose_folder(self, title: str, then: OnPaths) -> None:
        self.show(self._file_dialog(title, QFileDialog.FileMode.Directory, then))

    def choose_where_to_save(self, title: str, then: OnPaths, name: str) -> None:
        dialog = self._file_dialog(title, QFileDialog.FileMode.AnyFile, then)
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(Path(name).suffix)
        dialog.selectFile(name)
        self.show(dialog)

    def _file_dialog(self, title: str, mode: QFileDialog.FileMode, then: OnPaths) -> QFileDialog:
        def chosen(names: list[str]) -> None:
            self._folder = Path(names[0]).parent
            then([Path(name) for name in names])

        dialog = QFileDialog(self.owner, title, str(self._folder or ""))
        dialog.setFileMode(mode)
        dialog.filesSelected.connect(chosen)
        return dialog
