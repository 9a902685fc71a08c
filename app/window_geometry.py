"""Where the window and the strip were left, and which of them was in use."""

import platformdirs
from PySide6.QtCore import QByteArray, QSettings
from PySide6.QtWidgets import QWidget


def _store() -> QSettings:
    """Apart from the settings, which a centre may hand out to every desk."""
    path = platformdirs.user_state_path("callerscope", appauthor=False) / "places.ini"
    return QSettings(str(path), QSettings.Format.IniFormat)


def restore_geometry(window: QWidget, strip: QWidget) -> bool:
    """Returns whether the strip was in use. Qt brings back a window whose screen has gone."""
    store = _store()
    for name, widget in (("window", window), ("strip", strip)):
        if isinstance(place := store.value(name), QByteArray):
            widget.restoreGeometry(place)
    return store.value("in_use") == "strip"


def save_geometry(window: QWidget, strip: QWidget) -> None:
    store = _store()
    for name, widget in (("window", window), ("strip", strip)):
        if widget.isVisible():
            store.setValue(name, widget.saveGeometry())
            store.setValue("in_use", name)
