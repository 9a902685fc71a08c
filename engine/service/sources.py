"""Where the service's calls come from: the sound card, the phone system, and recordings."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING

from engine.errors import InputError
from engine.schema.events import Emit, ServiceStatus, SoundCardInput
from engine.sources.paced import Cue, PacedRecordings
from engine.sources.soundcard.capture import Capture
from engine.sources.telephony.addresses import format_address
from engine.sources.telephony.config import PhoneConfig

if TYPE_CHECKING:
    from engine.sources.telephony.server import PhoneSystem


class Sources:
    """Starts and stops them, for whichever thread made the service. The callbacks come on any thread."""

    def __init__(self, emit: Emit, on_change: Callable[[], None], before_phone: Callable[[], None]) -> None:
        self._emit, self._on_change, self._before_phone = emit, on_change, before_phone
        self.capture: Capture | None = None
        self.phone: PhoneSystem | None = None
        self.recordings: PacedRecordings | None = None
        self._phone_config = PhoneConfig()
        self._phone_problem: str | None = None
        self._switchboard = ThreadPoolExecutor(1, "switchboard")

    def status(self) -> ServiceStatus:
        capture, phone, recordings = self.capture, self.phone, self.recordings
        return ServiceStatus(
            input=capture.input if capture else None,
            input_problem=capture.problem if capture else None,
            phone_enabled=self._phone_config.enabled,
            phone_addresses={name: format_address(each) for name, each in phone.addresses.items()} if phone else {},
            phone_problem=self._phone_problem,
            playing=recordings is not None and recordings.playing,
        )

    def listen_to(self, wanted: SoundCardInput | None) -> None:
        if wanted != (self.capture and self.capture.input):
            if self.capture:
                self.capture.close()
            self.capture = Capture(wanted, self._emit, self._on_change) if wanted else None
            self._on_change()

    def serve(self, config: PhoneConfig) -> "Future[str | None]":
        """Returns at once. The future has what kept the phone system from starting, if anything did."""
        changed, self._phone_config = config != self._phone_config, config
        self._on_change()
        return self._switchboard.submit(self._restart_phone, config, changed)

    def _restart_phone(self, config: PhoneConfig, changed: bool) -> str | None:
        """Starting and stopping each take a good part of a second, so they have a thread of their own."""
        if self.phone and changed:
            self.phone.stop()
            self.phone = None
        self._phone_problem = None
        if config.enabled and not self.phone:
            from engine.sources.telephony.server import PhoneSystem  # most desks never need it

            try:
                phone = PhoneSystem(config, self._emit)
                self._before_phone()
                phone.start()
                self.phone = phone
            except (InputError, OSError) as error:
                self._phone_problem = str(error)
        self._on_change()
        return self._phone_problem

    def play(self, tracks: Iterable[Iterable[Cue]]) -> None:
        self.stop_playing()
        self.recordings = PacedRecordings(tracks, self._emit)
        self._on_change()

    def stop_playing(self) -> None:
        if self.recordings:
            self.recordings.close()
            self.recordings = None
            self._on_change()

    def close(self) -> None:
        self.stop_playing()
        self.listen_to(None)
        self._switchboard.shutdown()
        self._restart_phone(PhoneConfig(), changed=True)
