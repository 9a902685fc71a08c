"""Saves live calls from their journals, and recovers those whose program was killed."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from engine.library.database import LibraryError
from engine.library.journal import JournalEntry, SavedCall
from engine.library.store import CallStore, DamagedCall
from engine.schema import codec
from engine.schema.record import CallStatus, Review
from engine.sources.files.flac import to_flac


def save_live(store: CallStore, entries: Sequence[JournalEntry]) -> dict[str, SavedCall]:
    """All or none. Keep the library open while calls run, or they count as interrupted.

    Returns what is now saved of each call, by its uid. One that was withdrawn or deleted is left out.
    """
    # Entries can queue up, as on a full disk. What has been taken back since must not reach the disk at all.
    last_whole = {e.uid: place for place, e in enumerate(entries) if _is_final(e)}
    last_unkept = {e.uid: place for place, e in enumerate(entries) if e.audio is None}
    entries = [
        replace(entry, audio=None, first_sample=0) if place < last_unkept.get(entry.uid, 0) else entry
        for place, entry in enumerate(entries)
        if place >= last_whole.get(entry.uid, 0)
    ]
    flacs = [_flac(entry) for entry in entries]  # before the write lock is taken
    saved, erased = {}, 0
    with store.database.writing():
        for entry, flac in zip(entries, flacs, strict=True):
            call_id = store.id_with_uid(entry.uid)
            if entry.record is None or store.tombstones.has_call(entry.uid):
                erased += store.running.erase(entry.uid) + (call_id is not None and store.remove(call_id))
                continue
            if entry.audio is None:
                erased += store.remove_audio(call_id)
            if entry.first_sample == 0:
                erased += store.running.erase_audio(entry.uid)
            if _is_final(entry):
                erased += bool(call_id and entry.record.review.operator.roles)  # the arousal of a new operator
                call_id = _store_ended(store, entry, call_id, flac)
            else:
                store.running.append(entry)
            saved[entry.uid] = SavedCall(call_id, entry.audio is not None)
    if erased:
        store.database.scrub()
    return saved


def _store_ended(store: CallStore, entry: JournalEntry, call_id: int | None, flac: bytes | None) -> int:
    """It replaces an earlier version, as after a rejoin, but for what a supervisor has said."""
    assert entry.record
    review = Review()
    with suppress(DamagedCall):
        review = earlier.review if (earlier := store.call(call_id)) else review
    call = replace(entry.record, id=call_id or 0, review=replace(review, operator=entry.record.review.operator))
    call_id = store.save(call, codec.to_msgpack(entry.part), flac)
    store.save_words(call_id, entry.heard)
    store.audit_review(replace(call, review=review), replace(call, id=call_id))
    store.running.erase(entry.uid)
    return call_id


def recover(store: CallStore) -> None:
    """Lists, as interrupted, the calls whose program has gone. If that cannot be written now, they wait."""
    with suppress(LibraryError):
        for uid in (abandoned := store.running.abandoned()):
            with store.database.writing():
                if entry := store.running.as_interrupted(uid):
                    save_live(store, [entry])
                store.running.erase(uid)
        if abandoned:
            store.database.forget_dead_writers()


def _is_final(entry: JournalEntry) -> bool:
    return entry.record is None or entry.record.status is not CallStatus.RUNNING


def _flac(entry: JournalEntry) -> bytes | None:
    return to_flac(entry.audio) if _is_final(entry) and entry.audio is not None and len(entry.audio) else None
