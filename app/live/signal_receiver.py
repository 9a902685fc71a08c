"""The window's end of `callerscope signal`."""

import json
import sys
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtNetwork import QLocalServer, QLocalSocket

from app.live.actions import CallActions
from app.live.session import LiveSession
from app.signals import MOST_BYTES, SIGNALS, address
from engine.errors import InputError
from engine.schema import codec
from engine.schema.commands import Correct, EndCall, Keep, NameIncident
from engine.schema.record import MOST_INCIDENT_CHARACTERS
from engine.schema.wording import NOUNS
from engine.service.state import LiveCall

_LABELS = {noun.lower(): label for label, noun in NOUNS.items()}
_RETRY_MS = 2000


class SignalReceiver(QObject):
    """Takes signals from the same user's programs. Of several windows, the first that takes live calls does."""

    strip_wanted = Signal()

    def __init__(self, parent: QObject, session: LiveSession, actions: CallActions) -> None:
        super().__init__(parent)
        self._session, self._actions = session, actions
        self.server = QLocalServer(self, socketOptions=QLocalServer.SocketOption.UserAccessOption)
        self.server.newConnection.connect(self._accept)
        self._timer = QTimer(self, interval=_RETRY_MS)
        self._timer.timeout.connect(self._listen)
        self._timer.start()
        self._listen()

    def close(self) -> None:
        self._timer.stop()
        self.server.close()

    def _listen(self) -> None:
        if not self._session.takes_calls:
            self.server.close()
        elif not self.server.isListening() and not _answered_elsewhere():
            if sys.platform != "win32":
                Path(address()).parent.mkdir(parents=True, exist_ok=True)
            if not self.server.listen(address()):  # it replaces a socket that a crash left behind
                self._timer.stop()
                self._session.say(f"`callerscope signal` cannot reach this window: {self.server.errorString()}")

    def _accept(self) -> None:
        while client := self.server.nextPendingConnection():
            client.setReadBufferSize(MOST_BYTES)
            client.disconnected.connect(client.deleteLater)
            client.readyRead.connect(partial(self._answer, client))

    def _answer(self, client: QLocalSocket) -> None:
        if not client.canReadLine() and client.bytesAvailable() < MOST_BYTES:
            return
        problem = ""
        try:
            self._obey(*codec.from_json(bytes(client.readAll().data()), tuple[str, str]))
        except codec.DecodeError:
            problem = "the signal is too long, or cannot be read"
        except InputError as error:
            problem = str(error)
        client.write(json.dumps(problem).encode())
        client.disconnectFromServer()

    def _obey(self, name: str, incident: str) -> None:
        """Unlike a key, most signals state a fact, so that a pedal which bounces does not undo itself."""
        session, actions, incident = self._session, self._actions, incident.strip()
        if incident and name not in ("start", "incident"):
            raise InputError(f"{name} takes no incident number")
        if len(incident) > MOST_INCIDENT_CHARACTERS or not incident.isprintable():
            raise InputError(f"an incident number is one line of up to {MOST_INCIDENT_CHARACTERS} characters")
        match name:
            case "start" if session.status.input:
                actions.start_call(incident)
            case "start" if session.desk and not session.desk_call:
                raise InputError("the phone system has not begun a call at this desk")
            case "end" | "replay" | "speaking" if session.desk or (session.subject and not actions.can_replay):
                raise InputError(f"{name} does not work on a call that a server hears")
            case "start" if not (session.shown and session.shown.origin.real):
                raise InputError("no call is open. The phone system starts its own calls: open one under Lines")
            case "start" | "incident":
                if name == "incident" and not incident:
                    raise InputError("give the incident number")
                session.send(NameIncident(self._call().key, incident or self._call().marks.incident))
            case "end":
                if call := session.desk_call:  # it may have ended by itself
                    session.send(EndCall(call.key))
            case "rejoin" if not actions.rejoinable:
                raise InputError("there is no call to rejoin")
            case "rejoin":
                actions.rejoin()
            case "keep" | "unkeep":
                session.send(Keep(self._call().key, name == "keep"))
            case "replay":
                self._call()
                actions.replay()
            case "swap" if not actions.can_swap:
                raise InputError("there are no voices to swap")
            case "swap":
                actions.swap_roles()
            case "speaking" | "listening":
                actions.set_own_speech(name == "speaking")
            case "strip":
                self.strip_wanted.emit()
            case _ if name in SIGNALS:
                session.send(Correct(self._call().key, _LABELS.get(name)))
            case _:
                raise InputError(f"this window knows no signal called {name}")

    def _call(self) -> LiveCall:
        if (call := self._session.subject) and call.origin.real:
            return call
        raise InputError("there is no call")


def _answered_elsewhere() -> bool:
    probe = QLocalSocket()
    probe.connectToServer(address())
    return probe.waitForConnected(200)
