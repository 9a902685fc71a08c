"""The bundled synthetic calls, one after another or as a busy room."""

import json
import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import resources
from engine.batch import FileOptions
from engine.schema.events import Origin
from engine.schema.voices import Label, Sides
from engine.sources.files.scan import CallFiles
from engine.sources.paced import Cue

ROOM_LINES = 12
_FOLDER = resources.FOLDER / "demo"
_PAUSE_SECONDS = 4.0


@dataclass(frozen=True)
class DemoCall:
    """A bundled recording, with what its script says of it."""

    path: Path
    title: str
    description: str
    sides: Sides
    caller: Label


def demo_calls() -> list[DemoCall]:
    return [
        DemoCall(
            _FOLDER / call["file"], call["title"], call["description"], Sides(call["sides"]), Label(call["caller"])
        )
        for call in json.loads((_FOLDER / "calls.json").read_text(encoding="utf-8"))
    ]


def tour(first: int = 0) -> list[Cue]:
    calls = demo_calls()
    return [
        Cue(
            CallFiles(call.path),
            f"{call.title} ({index + 1} of {len(calls)})",
            call.description,
            FileOptions(sides=call.sides),
            wait_seconds=_PAUSE_SECONDS * (index > first),
            origin=Origin.DEMO,
        )
        for index, call in enumerate(calls)
        if index >= first
    ]


def busy_room(lines: int = ROOM_LINES) -> list[Iterator[Cue]]:
    """A track for each line, which goes on until it is stopped."""
    calls = demo_calls()

    def track(line: int) -> Iterator[Cue]:
        chance = random.Random(line)
        call, wait_seconds = calls[line % len(calls)], line * 3 / lines
        while True:
            options = FileOptions(sides=call.sides)
            yield Cue(CallFiles(call.path), f"Line {line + 1}", call.description, options, wait_seconds, Origin.DEMO)
            call, wait_seconds = chance.choice(calls), chance.uniform(1, 5)

    return [track(line) for line in range(lines)]
