"""Saves live calls from their journals, recovers those whose program was killed, and moves them between libraries."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from engine.library.database import LibraryError, NotAllowed
from engine.library.journal import JournalEntry, SavedCall
from engine.library.store import CallStore, DamagedCall
from engine.schema import codec
from engine.schema.record import CallRecord, CallStatus, Review
from engine.schema.words import Transcript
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
            if call_id and entry.audio is None:
                erased += store.remove_audio(call_id)
            if entry.first_sample == 0:
                erased += store.running.erase_audio(entry.uid)
            with _for_desk(entry.record.desk):
                if _is_final(entry):
                    erased += bool(call_id and entry.record.review.operator.roles)  # the arousal of a new operator
                    call_id = _store_ended(store, entry.record, codec.to_msgpack(entry.part), flac, entry.heard)
                else:
                    store.running.append(entry)
            saved[entry.uid] = SavedCall(call_id, entry.audio is not None)
    if erased:
        store.database.scrub()
    return saved


@contextmanager
def _for_desk(desk: str) -> Iterator[None]:
    try:
        yield
    except NotAllowed as error:
        advice = "see `callerscope roles --sound-card`"
        raise NotAllowed(f"your user may not save this call of the desk “{desk}”: {advice}") from error


def _store_ended(store: CallStore, call: CallRecord, packed: bytes, flac: bytes | None, heard: Transcript) -> int:
    """It replaces an earlier version, as after a rejoin, but for what has been said in Review."""
    call_id, review = store.id_with_uid(call.uid), Review()
    with suppress(DamagedCall):
        review = earlier.review if (earlier := store.call(call_id)) else review
    answers = review.operator.over(call.review.operator) if review.operator.afterwards else call.review.operator
    call = replace(call, id=call_id or 0, review=replace(review, operator=answers))
    call_id = store.save(call, packed, flac)
    store.save_words(call_id, heard)
    store.audit_review(replace(call, review=review), replace(call, id=call_id))
    store.running.erase(call.uid)
    return call_id


def move_calls(source: CallStore, target: CallStore) -> int:
    """Moves the live calls that a local library lists into another, and returns how many it has moved.

    Each leaves the source only once the target has it, and is known by its uid, so this can stop anywhere and rerun.
    One that the user may not save stays, and `NotAllowed` is raised when the others have gone.
    """
    moved, refusal = 0, None
    for call_id in source.database.column("SELECT id FROM calls ORDER BY id"):
        try:
            with suppress(DamagedCall):
                moved += _move_call(source, target, call_id)
        except NotAllowed as error:
            refusal = error
    if moved:
        source.database.scrub()
    if refusal:
        raise refusal
    return moved


def _move_call(source: CallStore, target: CallStore, call_id: int) -> int:
    with source.database.reading():
        if (call := source.call(call_id)) is None:
            return 0
        packed, flac, heard = source.packed_timeline(call_id), source.flac(call_id), source.transcript(call)
    with target.database.writing(), _for_desk(call.desk):
        if not target.tombstones.has_call(call.uid):
            if flac is None and (earlier_id := target.id_with_uid(call.uid)):
                target.remove_audio(earlier_id)
            _store_ended(target, call, packed, flac, heard)
    with source.database.writing():  # if it has been saved again meanwhile, it goes next time
        return source.remove(call_id) if source.call(call_id) == call else 0


def recover(store: CallStore) -> None:
    """Lists, as interrupted, the calls whose program has gone. If that cannot be written now, they wait."""
    with suppress(LibraryError):
        store.erase_stale_arousal()
        for uid in (abandoned := store.running.abandoned()):
            with store.database.writing():
                if uid not in store.running.abandoned():  # its writer is back
                    continue
                if entry := store.running.as_interrupted(uid):
                    save_live(store, [entry])
                store.running.erase(uid)
        if abandoned:
            store.database.forget_dead_writers()


def _is_final(entry: JournalEntry) -> bool:
    return entry.record is None or entry.record.status is not CallStatus.RUNNING


def _flac(entry: JournalEntry) -> bytes | None:
    return to_flac(entry.audio) if _is_final(entry) and entry.audio is not None and len(entry.audio) else None
