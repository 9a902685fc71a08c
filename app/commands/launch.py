"""Starts Qt and runs the window."""

import argparse
import gc
import logging
import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from app.commands.options import chosen_model
from app.logs import start_logging
from app.settings import Settings
from app.stopping import on_stop_request
from engine.errors import InputError
from engine.schema.wording import counted

if TYPE_CHECKING:
    from app.main_window import MainWindow

_DISPLAY_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")


def exempt_from_collection() -> None:
    """Call once the window is built. A full collection of all that Qt has loaded would hold up every call."""
    gc.freeze()


def run_window(arguments: argparse.Namespace, begin: Callable[["MainWindow"], None], live_sources: bool) -> int:
    if sys.platform == "linux" and not any(map(os.environ.get, _DISPLAY_VARIABLES)):  # Qt would abort
        raise InputError("there is no display for the window. `callerscope analyze` and `listen` work without one")
    gc.disable()  # nothing that is loaded here is garbage
    try:
        from PySide6.QtCore import QTimer
        from PySide6.QtWidgets import QApplication

        from app.main_window import MainWindow

        start_logging()
        application = QApplication.instance() or QApplication(["callerscope"])
        application.setApplicationName("Callerscope")
        window = MainWindow(chosen_model(arguments), Settings.load(), arguments.library, live_sources, arguments.desk)
        exempt_from_collection()
    finally:
        gc.enable()
    logging.getLogger(__name__).info("The window opened")
    # Closing waits its turn, because a request to stop may interrupt anything.
    with on_stop_request(lambda: QTimer.singleShot(0, window, window.quit)):
        window.closed.connect(application.exit)  # Qt would not, if only the strip was showing
        window.show_as_left()
        begin(window)
        try:
            application.exec()
        finally:
            unsaved = window.session.close()
    if unsaved:
        logging.getLogger(__name__).error("Calls were lost on quitting")
        raise InputError(f"{counted(unsaved)} could not be saved in full")
    return 0
