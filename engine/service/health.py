"""Whether the analysis keeps up, as seen from outside its thread."""

import logging
import time

from engine.schema.events import Health
from engine.service.worker import AnalysisWorker

CHECK_SECONDS = 0.5
_STALL_SECONDS = 1.2
_BEHIND_SECONDS, _FAR_BEHIND_SECONDS = 0.75, 3.0
_CALM_SECONDS = 3.0

_log = logging.getLogger(__name__)


class HealthWatch:
    """Tells a passing delay from an overload, and both from a stall."""

    def __init__(self, worker: AnalysisWorker) -> None:
        self.health = Health.WELL
        self._worker = worker
        self._dropped_seconds = 0.0
        self._troubled_until = 0.0

    def check(self) -> None:
        """Every `CHECK_SECONDS`. A warning stays up for a few seconds, so that it does not flicker."""
        now, behind, dropped = time.monotonic(), self._worker.behind_seconds, self._worker.dropped_seconds
        stalled = behind > _STALL_SECONDS and now - self._worker.last_event_at > _STALL_SECONDS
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
            _log.info(f"The analysis is {health.name}")
        self.health = health
