"""`callerscope listen`: calls from the phone system in, one result line each out."""

import argparse
import logging
import queue
import sys
import time
from contextlib import ExitStack, closing
from dataclasses import replace

from app.commands import options
from app.commands.event_lines import EventLines
from app.commands.line_writer import LineWriter
from app.commands.result_lines import ResultLines
from app.logs import DiscreetFormatter
from app.settings import Settings
from app.stopping import on_stop_request
from engine.errors import InputError
from engine.library import Library
from engine.schema.events import Event, Notice, ServiceStatus
from engine.schema.location import DatabaseUrl
from engine.schema.wording import counted
from engine.schema.words import WordsStatus
from engine.service.service import CallService
from engine.service.upkeep import Upkeep
from engine.sources.telephony.addresses import format_address
from engine.sources.telephony.config import PhoneConfig
from engine.staff_files import read_staff

_STOP_CHECK_SECONDS = 0.1
_PROTOCOLS = {"siprec": "SIPREC over UDP and TCP", "siprec_tls": "SIPREC over TLS", "rtp": "plain RTP"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "A port alone means loopback. Given any address here, those in the settings are not used."
    for name, protocol in _PROTOCOLS.items():
        parser.add_argument(f"--{name.replace('_', '-')}", metavar="[HOST:]PORT", help=f"listen for {protocol}")
    parser.add_argument("--certificate", metavar="FILE", help="the TLS certificate, as PEM")
    parser.add_argument("--key", metavar="FILE", help="its private key, if that is in a file of its own")
    parser.add_argument("--client-ca", metavar="FILE", help="require TLS clients to be certified by these authorities")
    parser.add_argument("--media-ports", metavar="FIRST-LAST", help=f"for SIPREC (default {PhoneConfig.media_ports})")
    for option, metavar, words in (
        ("--allow", "PEER", "addresses or networks that may send, besides loopback"),
        ("--operator", "PATTERN", "the centre's own numbers or SIP addresses, such as '41??'"),
    ):
        parser.add_argument(option, action="extend", nargs="+", default=[], metavar=metavar, help=words)
    options.add_caller_channel_option(parser)
    options.add_sides_option(parser)
    options.add_staff_option(parser)
    options.add_words_options(parser)
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--format", choices=("table", "jsonl"), default="table", help="jsonl: one JSON object a call")
    output.add_argument("--events", action="store_true", help="a JSON line whenever a call starts, changes or ends")
    options.add_library_option(parser)
    options.add_model_option(parser)


def chosen_config(arguments: argparse.Namespace, stored: PhoneConfig) -> PhoneConfig:
    if any(getattr(arguments, name) for name in _PROTOCOLS):
        stored = replace(stored, siprec="", siprec_tls="", rtp="")
    given = {name: getattr(arguments, name) for name in (*_PROTOCOLS, "certificate", "key", "client_ca", "media_ports")}
    given["caller_stream"] = arguments.caller_channel
    given["sides"] = arguments.sides
    given["allow"] = (*stored.allow, *(peer for peers in arguments.allow for peer in peers.split(",")))
    given["operators"] = (*stored.operators, *arguments.operator)
    return replace(stored, **{name: value for name, value in given.items() if value is not None})


def run(arguments: argparse.Namespace) -> int:
    settings = Settings.load()
    config = chosen_config(arguments, settings.phone)
    if not config.enabled:
        raise InputError("there is nothing to listen on: give --siprec, --siprec-tls or --rtp")
    whisper = options.words_options(arguments)
    model = options.chosen_model(arguments)
    staff = read_staff(arguments.staff, model)
    shared = arguments.library if isinstance(arguments.library, DatabaseUrl) else None
    if arguments.library and not shared:
        Library(arguments.library).close()  # refuses an unusable one now, not after the first call
    if shared:
        from engine.centre.publisher import Publisher  # it needs the centre extra
    keep_audio = bool(arguments.library) and settings.keep_audio
    stops: queue.SimpleQueue[None] = queue.SimpleQueue()  # unlike an Event, safe to use from a signal handler
    with on_stop_request(lambda: stops.put(None)), ExitStack() as running:
        printer = running.enter_context(closing(_Printer()))
        service = CallService(
            model, printer.follow, arguments.library, holds_audio=keep_audio or bool(shared), staff=staff
        )
        service.keeps_all_audio = keep_audio
        if arguments.events:
            service.clients.append(EventLines(service.board, printer.results.write).follow)
        else:
            lines = ResultLines(service.board, printer.results.write, arguments.format, model.version, whisper)
            service.clients.append(lines.follow)
        if publisher := shared and Publisher(shared, service, printer.tell):
            publisher.start()
        if arguments.library:
            running.callback(Upkeep(arguments.library, settings.inherited_retention).close)
        try:
            service.find_words(whisper)
            problem, phone = service.sources.serve(config).result(), service.sources.phone
            if phone is None:
                raise InputError(problem)
            for name, address in phone.addresses.items():
                printer.tell(f"listening for {_PROTOCOLS[name]} on {format_address(address)}")
            while stops.empty():
                time.sleep(_STOP_CHECK_SECONDS)
        finally:
            if publisher:  # first, or desks would be told that calls have ended when they have only lost their server
                publisher.close()
            unsaved = service.close()
        unprinted = printer.results.close()
        for count, thing, fate in ((unsaved, "call", "saved in full"), (unprinted, "line", "printed")):
            if count:
                printer.tell(f"{counted(count, thing)} could not be {fate}")
        totals = [f"{name.replace('_', ' ')} {count}" for name, count in phone.counters.items() if count]
        printer.tell(f"stopped: {', '.join(totals) or 'nothing came'}")
    return int(bool(unsaved or unprinted))


class _Printer(logging.Handler):
    """The command's two outputs, and a client of the service that tells of problems. Nothing waits."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self._behind, self._status = False, ServiceStatus()
        self._messages = LineWriter(sys.stderr)
        self.results = LineWriter(sys.stdout, lambda cause: self.tell(f"cannot print result lines: {cause}"))
        self.setFormatter(DiscreetFormatter())
        logging.getLogger().addHandler(self)

    def tell(self, text: str) -> None:
        self._messages.write(f"callerscope: {text}")

    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info and record.exc_info[1]
        self.tell(f"{record.msg}: {error}" if isinstance(error, InputError) else self.format(record))

    def close(self) -> None:
        logging.getLogger().removeHandler(self)
        self._messages.close()
        super().close()

    def follow(self, event: Event) -> None:
        if isinstance(event, Notice):
            self.tell(event.text)
        elif isinstance(event, WordsStatus):
            if event.problem or (event.behind and not self._behind):
                self.tell(event.problem or "language and words are behind, so result lines will be late")
            self._behind = bool(event.behind)
        elif isinstance(event, ServiceStatus):
            if event.saving_problem != self._status.saving_problem:
                self.tell(event.saving_problem or "calls are being saved again")
            self._status = event
