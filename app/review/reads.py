"""What Review's threads read from the library for the window."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain

from engine.library import DamagedCall, Library
from engine.library.search import call_number
from engine.schema.queries import AuditEntry, Query
from engine.schema.record import CallRecord, Review
from engine.schema.statistics import Statistics
from engine.schema.timeline import Timeline
from engine.schema.words import Transcript
from widgets.review.call_table import CallIds, RecordsById
from widgets.review.library_page import LibraryTab

_AUDIT_ROWS = 500


@dataclass(frozen=True)
class Listing:
    """All that the library's page shows, as of one revision of the library."""

    revision: int
    may_manage: bool
    ids: CallIds
    rows: RecordsById
    total: int
    waiting: int
    desks: list[str]
    languages: list[str]
    statistics: Statistics | None
    audit: list[AuditEntry] | None


def read_rows(call_ids: Sequence[int], library: Library) -> RecordsById:
    rows: RecordsById = {}
    with library.database.reading():
        for call_id in call_ids:
            try:
                rows[call_id] = library.call(call_id) or "Deleted"
            except DamagedCall:
                rows[call_id] = f"Call {call_id} is damaged"
    return rows


def read_listing(query: Query, tab: LibraryTab, in_view: slice, library: Library) -> Listing:
    with library.database.reading():
        ids = library.find(query)
        return Listing(
            library.revision(),
            library.rights.manage,
            ids,
            read_rows(ids[in_view].tolist(), library),
            library.count(Query()),
            library.count(Query(needs_a_look=True)),
            library.desks(),
            library.languages(),
            library.statistics(query) if tab is LibraryTab.STATISTICS else None,
            library.audit(call_number(query.text), _AUDIT_ROWS) if tab is LibraryTab.AUDIT_TRAIL else None,
        )


def read_revision(library: Library) -> int:
    library.recover()
    return library.revision()


@dataclass(frozen=True)
class OpenCall:
    """A stored call in full, and its place in the list that it was opened from."""

    ids: CallIds
    index: int
    call: CallRecord
    timeline: Timeline
    transcript: Transcript


def read_call(library: Library, ids: CallIds, index: int) -> OpenCall | None:
    with library.database.reading():
        call = library.call(ids[index])
        return OpenCall(ids, index, call, library.timeline(call.id), library.transcript(call)) if call else None


def read_first_call(library: Library, ids: CallIds, indexes: Iterable[int]) -> OpenCall | None:
    """Passes over calls that have been deleted meanwhile, or are damaged."""
    for index in indexes:
        with suppress(DamagedCall):
            if opened := read_call(library, ids, index):
                return opened
    return None


def read_again(library: Library, opened: OpenCall) -> CallRecord | OpenCall | None:
    """Just its record if only the review has changed; otherwise all of it, or its neighbour if it has gone."""
    call = library.call(opened.call.id)
    if call and _without_review(call) == _without_review(opened.call) and library.transcript(call) == opened.transcript:
        return call
    ids, index = opened.ids, opened.index
    return read_first_call(library, ids, chain(range(index, len(ids)), range(index, -1, -1)))


def _without_review(call: CallRecord) -> CallRecord:
    """A review may erase arousal too."""
    return replace(call, review=Review(), analysis=call.analysis.with_arousal_of(()))
