"""What a follower tells its window. Importing this does not need PostgreSQL's driver."""

from dataclasses import dataclass

from engine.centre.copies import CallCopy, TimelineTail
from engine.schema.events import Event


@dataclass(frozen=True)
class CentreStatus:
    """How a window's link to the servers is doing. It is sent whenever it changes."""

    problem: str | None = None
    """Why the window is cut off."""
    desks: tuple[str, ...] = ()
    """Those that its user may see, in the wall's order."""
    served: bool | None = None
    """Whether any server is listening. None while that is not known."""
    lost: frozenset[str] = frozenset()
    """The desks that had a call on a server which has since stopped or fallen silent."""


@dataclass(frozen=True)
class CallCopied:
    """A server's call has changed."""

    key: str
    copy: CallCopy
    parts: list[TimelineTail]


News = Event | CentreStatus | CallCopied
