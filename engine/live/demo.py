"""The bundled synthetic calls, one after another or as a busy room."""

import json
import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import resources
from engine.live.recordings import Cue
from engine.schema.voices import Label, Sides

ROOM_LINES = 12
_FOLDER = resources.FOLDER / "demo"
_PAUSE_SECONDS = 4.0


@dataclass(frozen=True)
class DemoCall:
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
            call.path,
            f"{call.title} ({index + 1} of {len(calls)})",
            call.description,
            call.sides,
            wait_seconds=_PAUSE_SECONDS * (index > first),
            demo=True,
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
            yield Cue(call.path, f"Line {line + 1}", call.description, call.sides, wait_seconds=wait_seconds, demo=True)
            call, wait_seconds = chance.choice(calls), chance.uniform(1, 5)

    return [track(line) for line in range(lines)]
