"""What the job process runs. Each returns a sentence for the user."""

from collections import Counter
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from app.review.exporting import export
from app.review.job_process import Reporter
from engine.batch import usable_cores
from engine.library import Library
from engine.library.importing import Outcome, Request, Status, run_import, summary
from models.model import Model


class _ImportListener:
    def __init__(self, reporter: Reporter) -> None:
        self.begin, self.advance, self._send = reporter.begin, reporter.advance, reporter.send
        self.counts: Counter[Status] = Counter()

    def report(self, outcome: Outcome) -> None:
        self.counts[outcome.status] += 1
        if outcome.message:
            self._send("problem", str(outcome.path), outcome.message, outcome.status is Status.FAILED)


def import_task(library_path: Path, request: Request, model: Model, reporter: Reporter) -> str:
    listener = _ImportListener(reporter)
    with Library(library_path) as library:
        run_import(library, request, model, max(1, usable_cores() - 1), listener)
    return f"Import finished: {summary(listener.counts)}."


def export_task(library_path: Path, name: str, call_ids: NDArray[np.int64], target: Path, reporter: Reporter) -> str:
    reporter.begin(len(call_ids))
    with Library(library_path) as library:
        # The file dialog has asked before replacing a file, but not about the files in a folder.
        return export(library, name, call_ids.tolist(), target, not target.is_dir(), reporter.advance) + "."
