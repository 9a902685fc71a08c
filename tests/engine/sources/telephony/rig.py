"""The network process's workings, with no sockets and a clock that the test turns."""

import itertools

import numpy as np

from engine.schema.events import AudioArrived, CallEnded, CallOpened, DetailsChanged, SidesChanged
from engine.sources.telephony.call import OpenCalls
from engine.sources.telephony.config import PhoneConfig
from engine.sources.telephony.outbox import Outbox
from engine.sources.telephony.plain import PlainRtp
from engine.sources.telephony.signalling import Signalling, SipLink

PEER = ("127.0.0.1", 40000)
PLAIN = 5004


class Ports:
    def __init__(self):
        self.receivers, self.most, self._numbers = {}, 1000, itertools.cycle(range(20000, 60000, 2))
        self.reports = []

    def open(self, host, receiver):
        if len(self.receivers) >= self.most:
            return None
        self.receivers[number := next(self._numbers)] = receiver
        return number

    def send_report(self, number, data, to):
        self.reports.append((number, data, to))

    def release(self, number):
        del self.receivers[number]

    def poll(self, now):
        pass


class Rig:
    def __init__(self, **settings):
        config = PhoneConfig(**settings)
        self.now, self.outbox, self.ports, self.sent = 1000.0, Outbox(), Ports(), []
        self.counts, self.calls = self.outbox.counts, OpenCalls(self.outbox)
        self.signalling, self.plain = Signalling(config, self.calls, self.ports), PlainRtp(self.calls, config.sides)

    def send(self, data):
        """The response, if there is one."""
        before = len(self.sent)
        link = SipLink("udp", PEER, ("127.0.0.1", 5060), lambda data, to: self.sent.append((data, to)))
        self.signalling.receive(data, link, self.now)
        return self.sent[-1][0] if len(self.sent) > before else None

    def ask(self, dialog, method, *arguments, **options):
        status = dialog.read(self.send(dialog.request(method, *arguments, **options)))
        if method == "INVITE":
            self.send(dialog.request("ACK"))
        return status

    def deliver(self, port, data, source=PEER):
        (self.plain.receiver if port == PLAIN else self.ports.receivers[port]).deliver(data, source, self.now)

    def play(self, streams, step=0.02):
        """Each port's packets, one a step. None is a step without one."""
        for row in itertools.zip_longest(*streams.values()):
            for port, data in zip(streams, row, strict=True):
                if data is not None:
                    self.deliver(port, data)
            self.wait(step)

    def wait(self, seconds, step=0.02):
        for _ in range(max(1, round(seconds / step))):
            self.now += min(step, seconds)
            for part in (self.signalling, self.plain, self.calls):
                part.tick(self.now)

    def close(self):
        self.signalling.close(self.now)
        self.plain.close(self.now)
        self.calls.tick(self.now, hurry=True)

    def events(self, kind):
        return [event for event in self.outbox.events if isinstance(event, kind)]

    def keys(self):
        return [event.key for event in self.events(CallOpened)]

    def ended(self):
        """The calls that have ended, each by its place in the order of opening."""
        return [self.keys().index(event.key) for event in self.events(CallEnded)]

    def details(self, call=0):
        return [event.details for event in self.events(DetailsChanged) if event.key == self.keys()[call]][-1]

    def caller_channels(self, call=0):
        return [event.caller_channel for event in self.events(SidesChanged) if event.key == self.keys()[call]]

    def audio(self, call=0):
        key = self.keys()[call]
        return np.concatenate([event.samples for event in self.events(AudioArrived) if event.key == key])
