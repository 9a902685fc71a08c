"""Which call is on the screen, as calls come and go. No Qt."""

from engine.schema.events import Origin
from engine.service.state import CallBoard, LiveCall


class CallFocus:
    """Chooses the call to show. This desk's own call always takes the screen, and no real call stays after its end."""

    def __init__(self, board: CallBoard, desk: str | None) -> None:
        self._board, self._desk = board, desk
        self.shown: LiveCall | None = None
        self.last: LiveCall | None = None
        """The real call that was last on the screen. Until the next, it can be kept, corrected and replayed."""
        self.follows_recordings = False
        """Recordings are playing one after another, and each is shown as it begins."""

    @property
    def desk_call(self) -> LiveCall | None:
        """This desk's own call in progress. If the phone system has two open here, it is the later."""
        own = filter(self.is_own, self._board.in_progress.values())
        return max(own, key=lambda call: call.started_at, default=None)

    @property
    def keys(self) -> tuple[str, ...]:
        """Of the calls that the service must not let go of."""
        return tuple(call.key for call in (self.shown, self.last) if call)

    def is_own(self, call: LiveCall) -> bool:
        return call.origin is Origin.SOUND_CARD or (call.origin is Origin.SERVER and call.line == self._desk)

    def show(self, call: LiveCall | None) -> None:
        self.shown = call
        if call and call.origin.real:
            self.last = None

    def began(self, call: LiveCall) -> None:
        if self.is_own(call):
            self.follows_recordings = False
            self.show(call)
        elif call.origin.real:
            if self.shown is None and self.last and self.last.line == call.line:
                self.show(call)
        elif self.follows_recordings:
            self.show(call)

    def ended(self, call: LiveCall) -> None:
        if call.origin.real and (call is self.shown or self.is_own(call)):
            self.last = call
        if call is self.shown and (call.origin.real or not self.follows_recordings):
            self.show(self.desk_call)

    def forgotten(self, call: LiveCall) -> None:
        if call is (self.shown or self.last):
            self.last = None
            self.show(self.desk_call)
        elif call is self.last:
            self.last = None
