"""A room's SIPREC calls at once, from a second process on loopback, into the real window with the wall showing.

A reading is behind by the time from the sending of the last packet of its 80 ms of audio until the window's thread
has its analysis. The calls are A-law, which has no zero, so every sample that arrives can be told from silence put in
its place.
"""

import multiprocessing
import os
import socket
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from engine.units import HOP_FRAMES, HOP_SAMPLES, RATE_HZ
from tests.benchmarks.figure import Figure
from tests.calls import conversation
from tests.engine.sources.telephony.client import (
    CALLER,
    Dialog,
    exchange,
    offer,
    packets,
    rfc_metadata,
)
from tests.support import speech

MIXED_CALLS, TWO_STREAM_CALLS = 50, 100
SECONDS = 30
PACKET_SECONDS = 0.02
STAGGER_PACKETS = 3  # between one call's start and the next, so that their hops and turns do not coincide
SLOTS = 4  # moments within each 20 ms at which packets leave


def time_sent(start, call, samples):
    return start + (call * STAGGER_PACKETS + call % SLOTS / SLOTS) * PACKET_SECONDS + samples / RATE_HZ


def send_calls(address, calls, mixed, started):
    """Call number n goes to the extension 4100 + n."""
    talk = conversation(speech("woman"), speech("man"), turns=SECONDS // 2)[: SECONDS * RATE_HZ]
    talk += np.random.default_rng(0).normal(0, 0.001, talk.shape)
    streams = [packets(channel, "PCMA") for channel in ([talk.sum(axis=1)] if mixed else talk.T)]
    dialogs, count = [Dialog(str(call), "TCP") for call in range(calls)], len(streams[0])
    with socket.create_connection(address, 30) as sip, socket.socket(type=socket.SOCK_DGRAM) as udp:
        start = started.value = time.monotonic()
        for step in range((calls * STAGGER_PACKETS + count + 1) * SLOTS):
            time.sleep(max(0, start + step / SLOTS * PACKET_SECONDS - time.monotonic()))
            for call in range(step % SLOTS, calls, SLOTS):
                index = step // SLOTS - call * STAGGER_PACKETS - 1
                if 0 <= index < count:
                    for stream, port in zip(streams, dialogs[call].ports, strict=True):
                        udp.sendto(stream[index], ("127.0.0.1", port))
                elif index == -1:
                    metadata = rfc_metadata((CALLER, len(streams)), (str(4100 + call), 1))
                    exchange(sip, dialogs[call], "INVITE", offer(*["sendonly"] * len(streams)), metadata)
                elif index == count:
                    exchange(sip, dialogs[call], "BYE")


def _run_until(done, seconds):
    from PySide6.QtCore import QEventLoop, QTimer

    loop, deadline = QEventLoop(), time.monotonic() + seconds
    timer = QTimer(interval=200)
    timer.timeout.connect(lambda: (done() or time.monotonic() > deadline) and loop.quit())
    timer.start()
    loop.exec()
    timer.stop()


def _room(model, calls, mixed, library):
    from app.commands.launch import exempt_from_collection
    from app.main_window import MainWindow, Page
    from app.settings import Settings
    from engine.schema.events import AudioArrived, CallAnalysed, CallEnded
    from engine.sources.telephony.config import PhoneConfig

    window = MainWindow(model, Settings(phone=PhoneConfig(siprec="127.0.0.1:0", operators=("41??",))), library)
    window.resize(1920, 1080)
    window.show_page(Page.LINES)
    window.show()
    exempt_from_collection()
    session, context = window.session, multiprocessing.get_context("spawn")
    taken, analysed, ended, apply = [], [], [], session.board.apply

    def watched(event):
        call = apply(event)
        if isinstance(event, AudioArrived):
            taken.append((int(call.source_id), event.samples))
        elif isinstance(event, CallAnalysed):
            analysed.append((int(call.source_id), time.monotonic(), call.timeline.frame_count // HOP_FRAMES))
        elif isinstance(event, CallEnded):
            ended.append(call.timeline.shown.reading.label)
        return call

    session.board.apply = watched
    _run_until(lambda: session.status.phone_addresses, 30)
    phone = session.service.sources.phone
    network = psutil.Process(phone.process.pid)
    started = context.Value("d")
    sender = context.Process(target=send_calls, args=(phone.addresses["siprec"], calls, mixed, started), daemon=True)
    sender.start()
    _run_until(lambda: len(session.board.in_progress) == calls, 60)
    workers = [psutil.Process(each.child.pid) for each in session.service.worker.processes]
    meters = psutil.Process(), network, psutil.Process(sender.pid), *workers
    for meter in meters:
        meter.cpu_percent()
    _run_until(lambda: ended, 4 * SECONDS)
    window_percent, network_percent, sender_percent, *workers_percent = (meter.cpu_percent() for meter in meters)
    _run_until(lambda: len(ended) == calls, 2 * SECONDS)
    sender.kill()
    sender.join()
    window.quit()
    session.close()

    heard, sent_at = np.zeros((calls, 1 if mixed else 2), int), [[] for _ in range(calls)]
    for call, audio in taken:
        for first in range(0, len(audio), HOP_SAMPLES):
            heard[call] += (real := np.count_nonzero(audio[first : first + HOP_SAMPLES], axis=0))
            sent_at[call].append(time_sent(started.value, call, heard[call].max()) if real.any() else np.nan)
    behind, done = [], [0] * calls
    for call, at, hops in analysed:
        behind += [at - sent for sent in sent_at[call][done[call] : hops] if sent > 0]
        done[call] = hops
    dropped = (SECONDS * RATE_HZ - heard).sum() / RATE_HZ + session.service.worker.dropped_seconds
    what = f"{calls} calls of {'one mixed stream' if mixed else 'two streams'}"
    yield Figure(f"{what}, audio dropped", dropped, "s", at_most=0)
    yield Figure(f"{what}, readings behind, median", 1000 * np.median(behind), "ms")
    yield Figure(f"{what}, readings behind, 99th percentile", 1000 * np.percentile(behind, 99), "ms", at_most=250)
    yield Figure(f"{what}, callers read rightly", ended.count("male"), "calls")
    yield Figure(f"{what}, CPU of the window and service", window_percent, "% of a core")
    yield Figure(f"{what}, CPU of the worker processes", sum(workers_percent), "% of a core")
    yield Figure(f"{what}, CPU of the benchmark's sender", sender_percent, "% of a core")
    yield Figure(f"{what}, CPU of the network process", network_percent, "% of a core")


def measure():
    from PySide6.QtWidgets import QApplication

    from engine.model_file import open_model

    if not os.environ.get("DISPLAY") and not os.environ.get("WAYLAND_DISPLAY") and psutil.LINUX:
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    _application = QApplication.instance() or QApplication([])
    with tempfile.TemporaryDirectory() as folder:
        for calls, mixed in ((MIXED_CALLS, True), (TWO_STREAM_CALLS, False)):
            yield from _room(open_model(), calls, mixed, Path(folder) / "calls.sqlite")
