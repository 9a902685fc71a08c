"""The bundled synthetic calls, one after another or as a busy room."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

import soundfile

import resources
from engine.schema import codec
from engine.schema.events import Origin
from engine.schema.voices import CallSetup, Label, Sides
from engine.schema.words import LanguageSample, Phrase, Transcript, Word
from engine.sources.files.options import FileOptions
from engine.sources.files.scan import CallFiles
from engine.sources.paced import Cue
from engine.units import RATE_HZ, Floats

ROOM_LINES = 12
_FOLDER = resources.FOLDER / "demo"
_PAUSE_SECONDS = 2.5


@dataclass(frozen=True)
class ScriptLine:
    """One turn of a demo call. Samples are at 8 kHz."""

    channel: int
    start_sample: int
    end_sample: int
    language: str
    text: str

    def added_to(self, heard: Transcript) -> Transcript:
        """As if Whisper had heard it. Each word has its share of the time."""
        texts = [f" {word}" for word in self.text.split()]
        step = (self.end_sample - self.start_sample) / sum(map(len, texts))
        edges = [self.start_sample + round(step * letters) for letters in accumulate(map(len, texts), initial=0)]
        language = LanguageSample(self.channel, ((edges[1], edges[-2]),), {self.language: 1.0})
        return heard.adding(language).adding(Phrase(self.channel, tuple(map(Word, texts, edges, edges[1:]))))


@dataclass(frozen=True)
class DemoCall:
    """A bundled recording, with what its script says of it. Where it has two channels, the operator's is the first."""

    name: str
    title: str
    description: str
    channels: int
    caller: Label
    voices: int
    raised: bool
    lines: tuple[ScriptLine, ...]

    @property
    def path(self) -> Path:
        return _FOLDER / f"{self.name}.opus"

    @property
    def setup(self) -> CallSetup:
        return CallSetup(RATE_HZ, self.channels, Sides.BOTH, 1 if self.channels == 2 else None)

    def samples(self) -> Floats:
        """(sample, channel) at 8 kHz."""
        return soundfile.read(self.path, dtype="float32", always_2d=True)[0]

    @property
    def script(self) -> list[tuple[int, Transcript]]:
        """All that has been said by the end of each line."""
        heard = Transcript()
        return [(line.end_sample, heard := line.added_to(heard)) for line in self.lines]

    def cue(self, line: str, wait_seconds: float) -> Cue:
        options = FileOptions(caller_channel=self.setup.caller_channel, sides=self.setup.sides)
        return Cue(CallFiles(self.path), line, self.description, options, wait_seconds, Origin.DEMO, self.script)


def demo_calls() -> list[DemoCall]:
    return codec.from_json((_FOLDER / "calls.json").read_bytes(), list[DemoCall])


def tour(first: int = 0) -> list[Cue]:
    calls = demo_calls()
    return [
        call.cue(f"{call.title} ({index + 1} of {len(calls)})", _PAUSE_SECONDS * (index > first))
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
            yield call.cue(f"Line {line + 1}", wait_seconds)
            call, wait_seconds = chance.choice(calls), chance.uniform(1, 5)

    return [track(line) for line in range(lines)]
