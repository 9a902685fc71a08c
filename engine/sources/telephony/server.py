"""The phone system as the rest of the product sees it: a source of calls."""

import threading
from collections.abc import Iterator
from typing import Any

from engine.errors import InputError
from engine.schema.events import CallEnded, CallOpened, Emit, Notice, Origin
from engine.sources.telephony import network
from engine.sources.telephony.addresses import Address
from engine.sources.telephony.config import PhoneConfig
from engine.workers import Child

_STOP_SECONDS = 5.0
_RESTART_SECONDS = 1.0


class PhoneSystem:
    """Runs the network process, starts it again if it dies, and passes its events on from a thread of its own."""

    def __init__(self, config: PhoneConfig, emit: Emit) -> None:
        self.addresses: dict[str, Address] = {}
        """Where it listens, by the name of the setting."""
        self.counters: dict[str, int] = {}
        """By `PhoneCounter`. As of the last event, and final after `stop`."""
        self._config, self._emit = config, emit
        self._stopping = threading.Event()
        self._launching = threading.Lock()

    def start(self) -> None:
        """Returns once it is listening, or raises `InputError`."""
        self._thread = threading.Thread(target=self._run, args=(self._launch(),), name="phone", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Ends its calls, after all the audio that has come."""
        self._stopping.set()
        with self._launching:
            self.process.stop(_STOP_SECONDS)
        self._thread.join()

    def _launch(self) -> Iterator[Any]:
        self.process = Child(network.serve, self._config)
        reports = self.process.messages()
        if (addresses := next(reports, None)) is None:
            self.process.result()  # raises the cause, if it gave one
            raise InputError("the phone system could not start")
        self.addresses = addresses
        return reports

    def _run(self, reports: Iterator[Any] | None) -> None:
        while reports:
            open_calls = set()
            for events, self.counters in reports:
                for event in events:
                    if isinstance(event, CallOpened):
                        open_calls.add(event.key)
                    elif isinstance(event, CallEnded):
                        open_calls.remove(event.key)
                    self._emit(event)
            for key in open_calls:
                self._emit(CallEnded(key, interrupted=True))
            reports = self._restart()

    def _restart(self) -> Iterator[Any] | None:
        said = "the phone system stopped unexpectedly, which ended its calls; starting it again"
        if not self._stopping.is_set():
            self._emit(Notice(Origin.PHONE, said))
        while not self._stopping.wait(_RESTART_SECONDS):
            try:
                with self._launching:
                    if not self._stopping.is_set():
                        return self._launch()
            except (InputError, OSError) as error:
                if str(error) != said:
                    self._emit(Notice(Origin.PHONE, said := str(error)))
        return None
