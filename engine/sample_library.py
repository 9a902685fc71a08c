"""Fills a library with the demo's calls, as if a small centre had taken them over a fortnight."""

import random
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from engine.analysis.offline import analyze_blocks
from engine.library import Library
from engine.library.journal import LiveJournal
from engine.progress import Progress, unreported
from engine.schema.record import Answers
from engine.schema.voices import ANSWERS, Label
from engine.sources.demo import demo_calls
from models.model import Model

_DAYS, _DESKS = 14, 4
_CALLS_BY_HOUR = (3, 2, 2, 1, 1, 1, 2, 3, 5, 6, 6, 6, 6, 6, 6, 7, 8, 9, 9, 8, 7, 6, 5, 4)
_REPEATS, _KEPT = 15, 3
"""How often each of the demo's calls is there, and how many of those have their audio and words."""
_CORRECTED, _CONFIRMED = 0.04, 0.2


def fill_sample_library(path: Path, model: Model, progress: Progress = unreported) -> int:
    """The readings are the model's own. The times, the desks and the operators' answers are made up."""
    chance, now, calls = random.Random(0), datetime.now().astimezone(), demo_calls()
    with Library(path) as library:
        for done, call in enumerate(calls):
            progress("analysing", done, len(calls))
            samples = call.samples()
            timeline, entries = analyze_blocks([samples], model, call.setup), []
            for repeat in range(_REPEATS):
                hour = chance.choices(range(24), _CALLS_BY_HOUR)[0]
                days_ago = (chance.randrange(_DAYS) if repeat >= _KEPT else 0) + (hour >= now.hour)
                started_at = now.replace(hour=hour, minute=chance.randrange(60)) - timedelta(days_ago)
                journal = LiveJournal(f"Demo desk {chance.randint(1, _DESKS)}", started_at, model.version, call.setup)
                entry = journal.entry(
                    timeline,
                    len(samples),
                    Answers(_said_of(call.caller, chance.random())),
                    audio=(samples.clip(-1, 1) * 32767).astype(np.int16) if repeat < _KEPT else None,
                    ended=True,
                    transcript=call.script[-1][1],
                    incident=f"D-{1001 + done * _REPEATS + repeat}",
                )
                entries.append(entry)
            library.save_live(entries)
    return len(calls) * _REPEATS


def _said_of(caller: Label, draw: float) -> Label | None:
    if caller not in ANSWERS or draw > _CORRECTED + _CONFIRMED:
        return None
    return Label.UNCERTAIN if draw < _CORRECTED else caller
