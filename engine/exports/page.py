"""One call as a page to print: self-contained HTML, with no scripts."""

from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from engine.library import Library
from engine.schema import wording
from engine.schema.record import CallRecord
from engine.schema.timeline import Timeline
from engine.schema.voices import Voice
from engine.schema.words import captions
from engine.units import RATE_HZ

if TYPE_CHECKING:
    from jinja2 import Template

_WIDTH, _HEIGHT, _MOST_DOTS = 660, 170, 6000
_LOWEST_HZ, _HIGHEST_HZ = 60, 700


@cache
def _template() -> "Template":
    from jinja2 import Environment, StrictUndefined

    pages = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    pages.filters["utc"] = lambda time: time.astimezone(UTC).strftime("%Y-%m-%d %H:%M:%S UTC")
    pages.globals.update(words=wording, y_of=_y_of, dots=_dots, width=_WIDTH, height=_HEIGHT, rate_hz=RATE_HZ)
    return pages.from_string(Path(__file__).with_suffix(".html").read_text("utf-8"))


def _y_of(hz: Any) -> Any:
    return _HEIGHT * (1 - np.log(hz / _LOWEST_HZ) / np.log(_HIGHEST_HZ / _LOWEST_HZ))


def _dots(timeline: Timeline, voice: Voice) -> str:
    """An SVG path with a dot for each voiced frame of this voice."""
    pitch_hz = timeline.pitch_hz[voice.channel]
    frames = np.flatnonzero((timeline.voice_ids[voice.channel] == voice.id) & (pitch_hz > 0))
    frames = frames[:: 1 + timeline.frame_count // _MOST_DOTS]
    points = zip(_WIDTH * frames / timeline.frame_count, _y_of(pitch_hz[frames]), strict=True)
    return "".join(f"M{x:.1f} {y:.1f}h0" for x, y in points)


def call_page(library: Library, call: CallRecord) -> str:
    timeline, history = library.timeline(call.id), library.audit(call.id)[::-1]
    heard = library.transcript(call)
    said = {"captions": captions(heard.phrases, call.reviewed.turns), "caveat": wording.draft_words(heard)}
    return _template().render(said, call=call, timeline=timeline, history=history, now=datetime.now(UTC)) + "\n"
