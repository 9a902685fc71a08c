"""A centre on loopback, for tests and benchmarks: servers, desks without a window, and a cable that can be cut."""

import selectors
import socket
import threading
from contextlib import contextmanager, suppress

from engine.centre.follower import Follower
from engine.centre.news import CallCopied, CentreStatus
from engine.centre.publisher import Publisher
from engine.schema.events import CallEvent, Notice
from engine.schema.location import DatabaseUrl
from engine.service.service import CallService
from engine.service.state import CallBoard


@contextmanager
def serving(model, url):
    """A call service that publishes, as in `listen`. What it tells its user is in `told`."""
    service = CallService(model, lambda event: None, url)
    service.told = []
    service.publisher = Publisher(url, service, service.told.append)
    service.publisher.start()
    try:
        yield service
    finally:
        service.close()
        service.publisher.close()


class BareDesk:
    """Folds a follower's news, as the window does."""

    def __init__(self, url, desk=None):
        self.board, self.status, self.notices, self.lock = CallBoard(), CentreStatus(), [], threading.Lock()
        self.follower = Follower(url, desk, self.take)
        self.follower.start()

    def take(self, news):
        with self.lock:
            if isinstance(news, CallCopied):
                news.copy.write_to(self.board.calls[news.key], news.parts)
            elif isinstance(news, CallEvent):
                self.board.apply(news)
            elif isinstance(news, Notice):
                self.notices.append(news.text)
            else:
                self.status = news

    def labels(self):
        """By desk, of the calls in progress."""
        with self.lock:
            return {call.line: call.summary().label for call in self.board.in_progress.values()}

    def close(self):
        self.follower.close()


class Cable:
    """Carries connections to the tests' database. `cut` swallows the open ones' bytes for good, and says nothing."""

    def __init__(self, url, port):
        self._port, self._listener = port, socket.create_server(("127.0.0.1", 0))
        self.url = DatabaseUrl(url.text.replace(f":{port}/", f":{self._listener.getsockname()[1]}/"))
        self._peers, self._dead, self._closed, self.is_cut = {}, set(), False, False
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._listener, selectors.EVENT_READ)
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def _run(self):
        while not self._closed:
            for ready, _ in self._selector.select(0.02):
                if self.is_cut:
                    self._dead |= self._peers.keys()
                if ready.fileobj is self._listener:
                    near, far = self._listener.accept()[0], socket.create_connection(("127.0.0.1", self._port))
                    self._peers |= {near: far, far: near}
                    for end in (near, far):
                        self._selector.register(end, selectors.EVENT_READ)
                else:
                    self._carry(ready.fileobj)

    def _carry(self, end):
        data = b""
        with suppress(OSError):
            data = end.recv(1 << 16)
            if end not in self._dead:
                self._peers[end].sendall(data) if data else self._peers[end].shutdown(socket.SHUT_WR)
        if not data:
            self._selector.unregister(end)

    def close(self):
        self._closed = True
        self._thread.join()
        for each in (self._selector, self._listener, *self._peers):
            each.close()
