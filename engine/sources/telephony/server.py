"""The phone system as the rest of the product sees it: it opens calls on a `LiveEngine`."""

import logging
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self

from engine.errors import InputError
from engine.live.engine import LiveEngine
from engine.live.feed import Feed
from engine.schema.voices import CallSetup
from engine.sources.telephony.addresses import Address
from engine.sources.telephony.config import PhoneConfig
from engine.sources.telephony.events import Audio, Count, Details, Ended, Event, Notice, Opened, Roles, Totals
from engine.units import RATE_HZ

_STOP_SECONDS = 5.0
_RESTART_SECONDS = 1.0

_log = logging.getLogger(__name__)


class PhoneSystem:
    """`on_notice` is given what a telephony engineer should know, such as a refused peer, on this object's thread."""

    def __init__(
        self, engine: LiveEngine, config: PhoneConfig, on_notice: Callable[[str], None] = _log.warning
    ) -> None:
        self.addresses: dict[str, Address] = {}
        """Where it listens, by the name of the setting."""
        self.counters = {str(count): 0 for count in Count}
        """Up to half a second old, and final after `stop`."""
        self._engine, self._config, self._on_notice = engine, config, on_notice
        self._feeds: dict[int, Feed] = {}
        self._process: subprocess.Popen[bytes] | None = None
        self._thread: threading.Thread | None = None
        self._stopping = threading.Event()
        self._launching = threading.Lock()

    def start(self) -> None:
        """Returns once it is listening, or raises `InputError`."""
        self._stopping.clear()
        self._launch()
        self._thread = threading.Thread(target=self._run, name="phone", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Ends its calls on the engine, after all the audio that has come."""
        self._stopping.set()
        with self._launching:
            process, thread, self._thread = self._process, self._thread, None
        if process and process.stdin and thread:
            process.stdin.close()
            thread.join(_STOP_SECONDS)
            process.kill()
            thread.join()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _launch(self) -> None:
        # It must import this same package, and never a folder called engine where the user happens to be.
        search = filter(None, (str(Path(__file__).parents[3]), os.environ.get("PYTHONPATH")))
        self._process = process = subprocess.Popen(
            [sys.executable, "-P", "-m", "engine.sources.telephony.network"],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(search)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        assert process.stdin
        with suppress(OSError):
            pickle.dump(self._config, process.stdin)
            process.stdin.flush()
        answer = self._next_message()
        if not isinstance(answer, dict):
            self._reap()
            raise answer if isinstance(answer, InputError) else InputError("the phone system could not start")
        self.addresses = answer

    def _next_message(self) -> object:
        """None once the process has gone."""
        assert self._process and self._process.stdout
        try:
            return pickle.load(self._process.stdout)
        except (EOFError, pickle.UnpicklingError):
            return None

    def _reap(self) -> None:
        assert self._process
        with suppress(OSError), self._process:  # closes its pipes, and waits
            self._process.kill()

    def _run(self) -> None:
        while True:
            while isinstance(events := self._next_message(), list):
                for event in events:
                    self._apply(event)
            self._reap()
            while self._feeds:
                self._feeds.popitem()[1].end()
            if not self._restart():
                return

    def _restart(self) -> bool:
        if not self._stopping.is_set():
            self._on_notice("the phone system stopped unexpectedly, which ended its calls; starting it again")
        said = ""
        while not self._stopping.wait(_RESTART_SECONDS):
            try:
                with self._launching:
                    if not self._stopping.is_set():
                        self._launch()
                        return True
            except (InputError, OSError) as error:
                if str(error) != said:
                    self._on_notice(said := str(error))
        return False

    def _apply(self, event: Event) -> None:
        match event:
            case Audio():
                self._feeds[event.key].push(event.samples)
            case Opened():
                setup = CallSetup(RATE_HZ, event.channels, event.sides)
                self._feeds[event.key] = self._engine.open_call(event.call_id, event.line, setup)
            case Roles():
                self._feeds[event.key].set_roles(event.sides, event.caller_channel)
            case Details():
                self._feeds[event.key].set_details(event.number or None, event.codec or None, event.loss)
            case Ended():
                self._feeds.pop(event.key).end()
            case Notice():
                self._on_notice(event.text)
            case Totals():
                self.counters = event.counts
