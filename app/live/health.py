"""Whether the engine keeps up, as seen from outside its thread."""

import logging
import time
from enum import Enum, auto

from engine.live.engine import LiveEngine

CHECK_SECONDS = 0.5
_STALL_SECONDS = 1.2
_BEHIND_SECONDS, _FAR_BEHIND_SECONDS = 0.75, 3.0
_CALM_SECONDS = 3.0

_log = logging.getLogger(__name__)


class Health(Enum):
    WELL = auto()
    BEHIND = auto()
    FAR_BEHIND = auto()
    STALLED = auto()

    @property
    def hides_readings(self) -> bool:
        return self in (Health.FAR_BEHIND, Health.STALLED)


class HealthWatch:
    def __init__(self, engine: LiveEngine) -> None:
        self.health = Health.WELL
        self.last_event_at = time.monotonic()
        self._engine = engine
        self._dropped_seconds = 0.0
        self._troubled_until = 0.0

    def check(self) -> None:
        """Every `CHECK_SECONDS`. A warning stays up for a few seconds, so that it does not flicker."""
        now, behind, dropped = time.monotonic(), self._engine.behind_seconds, self._engine.dropped_seconds
        stalled = behind > _STALL_SECONDS and now - self.last_event_at > _STALL_SECONDS
        if (behind > _BEHIND_SECONDS and not stalled) or dropped > self._dropped_seconds:
            self._troubled_until = now + _CALM_SECONDS
        self._dropped_seconds = dropped
        if stalled:
            health = Health.STALLED
        elif behind > (_STALL_SECONDS if self.health.hides_readings else _FAR_BEHIND_SECONDS):
            health = Health.FAR_BEHIND
        else:
            health = Health.BEHIND if now < self._troubled_until else Health.WELL
        if health is not self.health:
            _log.info(f"The engine is {health.name}")
        self.health = health
