"""Fields for forms. Each gives what the user has chosen or typed as `entered`."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFileDialog,
    QFormLayout,
    QLineEdit,
    QSizePolicy,
    QSpinBox,
    QWidget,
)

from widgets.controls import button, plain_label
from widgets.layouts import row

Field = TypeVar("Field", bound=QWidget)


class Form(QWidget):
    """Rows of labelled fields, each with room for a hint."""

    def __init__(self) -> None:
        super().__init__()
        self._rows = QFormLayout(self)
        self._rows.setContentsMargins(0, 16, 0, 8)
        self._rows.setHorizontalSpacing(18)
        self._rows.setVerticalSpacing(8)
        self._rows.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)

    def add(self, label: str, field: Field, hint: str = "") -> Field:
        self._rows.addRow(label, field)
        if label:
            (field.focusProxy() or field).setAccessibleName(label.replace("&", ""))
        if hint:
            field.setAccessibleDescription(hint)
            note = plain_label(hint, "muted", wrap=True)
            note.setAlignment(Qt.AlignmentFlag.AlignTop)
            self._rows.addRow("", note)
        return field

    def add_button(self, text: str, action: Callable[[], object]) -> None:
        self.add("", button(text, action)).setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)


class DropDown(QComboBox):
    """A drop-down list of Python values, which Qt's item data would turn into strings."""

    def __init__(self, words: Mapping[Any, str], value: Any) -> None:
        super().__init__()
        self._values = [value]
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        if words:
            self.offer(words)

    @property
    def entered(self) -> Any:
        return self._values[max(0, self.currentIndex())]

    def offer(self, words: Mapping[Any, str]) -> None:
        """Keeps the value chosen, if it is still among them."""
        value = self.entered
        self.clear()
        self._values = list(words)
        self.addItems(list(words.values()))
        self.setCurrentIndex(self._values.index(value) if value in words else 0)


def unlabelled_drop_down(name: str, words: Mapping[Any, str]) -> DropDown:
    """As wide as its words. It starts at None, whose words stand in for a label."""
    drop_down = DropDown(words, None)
    drop_down.setAccessibleName(name)
    drop_down.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
    return drop_down


class CheckBox(QCheckBox):
    """A tick box that starts with a value."""

    def __init__(self, text: str, on: bool) -> None:
        super().__init__(text)
        self.setChecked(on)

    @property
    def entered(self) -> bool:
        return self.isChecked()


class NumberField(QSpinBox):
    """A whole number with its unit."""

    def __init__(self, limits: tuple[int, int], value: int | None, unit: str, zero: str = "") -> None:
        """With words for `zero`, the number may be left out."""
        super().__init__(minimum=0 if zero else limits[0], maximum=limits[1], suffix=unit)
        self.setSpecialValueText(zero)
        self.setValue(value or 0)

    @property
    def entered(self) -> int:
        return self.value()


class TextField(QLineEdit):
    """A line of text, which `parse` turns into a value."""

    def __init__(self, text: str, hint: str, parse: Callable[[str], object] = str) -> None:
        super().__init__(text, placeholderText=hint)
        self._parse = parse

    @property
    def entered(self) -> object:
        return self._parse(self.text().strip())


class PathField(QWidget):
    """A file's path, with a button to browse for it."""

    def __init__(self, path: Path | str | None, hint: str, existing: bool = True) -> None:
        super().__init__()
        self._existing = existing
        self.text = QLineEdit(str(path or ""), placeholderText=hint)
        self.setLayout(row(self.text, button("Browse…", self._browse), grow=self.text))
        self.setFocusProxy(self.text)

    @property
    def entered(self) -> Path | None:
        text = self.text.text().strip().strip('"')  # as Windows copies a path
        return Path(text).expanduser().absolute() if text else None

    def _browse(self) -> None:
        mode = QFileDialog.FileMode.ExistingFile if self._existing else QFileDialog.FileMode.AnyFile
        browse(self, "", mode, self.text.setText)


def browse(parent: QWidget, title: str, mode: QFileDialog.FileMode, then: Callable[[str], object]) -> None:
    """Asks for one path on behalf of another dialog, which stays open."""
    dialog = QFileDialog(parent, title)
    dialog.setFileMode(mode)
    dialog.fileSelected.connect(then)
    dialog.finished.connect(dialog.deleteLater)
    dialog.show()
