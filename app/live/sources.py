"""Where calls come from: the sound card, the phone system, and recordings."""

import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from app.settings import Settings
from engine.errors import InputError
from engine.live.capture import Capture, Input
from engine.live.engine import LiveEngine
from engine.live.recordings import Cue, PacedRecordings
from engine.sources.soundcard.own_sound import OwnSound
from engine.sources.telephony.config import PhoneConfig

if TYPE_CHECKING:
    from engine.sources.telephony.server import PhoneSystem


def chosen_input(settings: Settings) -> Input | None:
    if settings.input_device is None:
        return None
    return Input(
        settings.input_device, settings.input_channel, settings.input_sides, settings.line_name, settings.quiet_seconds
    )


class Sources:
    """Belongs to the window's thread. The callbacks come on the sources' own."""

    def __init__(
        self, engine: LiveEngine, own_sound: OwnSound, on_problem: Callable[[], None], on_message: Callable[[str], None]
    ) -> None:
        self._engine, self._on_problem, self._on_message = engine, on_problem, on_message
        self._own_sound = own_sound
        self.capture: Capture | None = None
        self.phone: PhoneSystem | None = None
        self.recordings: PacedRecordings | None = None
        self.cues: dict[str, Cue] = {}
        """By call id, until the call has opened."""
        self.phone_config = PhoneConfig()
        self.phone_notice: str | None = None
        """The last thing that a telephony engineer should know."""
        self._switchboard = ThreadPoolExecutor(1, "switchboard")
        self._phone_problem: str | None = None

    @property
    def problems(self) -> list[str]:
        lost = self.capture.problem if self.capture else None
        return list(filter(None, (lost and f"{lost} Capture resumes when it is back.", self._phone_problem)))

    @property
    def playing(self) -> bool:
        return self.recordings is not None and self.recordings.playing

    def listen_to(self, wanted: Input | None) -> None:
        if wanted != (self.capture and self.capture.input):
            if self.capture:
                self.capture.close()
            self.capture = Capture(self._engine, wanted, self._on_problem, self._own_sound) if wanted else None

    def serve(self, config: PhoneConfig) -> None:
        if config != self.phone_config or self._phone_problem:
            self.phone_config = config
            self._switchboard.submit(self._restart_phone, config)

    def _restart_phone(self, config: PhoneConfig) -> None:
        """Starting and stopping each take a good part of a second, so they have a thread of their own."""
        if self.phone:
            self.phone.stop()
        self.phone = self._phone_problem = self.phone_notice = None
        if config.enabled:
            from engine.sources.telephony.server import PhoneSystem  # most desks never need it

            try:
                phone = PhoneSystem(self._engine, config, self._note)
                phone.start()
                self.phone = phone
            except (InputError, OSError) as error:
                self._phone_problem = f"The phone system is not connected: {error}"

    def _note(self, notice: str) -> None:
        self.phone_notice = f"At {time.strftime('%H:%M')}, {notice}"

    def play(self, tracks: Iterable[Iterable[Cue]]) -> None:
        self.stop_playing()
        self.recordings = PacedRecordings(self._engine, tracks, self._announce, self._on_message)

    def stop_playing(self) -> None:
        if self.recordings:
            self.recordings.close()
        self.recordings = None

    def close(self) -> None:
        self.stop_playing()
        self.listen_to(None)
        self.serve(PhoneConfig())
        self._switchboard.shutdown()

    def _announce(self, cue: Cue) -> None:
        self.cues[cue.call_id] = cue
