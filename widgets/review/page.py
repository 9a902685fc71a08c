"""One call as a page to print: self-contained HTML, with no scripts."""

import math
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from html import escape

import numpy as np

from engine.schema.records import AuditEntry, Call, reviewed_result
from engine.schema.timeline import Timeline
from engine.schema.voices import ANSWERS, Reading
from engine.units import RATE_HZ
from widgets.review.wording import noun, review_words
from widgets.wording import clock, percent, reading_words, role_words

_WIDTH, _HEIGHT, _MOST_DOTS = 660, 170, 6000
_INKS = ("#2b74de", "#3a3320", "#cc2f6b", "#5c8500")
_STYLE = """
body { font: 10.5pt/1.4 system-ui, sans-serif; color: #17202b; max-width: 180mm; margin: 12mm auto }
h1 { font-size: 18pt; margin: 0; overflow-wrap: anywhere } h2 { font-size: 12pt; margin: 1.3em 0 .3em }
table { border-collapse: collapse; width: 100% } svg { width: 100%; font-size: 11px } p { color: #566274 }
th, td { text-align: left; vertical-align: top; padding: 3px 12px 3px 0; border-bottom: 1px solid #dfe4ea }
th { white-space: nowrap; font-weight: 600 } td { overflow-wrap: anywhere; white-space: pre-wrap }
@media print { body { margin: 0 } tr, svg { break-inside: avoid } }
"""


def _utc(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%d %H:%M:%S UTC")


def _reading(reading: Reading) -> str:
    sure = f", {percent(reading.confidence)} confidence" if reading.confidence and reading.label in ANSWERS else ""
    return f"{reading_words(reading)}{sure}, from {reading.speech_seconds:.1f} s of speech"


def _table(heading: str, rows: Iterable[tuple[str, str | None]]) -> str:
    cells = "".join(f"<tr><th>{escape(name)}</th><td>{escape(text)}</td></tr>\n" for name, text in rows if text)
    return f"<h2>{heading}</h2>\n<table>\n{cells}</table>\n" if cells else ""


def _contour(timeline: Timeline) -> str:
    def y_of(hz: float) -> float:
        return _HEIGHT * (1 - math.log(hz / 60) / math.log(700 / 60))

    parts = [
        f'<path d="M0 {y_of(hz):.0f}h{_WIDTH}" stroke="#dfe4ea"/><text x="-44" y="{y_of(hz) + 4:.0f}">{hz} Hz</text>'
        for hz in (100, 200, 400)
    ]
    parts.append(f'<text y="{_HEIGHT + 14}">0:00</text>')
    parts.append(f'<text x="{_WIDTH}" y="{_HEIGHT + 14}" text-anchor="end">{clock(timeline.seconds)}</text>')
    for row, voice in enumerate(timeline.voices):
        pitch_hz, ink = timeline.pitch_hz[voice.channel], _INKS[row % len(_INKS)]
        frames = np.flatnonzero((timeline.voice_ids[voice.channel] == voice.id) & (pitch_hz > 0))
        frames = frames[:: 1 + timeline.frame_count // _MOST_DOTS]
        dots = "".join(f"M{_WIDTH * f / timeline.frame_count:.1f} {y_of(pitch_hz[f]):.1f}h0" for f in frames)
        parts.append(f'<path d="{dots}" stroke="{ink}" stroke-width="2" stroke-linecap="round"/>')
        parts.append(f'<text x="{row * 64}" y="-4" fill="{ink}">Voice {row + 1}</text>')
    box = f"-46 -16 {_WIDTH + 48} {_HEIGHT + 34}"
    return f'<h2>Pitch</h2>\n<svg viewBox="{box}" role="img" aria-label="Pitch contour">{"".join(parts)}</svg>\n'


def call_page(call: Call, timeline: Timeline, audit: Sequence[AuditEntry]) -> str:
    model_result, review, original = timeline.result(), call.review, call.original
    result = reviewed_result(model_result, review)
    record = [
        ("Recorded", f"{_utc(call.recorded_at)} (from {call.dated_by})"),
        ("Length", clock(call.seconds)),
        ("File", str(original.path) if original else None),
        ("SHA-256", original.sha256 if original else None),
        ("Audio", None if original else "Kept in the library" if call.audio_kept else "Not kept"),
        ("Warning", call.warning),
        ("Model", call.model_version),
    ]
    findings = [
        ("Model’s reading", _reading(model_result.reading)),
        ("With the roles swapped", _reading(result.reading) if review.roles_swapped else None),
        ("Operator said", review.operator_label and noun(review.operator_label)),
        ("Review", review_words(call)),
        ("Note", review.note),
    ]
    voices = []
    for number, voice in enumerate(result.voices, 1):
        turns = (turn for turn in result.turns if turn.voice == voice.id)
        times = ", ".join(f"{turn.start_sample / RATE_HZ:.1f}–{turn.end_sample / RATE_HZ:.1f}" for turn in turns)
        voices.append(
            (f"Voice {number}: {role_words(voice)}", f"{_reading(voice.reading)}\nTurns, in seconds: {times}")
        )
    history = [(_utc(e.at), f"{e.user}: {e.action}" + (f" ({e.detail})" if e.detail else "")) for e in reversed(audit)]
    title = escape(f"Call {call.id}: {call.name}")
    return (
        f'<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n<title>{title}</title>\n<style>{_STYLE}</style>\n'
        f"<h1>{title}</h1>\n{_table('Reading', findings)}{_contour(timeline)}{_table('Voices', voices)}"
        f"{_table('Record', record)}{_table('History', history)}"
        "<p>A reading describes how a voice sounds. It is an aid, and does not establish who a caller is. "
        f"Page made by Callerscope at {_utc(datetime.now(UTC))}.</p>\n</html>\n"
    )
