"""Layouts from a list of parts. A number is a gap. The spare room goes to a None, or to the part named as `grow`."""

from PySide6.QtWidgets import QBoxLayout, QLayout, QWidget

_Part = QWidget | QLayout | int | None
_Margins = tuple[int, int, int, int]
"""Left, top, right and bottom."""

DIALOG_MARGINS = (18, 16, 18, 16)


def row(*parts: _Part, spacing: int = 6, grow: _Part = None, margins: _Margins = (0, 0, 0, 0)) -> QBoxLayout:
    layout = column(*parts, spacing=spacing, grow=grow, margins=margins)
    layout.setDirection(QBoxLayout.Direction.LeftToRight)
    return layout


def column(*parts: _Part, spacing: int = 6, grow: _Part = None, margins: _Margins = (0, 0, 0, 0)) -> QBoxLayout:
    layout = QBoxLayout(QBoxLayout.Direction.TopToBottom)
    layout.setContentsMargins(*margins)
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


def panel(layout: QLayout) -> QWidget:
    """A layout as a widget, which can be hidden or put in a splitter."""
    widget = QWidget()
    widget.setLayout(layout)
    return widget
