"""A hundred calls, published through PostgreSQL to twenty desks and a supervisor's wall; then on a server's own wall.

One call of two streams is analysed beforehand, and its events are played into the service a hundred times over at their
own pace, so these figures leave out the analysis. A reading is later at a desk by the time from the service's having it
until the desk's follower has it. The database is on loopback. The desks share a process, and the wall has another.

Last, with nothing left out: the calls of the `siprec` benchmark, a server, the database and the desks.
"""

import multiprocessing
import os
import threading
import time
from contextlib import closing
from datetime import UTC, datetime
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from msgspec.structs import replace

from engine.centre.news import CallCopied
from engine.model_file import open_model
from engine.schema.events import AudioArrived, CallAnalysed, CallEnded, CallOpened, Origin, new_key
from engine.schema.voices import CallSetup, Sides
from engine.sources.telephony.config import PhoneConfig
from engine.units import HOP_SAMPLES, RATE_HZ
from tests.benchmarks.bench_siprec import send_calls, time_sent
from tests.benchmarks.figure import Figure
from tests.calls import conversation
from tests.centre import BareDesk, Cable, serving
from tests.postgres import Server
from tests.rig import Rig, Source
from tests.sound import eventually
from tests.support import speech

CALLS, DESKS = 100, 20
WARM_SECONDS, SECONDS = 6, 20
SETUP = CallSetup(RATE_HZ, 2, Sides.BOTH, 1)
STEP_SAMPLES = 2 * HOP_SAMPLES  # as a busy server analyses
EXTENSIONS = [str(4100 + number) for number in range(CALLS)]


def _recorded_steps(model):
    """The events of each step of one call."""
    talk, steps = conversation(speech("woman"), speech("man"), turns=WARM_SECONDS + SECONDS), []
    with closing(Rig(model)) as rig:
        source = Source.call(rig.service, SETUP)
        for first in range(0, (WARM_SECONDS + SECONDS + 2) * RATE_HZ, STEP_SAMPLES):
            rig.events.clear()
            source.play(talk[first : first + STEP_SAMPLES])
            steps.append(rig.of_kind(AudioArrived | CallAnalysed))
    return steps


def _play(service, steps, read_at):
    """As the analysis would report. Notes when the service has each reading, by desk and number."""
    schedule = sorted(
        (step * STEP_SAMPLES / RATE_HZ + call * 0.031, step, call)
        for call in range(CALLS)
        for step in range(len(steps))
    )
    keys, start = [new_key() for _ in range(CALLS)], time.monotonic()
    for at, step, call in schedule:
        if (wait := start + at - time.monotonic()) > 0:
            time.sleep(max(wait, 0.01))
        if not step:
            service._apply(CallOpened(keys[call], Origin.PHONE, EXTENSIONS[call], SETUP, datetime.now(UTC)))
        for event in steps[step]:
            service._apply(replace(event, key=keys[call]))
        read_at.setdefault((EXTENSIONS[call], len(service.board.calls[keys[call]].timeline.readings)), time.monotonic())
    for key in keys:
        service._apply(CallEnded(key))


def _desks(urls, ready, done, results):
    had_at = {}

    class TimedDesk(BareDesk):
        def take(self, news):
            super().take(news)
            if isinstance(news, CallCopied):
                call = self.board.calls[news.key]
                count = len(call.timeline.readings)
                while count and (call.line, count) not in had_at:
                    had_at[call.line, count], count = time.monotonic(), count - 1

    desks = [TimedDesk(url, desk) for desk, url in urls.items()]
    ready.wait()
    done.wait()
    results.put(dict(had_at))
    for desk in desks:
        desk.close()


def _wall(window):
    from app.commands.launch import exempt_from_collection
    from app.main_window import Page

    window.resize(1920, 1080)
    window.show_page(Page.LINES)
    exempt_from_collection()


def _supervisor(url, ready, done):
    from tests.desk import open_window, run_for

    with open_window(library_url=url) as window:
        _wall(window)
        ready.wait()
        while not done.is_set():
            run_for(0.5)


def _cpu_percents(meters, wait):
    """Each meter gives seconds of CPU."""
    wait(WARM_SECONDS)
    before, started = [meter() for meter in meters.values()], time.monotonic()
    wait(SECONDS)
    for (what, meter), was in zip(meters.items(), before, strict=True):
        yield Figure(
            f"{CALLS} calls, CPU of {what}", 100 * (meter() - was) / (time.monotonic() - started), "% of a core"
        )


def _of_threads(*names):
    ids = {thread.native_id for thread in threading.enumerate() if thread.name in names}
    return lambda: sum(each.user_time + each.system_time for each in psutil.Process().threads() if each.id in ids)


def _of_processes(*processes):
    return lambda: sum(sum(process.cpu_times()[:2]) for process in processes if process.is_running())


