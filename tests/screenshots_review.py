"""Remakes the pictures in docs/reviewing.md from the real window: `xvfb-run python -m tests.screenshots_review`.

The library is made up: the synthetic demo calls, under a logger's file names, over a month. It needs the speech model.
"""

import argparse
import random
import tempfile
import time
from datetime import datetime, timedelta
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import resources
from app.main_window import MainWindow, Page
from app.settings import Settings, WhisperUse
from engine.library import Library
from engine.library.importing import Importer
from engine.library.journal import LiveJournal
from engine.library.pending import ImportOptions, request_import
from engine.model_file import open_model
from engine.schema.queries import Query
from engine.schema.record import Answers
from engine.schema.voices import ANSWERS, CallSetup, Sides
from engine.schema.words import WordsOptions
from engine.sources.files.options import FileOptions
from engine.units import RATE_HZ, to_samples
from tests.review_support import heard_in
from tests.support import ROOT
from widgets.review.library_page import LibraryTab
from widgets.theme import apply_theme

EXAMPLE = "chest-pain"


def fill(library, model, folder):
    chance, today = random.Random(1), datetime.now().replace(hour=0, minute=0, second=0)
    for index, demo in enumerate(sorted((resources.FOLDER / "demo").glob("*.opus"))):
        recorded = today - timedelta(minutes=47 + 131 * index)
        (folder / f"{recorded:%Y%m%d-%H%M%S}-{demo.name}").write_bytes(demo.read_bytes())
    importer = Importer(library, model)
    importer.run(request_import(library, [folder], ImportOptions()))
    lone = [number for number in library.find(Query())[1:] if len(library.call(number).reviewed.voices) == 1]
    importer.analyse_again(lone, FileOptions(sides=Sides.CALLER_ONLY))
    importer.analyse_again(library.find(Query(EXAMPLE)).tolist(), FileOptions(whisper=WordsOptions(words=True)))
    timelines = [library.timeline(number) for number in library.find(Query())]
    with library.database.writing():
        for _ in range(420):
            timeline, started = chance.choice(timelines), today - timedelta(chance.uniform(0, 29))
            said = chance.choice(ANSWERS) if chance.random() < 0.05 else None
            setup = CallSetup(RATE_HZ, len(timeline.pitch_hz))
            journal = LiveJournal(f"Desk {chance.randint(1, 4)}", started, model.version, setup)
            heard = heard_in(timeline, "", chance.choices(("en", "pl", "es", "ur", "ro"), (30, 3, 2, 2, 1))[0])
            entry = journal.entry(timeline, to_samples(timeline.seconds), Answers(said), ended=True, transcript=heard)
            number = library.save_live([entry])[journal.uid].id
            if chance.random() < 0.3:
                library.review(number, supervisor=Answers(said or timeline.shown.reading.label))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--into", type=Path, default=ROOT / "docs" / "images")
    into = parser.parse_args().into
    into.mkdir(exist_ok=True)
    application, model = QApplication([]), open_model()
    with tempfile.TemporaryDirectory() as scratch:
        with Library(Path(scratch, "library.sqlite")) as library:
            fill(library, model, Path(scratch))
            example = int(library.find(Query(EXAMPLE))[0])
        window = MainWindow(model, Settings(live_whisper=WhisperUse.OFF), library.location, live_sources=False)
        window.resize(1340, 720)
        window.show()
        window.show_page(Page.REVIEW)
        window.activateWindow()
        review = window.review

        def settle(seconds):
            for _ in range(round(seconds / 0.02)):
                application.processEvents()
                time.sleep(0.02)  # QTest.qWait would keep the GIL from the threads that read the library

        def press(*keys):
            for key in keys:
                QTest.keyClick(application.focusWidget(), key)
                settle(0.5)

        def save(name):
            settle(2.5)
            image = window.grab().toImage()
            image.convertToFormat(QImage.Format.Format_RGB888).save(str(into / f"review-{name}.png"), quality=0)

        save("list")
        review.page.table.go_to(example)
        press(Qt.Key.Key_Return, Qt.Key.Key_Return, Qt.Key.Key_Down, Qt.Key.Key_Down, Qt.Key.Key_A)
        QTest.keyClicks(application.focusWidget(), "Clear line. Good for training.")
        press(Qt.Key.Key_Return)
        save("call")
        press(Qt.Key.Key_Escape, Qt.Key.Key_Escape)
        apply_theme("light")
        review.page.tabs.setCurrentIndex(LibraryTab.STATISTICS)
        save("statistics")
        window.close()


if __name__ == "__main__":
    main()
