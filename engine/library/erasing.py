"""Deleting calls, and the retention limits that delete them in time."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress

from engine.library.catalogue import DAY_SECONDS
from engine.library.database import NotAllowed
from engine.library.live_saving import recover
from engine.library.sqlite import default_library_path
from engine.library.store import CallStore, DamagedCall
from engine.schema import codec
from engine.schema.queries import Expiry, InheritedRetention, Retention
from engine.schema.record import Original
from engine.schema.wording import retention_words

_BURST_SECONDS = 0.06


def delete(store: CallStore, call_ids: Iterable[int], action: str = "deleted") -> None:
    """Of each call, the audit trail keeps only who did what to its number, and when. Originals are not touched."""

    def delete_one(call_id: int) -> None:
        if (uid := store.uid_of(call_id)) is None:
            return
        originals: tuple[Original, ...] = ()
        with suppress(DamagedCall):
            originals = store.existing_call(call_id).originals
        store.tombstones.add_call(uid, originals)
        store.running.erase(uid)
        store.remove(call_id)
        store.add_to_audit(action, call_id)

    store.check_may_manage("delete calls")
    _in_bursts(store, delete_one, call_ids)


def _in_bursts(store: CallStore, erase: Callable[[int], None], call_ids: Iterable[int]) -> None:
    """So that others who want to write are never kept waiting for long."""
    waiting = deque(call_ids)
    while waiting:
        with store.database.writing():
            until = time.monotonic() + _BURST_SECONDS
            while waiting and time.monotonic() < until:
                erase(waiting.popleft())
        if waiting:
            time.sleep(_BURST_SECONDS / 2)
        else:
            store.database.make_shrinkable()
            store.database.scrub()


def retention(store: CallStore, inherited: InheritedRetention | None = None) -> Retention:
    """The library's own limits. If it has never had any, it adopts those that 0.1.0 kept for it in the settings."""
    if stored := store.database.value("SELECT retention FROM library"):
        return codec.from_json(stored, Retention)
    if inherited and store.database.owns(inherited.library_path or default_library_path()):
        set_retention(store, inherited.limits)
        return inherited.limits
    return Retention()


def set_retention(store: CallStore, limits: Retention) -> None:
    """Nothing is deleted until the next `upkeep`. Show people `expiry` first."""
    if not store.rights.set_retention:
        raise NotAllowed("only a supervisor may set the retention limits")
    with store.database.writing():
        store.database.change("UPDATE library SET retention = ?", codec.to_json(limits).decode())
        store.add_to_audit("retention set", detail=retention_words(limits))


def expiry(store: CallStore, limits: Retention) -> Expiry:
    calls, audio = _expired(store, limits)
    return Expiry(len(calls), len(set(audio) - set(calls)))


def _expired(store: CallStore, limits: Retention) -> tuple[list[int], list[int]]:
    older = "SELECT call FROM records WHERE first_stored_at < ?"
    with_audio = f"{older} AND call IN (SELECT call FROM audio UNION SELECT call FROM transcripts)"
    column = store.database.column
    return column(older, cut_off(store, limits.call_days)), column(with_audio, cut_off(store, limits.audio_days))


def upkeep(store: CallStore, inherited: InheritedRetention | None = None) -> None:
    """Applies the retention limits, and tidies up after programs that were killed. It can take long."""

    def expire_audio(call_id: int) -> None:
        what = "audio" if store.database.value("SELECT 1 FROM audio WHERE call = ?", call_id) else "words"
        if store.remove_audio(call_id):
            store.tombstones.add_audio(store.uid_of(call_id) or "")
            store.add_to_audit(f"{what} deleted by the retention limit", call_id)

    recover(store)
    if not store.rights.manage:
        return
    limits = retention(store, inherited)
    calls, audio = _expired(store, limits)
    delete(store, calls, "deleted by the retention limit")
    _in_bursts(store, expire_audio, audio)
    store.database.change("DELETE FROM pending_imports WHERE requested_at < ?", cut_off(store, limits.call_days))
    store.database.forget_dead_writers()
    store.database.scrub()


def cut_off(store: CallStore, days: int | None) -> float:
    """The Unix time before which a limit deletes things. A desk's wrong clock must not empty a shared library."""
    return store.database.now() - days * DAY_SECONDS if days else -math.inf
