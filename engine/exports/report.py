"""The manager's report: a PDF of the calls by day, hour and desk, their profiles, and people's corrections."""

import textwrap
import warnings
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from engine.exports.files import ExportFiles
from engine.library import Library
from engine.schema.queries import Query
from engine.schema.record import FINAL_LABELS, CallRecord, ReviewState
from engine.schema.statistics import Bars, Statistics
from engine.schema.wording import counted, local_time, noun, share_words

_A4_INCHES = (8.27, 11.69)
_LEFT, _WIDTH, _LINE = 0.09, 0.82, 0.0165  # shares of the page
_MOST_DESKS, _MOST_LANGUAGES, _MOST_TICKS = 24, 8, 8
_TEXT, _MUTED, _RULE = "#17202b", "#566274", "#cfd6e0"
_INKS = ("#d9822b", "#00756a", "#6a3fd1", "#8792a2", "#d5dae2")
_STYLE: dict[Any, Any] = {"font.size": 9, "text.color": _TEXT, "text.parse_math": False, "pdf.fonttype": 42}
_CAVEAT = (
    "Each call counts under the answer that stands: a person's, or else the model's. The model describes how a voice "
    "sounds, and gives a label only when it is sure, so the profile's shares leave many callers out. People "
    "tend to review doubtful calls, so the share corrected is not the model's error rate over all calls."
)


def write_report(about: str, files: ExportFiles, path: Path, library: Library, calls: Iterable[CallRecord]) -> None:
    """`about` says how the calls were chosen."""
    from matplotlib import rc_context
    from matplotlib.backends.backend_pdf import PdfPages
    from matplotlib.figure import Figure

    if not (ids := tuple(call.id for call in calls)):
        return
    statistics = library.statistics(Query(ids=ids))
    with files.binary(path) as file, rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        with PdfPages(file, metadata={"Title": "Calls report", "Creator": "Callerscope"}) as pdf:
            for number, draw in enumerate((_draw_calls, _draw_tables), 1):
                page = Figure(_A4_INCHES)
                _draw_heading(page, statistics, about, number)
                draw(page, statistics)
                pdf.savefig(page)


def _draw_heading(page: Any, statistics: Statistics, about: str, number: int) -> None:
    page.text(_LEFT, 0.945, "Calls report", size=18, weight="bold")
    days = f"{min(statistics.by_day)} to {max(statistics.by_day)}"
    page.text(_LEFT, 0.935, textwrap.fill(f"{days}. {about}", 110, max_lines=2), color=_MUTED, va="top")
    made = f"Made by Callerscope on {local_time(datetime.now())}. Times are local. Page {number} of 2."
    page.text(_LEFT, 0.035, made, color=_MUTED, size=8)


def _draw_calls(page: Any, statistics: Statistics) -> None:
    for place, (name, (value, detail)) in enumerate(statistics.figures().items()):
        left = _LEFT + place * _WIDTH / 4
        page.text(left, 0.88, name, color=_MUTED)
        page.text(left, 0.855, value, size=18, weight="bold")
        page.text(left, 0.838, detail, color=_MUTED, size=7.5)
    period, bars = statistics.over_time()
    _draw_bars(page, 0.79, f"Calls per {period}", bars).legend(
        ncols=len(FINAL_LABELS), loc="lower right", bbox_to_anchor=(1.01, 1), frameon=False, fontsize=8, handlelength=1
    )
    _draw_bars(page, 0.55, "Calls by hour of the day", statistics.hours())
    labels = statistics.labels
    for left, heading, counts in (
        (_LEFT, "Callers", [(noun(label), labels[label]) for label in FINAL_LABELS]),
        (_LEFT + 0.44, "Profile", statistics.profile_counts(_MOST_LANGUAGES)),
    ):
        rows = [(name, f"{count:,}", share_words(count, labels.total())) for name, count in counts]
        _draw_table(page, (left, 0.31, 0.38), [(heading, "Calls", "Share"), *rows])
    page.text(_LEFT, 0.06, textwrap.fill(_CAVEAT, 120), color=_MUTED, size=8)


def _draw_tables(page: Any, statistics: Statistics) -> None:
    rows, calls = [("Desk", "Calls", "Share", "Reviewed", "Corrected", "Rate")], statistics.labels.total()
    for desk, states in [*statistics.desks(_MOST_DESKS), ("All", statistics.states)]:
        corrected = states[ReviewState.CORRECTED]
        reviewed = corrected + states[ReviewState.CONFIRMED]
        own = (f"{states.total():,}", share_words(states.total(), calls), f"{reviewed:,}", f"{corrected:,}")
        rows.append((desk if len(desk) < 30 else f"{desk[:28]}…", *own, share_words(corrected, reviewed)))
    top = _draw_table(page, (_LEFT, 0.87, _WIDTH), rows) - 2 * _LINE
    page.text(_LEFT, top, "What people said (across) of each of the model’s readings (down)", size=11, weight="bold")
    answers = [(noun(read), *(f"{statistics.answers[read, said]:,}" for said in FINAL_LABELS)) for read in FINAL_LABELS]
    top = _draw_table(page, (_LEFT, top - 1.5 * _LINE, _WIDTH), [("", *map(noun, FINAL_LABELS)), *answers]) - _LINE
    profiles = counted(statistics.corrected_profiles[True])
    page.text(_LEFT, top, f"People corrected or added an age group, distress or a language in {profiles}.")


def _draw_bars(page: Any, top: float, heading: str, bars: Bars) -> Any:
    page.text(_LEFT, top + 0.012, heading, size=11, weight="bold")
    axes, below = page.add_axes((_LEFT + 0.04, top - 0.17, _WIDTH - 0.04, 0.17)), np.zeros(len(bars))
    for label, ink in zip(FINAL_LABELS, _INKS, strict=True):
        heights = [counts[label] for _, counts in bars]
        axes.bar(range(len(bars)), heights, bottom=below, color=ink, label=noun(label))
        below = below + heights
    ticks = range(0, len(bars), -(-len(bars) // _MOST_TICKS))
    axes.set_xticks(ticks, [bars[tick][0] for tick in ticks])
    axes.set_ylim(0, max(below.max(), 1) * 1.05)
    axes.yaxis.get_major_locator().set_params(integer=True, nbins=4)
    axes.grid(axis="y", color=_RULE, linewidth=0.5)
    axes.set_axisbelow(True)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0, labelsize=8, labelcolor=_MUTED)
    return axes


def _draw_table(page: Any, place: tuple[float, float, float], rows: Sequence[Sequence[str]]) -> float:
    """At (left, top, width), with the first row as its heading. Returns where it ends."""
    from matplotlib.lines import Line2D

    left, y, width = place
    for number, (name, *cells) in enumerate(rows):
        weight = "normal" if number else "bold"
        page.text(left, y, name, weight=weight)
        for from_right, cell in enumerate(reversed(cells)):
            page.text(left + width - from_right * 0.11, y, cell, ha="right", weight=weight)
        page.add_artist(Line2D((left, left + width), (y - _LINE / 4,) * 2, color=_RULE, linewidth=0.5))
        y -= _LINE
    return y
