"""What has been deleted, so that no bundle or nightly import brings it back. Only hashes are kept: no name or path."""

import hashlib
import os
from dataclasses import replace
from pathlib import Path

from engine.library.database import Database
from engine.library.rows import content_key
from engine.schema import codec
from engine.schema.record import Original


def _digest(kind: str, key: str | Path) -> str:
    return hashlib.sha256(os.fsencode(f"{kind}:{key}")).hexdigest()


class Tombstones:
    """The marks that deleted calls and expired audio leave in a library."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add_call(self, uid: str, originals: tuple[Original, ...]) -> None:
        for digest in self._call_digests(uid, originals):
            self._database.put("tombstones", digest=digest, file=None)
        for original in originals:
            nameless = codec.to_json(replace(original, path=Path())).decode()
            self._database.put("tombstones", digest=_digest("file", original.path), file=nameless)

    def remove_call(self, uid: str, originals: tuple[Original, ...]) -> None:
        for digest in (*self._call_digests(uid, originals), *(_digest("file", each.path) for each in originals)):
            self._database.change("DELETE FROM tombstones WHERE digest = ?", digest)

    def has_call(self, uid: str, originals: tuple[Original, ...] = ()) -> bool:
        return any(map(self._has, self._call_digests(uid, originals)))

    def file_at(self, path: Path) -> Original | None:
        """What was at this path when its call was deleted."""
        nameless = self._database.value("SELECT file FROM tombstones WHERE digest = ?", _digest("file", path))
        return nameless and replace(codec.from_json(nameless, Original), path=path)

    def add_audio(self, uid: str) -> None:
        self._database.put("tombstones", digest=_digest("audio", uid), file=None)

    def has_audio(self, uid: str) -> bool:
        return self._has(_digest("audio", uid))

    def _has(self, digest: str) -> bool:
        return bool(self._database.value("SELECT 1 FROM tombstones WHERE digest = ?", digest))

    def _call_digests(self, uid: str, originals: tuple[Original, ...]) -> list[str]:
        return [_digest("call", key) for key in (uid, content_key(originals)) if key]
