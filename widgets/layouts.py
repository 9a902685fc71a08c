"""Layouts from a list of parts. A number is a gap. The spare room goes to a None, or to the part named as `grow`."""

from PySide6.QtWidgets import QBoxLayout, QLayout, QWidget

_Part = QWidget | QLayout | int | None


def _filled(direction: QBoxLayout.Direction, parts: tuple[_Part, ...], spacing: int, grow: _Part) -> QBoxLayout:
    layout = QBoxLayout(direction)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(spacing)
    for part in parts:
        if part is None:
            layout.addStretch()
        elif isinstance(part, int):
            layout.addSpacing(part)
        elif isinstance(part, QLayout):
            layout.addLayout(part, int(part is grow))
        else:
            layout.addWidget(part, int(part is grow))
    return layout


def row(*parts: _Part, spacing: int = 6, grow: _Part = None) -> QBoxLayout:
    return _filled(QBoxLayout.Direction.LeftToRight, parts, spacing, grow)


def column(*parts: _Part, spacing: int = 6, grow: _Part = None) -> QBoxLayout:
    return _filled(QBoxLayout.Direction.TopToBottom, parts, spacing, grow)


def panel(layout: QLayout) -> QWidget:
    """A layout as a widget, which can be hidden or put in a splitter."""
    widget = QWidget()
    widget.setLayout(layout)
    return widget
