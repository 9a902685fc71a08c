"""What lists filter, sort and count by, for every call, in memory.

Each call's facts are stored as one small packed row. A million load in a single query, and after that only those that
have changed, so a filter is arithmetic on arrays and is the same on either database.
"""

import hashlib
import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.library.database import Database
from engine.schema.queries import SortKey
from engine.schema.record import CallRecord, DateSource

Ids = NDArray[np.int64]

DAY_SECONDS = 86_400
MOST_NAME_CHARACTERS = 255
"""Of a name or a desk, lists use no more than this, which fits in an index."""
# Both are part of the stored format: a change needs a migration, but for a word added at the end.
FACTS = np.dtype(
    [
        ("recorded_at", "<f8"),
        ("desk", "<i8"),
        ("seconds", "<f4"),
        ("confidence", "<f4"),
        ("language", "<u4"),
        *((name, "u1") for name in ("answer", "label", "people_label", "state", "age_group", "arousal")),
        *((name, "?") for name in ("needs_a_look", "timed", "profile_corrected")),
    ]
)
_PACKED = np.dtype(("V", FACTS.itemsize))  # copied whole, which is quicker than field by field
WORDS = (
    "",
    *("female", "male", "child", "uncertain", "no_speech"),
    *("unreviewed", "confirmed", "corrected"),
    *("adult", "older", "calm", "raised"),
)


def desk_code(desk: str) -> int:
    return int.from_bytes(
        hashlib.sha256(desk[:MOST_NAME_CHARACTERS].encode(errors="replace")).digest()[:8], signed=True
    )


def language_code(language: str | None) -> int:
    return int.from_bytes((language or "").encode()[:4], "little")


def language_of(code: int) -> str | None:
    return code.to_bytes(4, "little").rstrip(b"\0").decode(errors="replace") or None


def pack_facts(call: CallRecord) -> bytes:
    profile = call.profile
    words = (call.standing_label, call.label, call.review.label, call.state, profile.age_group, profile.arousal)
    facts = (
        call.recorded_at.timestamp(),
        desk_code(call.desk),
        call.seconds,
        -1 if call.confidence is None else call.confidence,
        language_code(profile.language),
        *(WORDS.index(word or "") for word in words),
        call.needs_a_look,
        call.dated_by not in (DateSource.HEADER_DAY, DateSource.NAME_DAY),
        call.profile_corrected,
    )
    return np.array(facts, FACTS).tobytes()


def numbers(listed: str | bytes | None) -> Ids:
    """From the dialect's `listed`: one long value is fetched many times faster than a row for each."""
    if isinstance(listed, bytes):
        return np.frombuffer(listed, ">i4").astype(np.int64)
    return np.fromstring(listed or "", np.int64, sep=",")


class Catalogue:
    """The facts of every call that the user may see, in the order of their ids. Use it within one transaction."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.ids, self.facts = np.zeros(0, np.int64), np.zeros(0, FACTS)
        self._revision, self._basis = -1, (-1, -1)
        self._orders: dict[SortKey, Ids] = {}
        self.desks: dict[int, str] = {}
        """By their codes."""

    def refresh(self) -> None:
        ((removals, revision),) = self.database.rows("SELECT removals, revision FROM library")
        basis = (removals, self.database.upsets)
        if basis != self._basis or (revision != self._revision and not self._take_in_changes()):
            self.ids, self.facts = self._fetch("")
            self._orders, self.desks = {}, {}
            self._name_desks(self.ids, self.facts)
        self._revision, self._basis = revision, basis

    def _fetch(self, where: str) -> tuple[Ids, NDArray[Any]]:
        listed, joined = self.database.dialect["listed"].format("call"), self.database.dialect["joined"].format("facts")
        ((listed_ids, packed),) = self.database.rows(f"SELECT {listed}, {joined} FROM catalogue {where}")
        ids, facts = numbers(listed_ids), np.frombuffer(packed or b"", FACTS)
        order = np.argsort(ids, kind="stable")
        return ids[order], facts.take(order)

    def _take_in_changes(self) -> bool:
        """New calls go at the end. Returns False if an older one has come into view, as by a change of its desk."""
        ids, facts = self._fetch(f"WHERE revision > {self._revision}")
        known = np.searchsorted(ids, self.ids[-1] if len(self.ids) else 0, "right")
        places = np.searchsorted(self.ids, ids[:known])
        if not np.array_equal(self.ids[places], ids[:known]):
            return False
        self.facts[places] = facts[:known]
        if known < len(ids):
            self.ids = np.concatenate([self.ids, ids[known:]])
            self.facts = np.concatenate([self.facts.view(_PACKED), facts[known:].view(_PACKED)]).view(FACTS)
        if len(ids):
            self._orders = {}
            self._name_desks(ids, facts)
        return True

    def _name_desks(self, ids: Ids, facts: NDArray[Any]) -> None:
        codes, firsts = np.unique(facts["desk"], return_index=True)
        for code, call_id in zip(codes.tolist(), ids[firsts].tolist(), strict=True):
            if code not in self.desks:
                self.desks[code] = self.database.value("SELECT desk FROM calls WHERE id = ?", call_id)

    def order(self, key: SortKey) -> Ids:
        """The places of all the calls, rising by that key and then by id."""
        if key is SortKey.NAME and key not in self._orders:
            dialect = self.database.dialect
            named = f"SELECT id FROM calls ORDER BY {dialect['caseless'].format('name')}, id"
            ids = numbers(self.database.value(f"SELECT {dialect['listed'].format('id')} FROM ({named}) AS named"))
            self._orders[key] = self.places(ids)
        elif key not in self._orders:
            self._orders[key] = np.argsort(self.facts[key], kind="stable")
        return self._orders[key]

    def places(self, ids: Ids) -> Ids:
        """Of those among these ids that are here, in their order."""
        table = np.full(self.ids.max(initial=0) + 2, -1)
        table[self.ids] = np.arange(len(self.ids))
        places = table[ids.clip(0, len(table) - 1)]
        return places[places >= 0]


def distinct(values: NDArray[Any]) -> NDArray[Any]:
    values = np.sort(values)
    return np.append(values[:1], values[1:][values[1:] != values[:-1]])


def local_seconds(unix_times: NDArray[np.float64]) -> Ids:
    """Since 1970 on the local clock. The zone is looked up once a day, and for each call on a day when it changes."""
    times = np.nan_to_num(unix_times).clip(0, 2**32).astype(np.int64)
    days = times // DAY_SECONDS
    at_midnight = np.zeros(days.max(initial=0) + 2, np.int64)
    used = np.flatnonzero(np.bincount(days))
    for day in np.union1d(used, used + 1).tolist():
        at_midnight[day] = _utc_offset(day * DAY_SECONDS)
    offsets = at_midnight[days]
    changing = np.flatnonzero((np.diff(at_midnight) != 0)[days])
    offsets[changing] = [_utc_offset(each) for each in times[changing].tolist()]
    return times + offsets


def _utc_offset(unix_time: int) -> int:
    return time.localtime(max(unix_time, DAY_SECONDS)).tm_gmtoff  # Windows cannot place local times before 1970