def _through_the_database(model, steps):
    context, read_at = multiprocessing.get_context("spawn"), {}
    ready, done, results = context.Barrier(3), context.Event(), context.Queue()
    with closing(Server()) as database, database.database() as owner:
        urls = {desk: database.user(owner, "operator", [desk]) for desk in EXTENSIONS[:: CALLS // DESKS]}
        desks = context.Process(target=_desks, args=(urls, ready, done, results))
        wall = context.Process(target=_supervisor, args=(database.user(owner, "supervisor"), ready, done))
        with serving(model, database.user(owner, "server")) as service:
            for process in (desks, wall):
                process.start()
            ready.wait()
            time.sleep(2)
            (player := threading.Thread(target=_play, args=(service, steps, read_at), name="player")).start()
            postgres = [each for each in psutil.Process().children(recursive=True) if each.name() == "postgres"]
            meters = {
                "taking the analysis's events": _of_threads("player"),
                "saving": _of_threads("saver", "spool"),
                "publishing": _of_threads("centre"),
                "PostgreSQL": _of_processes(*postgres),
                f"{DESKS} desks' followers": _of_processes(psutil.Process(desks.pid)),
                "a supervisor's window": _of_processes(psutil.Process(wall.pid)),
            }
            yield from list(_cpu_percents(meters, time.sleep))
            player.join()
            time.sleep(1)
            done.set()
            had_at = results.get()
            for process in (desks, wall):
                process.join()
    wanted = [reading for reading in read_at if reading[0] in urls and reading[1]]
    later = [1000 * (had_at.get(reading, np.inf) - read_at[reading]) for reading in wanted]
    yield Figure(f"{DESKS} desks, readings later by, median", np.median(later), "ms")
    yield Figure(f"{DESKS} desks, readings later by, 99th percentile", np.percentile(later, 99), "ms", at_most=100)


def _from_packet_to_desk(model, calls, mixed):
    context, ended = multiprocessing.get_context("spawn"), []
    ready, done, results, started = context.Barrier(2), context.Event(), context.Queue(), context.Value("d")
    with closing(Server()) as database, database.database() as owner:
        urls = {desk: database.user(owner, "operator", [desk]) for desk in EXTENSIONS[: calls : calls // DESKS][:DESKS]}
        (desks := context.Process(target=_desks, args=(urls, ready, done, results))).start()
        with serving(model, database.user(owner, "server")) as service:
            service.clients.append(
                lambda event: isinstance(event, CallEnded) and ended.append(service.board.calls[event.key])
            )
            service.sources.serve(PhoneConfig(siprec="127.0.0.1:0", operators=("41??",))).result()
            ready.wait()
            address = service.sources.phone.addresses["siprec"]
            (sender := context.Process(target=send_calls, args=(address, calls, mixed, started))).start()
            sender.join()
            eventually(lambda: len(ended) == calls)
            time.sleep(1)
            done.set()
            had_at = results.get()
            desks.join()
    behind = [
        1000 * (had_at.get((call.line, count), np.inf) - time_sent(started.value, int(call.source_id), shown.sample))
        for call in ended
        for count, shown in enumerate(call.timeline.readings, 1)
        if call.line in urls
    ]
    what = f"{calls} calls of {'one mixed stream' if mixed else 'two streams'}, from packet to desk"
    yield Figure(f"{what}, audio dropped", service.worker.dropped_seconds, "s", at_most=0)
    yield Figure(f"{what}, median", np.median(behind), "ms")
    yield Figure(f"{what}, 99th percentile", np.percentile(behind, 99), "ms", at_most=250 + 100)


def _on_its_own_wall(steps):
    from tests.desk import open_window, run_for, run_until

    with open_window() as window:
        _wall(window)
        (player := threading.Thread(target=_play, args=(window.session.service, steps, {}))).start()
        yield from list(_cpu_percents({"the window's thread on a server's own wall": time.thread_time}, run_for))
        run_until(lambda: not player.is_alive())


def _cut_off():
    seconds = []
    with closing(Server()) as database, database.database() as owner:
        url = database.user(owner, "operator", ["4101"])
        for pause in (0.0, 0.08, 0.16, 0.24):
            with closing(Cable(url, database.port)) as cable, closing(BareDesk(cable.url, "4101")) as desk:
                eventually(lambda desk=desk: desk.status.served is not None)
                time.sleep(pause)
                cable.is_cut, cut_at = True, time.monotonic()
                eventually(lambda desk=desk: desk.status.problem)
                seconds.append(time.monotonic() - cut_at)
    yield Figure("a silent hang noticed by a desk, worst of four", max(seconds), "s", at_most=2)


def measure():
    with TemporaryDirectory() as folder:
        os.environ["XDG_DATA_HOME"] = os.environ["WIN_PD_OVERRIDE_LOCAL_APPDATA"] = folder  # for the held calls
        steps = _recorded_steps(model := open_model())
        yield from _through_the_database(model, steps)
        yield from _on_its_own_wall(steps)
        yield from _cut_off()
        for calls, mixed in ((CALLS // 2, True), (CALLS, False)):
            yield from _from_packet_to_desk(model, calls, mixed)
