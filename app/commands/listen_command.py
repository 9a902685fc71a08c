"""`callerscope listen`: calls from the phone system in, one result line each out."""

import argparse
import json
import queue
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from app.commands import options
from app.commands.terminal import table_heading, table_row
from app.settings import Settings
from engine.errors import InputError
from engine.schema.voices import Sides
from engine.sources.telephony.addresses import format_address
from engine.sources.telephony.config import PhoneConfig

if TYPE_CHECKING:
    from engine.live.events import Event
    from engine.live.state import CallState

_PROTOCOLS = {"siprec": "SIPREC over UDP and TCP", "siprec_tls": "SIPREC over TLS", "rtp": "plain RTP"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "A port alone means loopback. Given any address here, those in the settings are not used."
    for name, protocol in _PROTOCOLS.items():
        parser.add_argument(f"--{name.replace('_', '-')}", metavar="[HOST:]PORT", help=f"listen for {protocol}")
    parser.add_argument("--certificate", metavar="FILE", help="the TLS certificate, as PEM")
    parser.add_argument("--key", metavar="FILE", help="its private key, if that is in a file of its own")
    parser.add_argument("--media-ports", metavar="FIRST-LAST", help=f"for SIPREC (default {PhoneConfig.media_ports})")
    for option, metavar, words in (
        ("--allow", "PEER", "addresses or networks that may send, besides loopback"),
        ("--operator", "PATTERN", "the centre's own numbers or SIP addresses, such as '41??'"),
    ):
        parser.add_argument(option, action="extend", nargs="+", default=[], metavar=metavar, help=words)
    options.add_caller_channel_option(parser)
    parser.add_argument("--sides", choices=("caller-only", "both"), help="who is heard on a call's only stream")
    parser.add_argument("--format", choices=("table", "jsonl"), default="table", help="jsonl: one JSON object a call")
    options.add_library_option(parser)
    options.add_model_option(parser)


def chosen_config(arguments: argparse.Namespace, stored: PhoneConfig) -> PhoneConfig:
    if any(getattr(arguments, name) for name in _PROTOCOLS):
        stored = replace(stored, siprec="", siprec_tls="", rtp="")
    given = {name: getattr(arguments, name) for name in (*_PROTOCOLS, "certificate", "key", "media_ports")}
    given["caller_stream"] = arguments.caller_channel
    given["sides"] = arguments.sides and Sides(arguments.sides.replace("-", "_"))
    given["allow"] = (*stored.allow, *(peer for peers in arguments.allow for peer in peers.split(",")))
    given["operators"] = (*stored.operators, *arguments.operator)
    return replace(stored, **{name: value for name, value in given.items() if value is not None})


def run(arguments: argparse.Namespace) -> int:
    from app.live.archive import Archive
    from engine.library import Library
    from engine.live.engine import LiveEngine
    from engine.live.events import CallEnded
    from engine.live.state import CallBoard
    from engine.sources.telephony.server import PhoneSystem

    settings = Settings.load()
    config = chosen_config(arguments, settings.phone)
    if not config.enabled:
        raise InputError("there is nothing to listen on: give --siprec, --siprec-tls or --rtp")
    model, archive = options.chosen_model(arguments), None
    keep_audio = bool(arguments.library) and settings.keep_audio
    board = CallBoard(with_audio=keep_audio)
    ended: queue.SimpleQueue[CallState | None] = queue.SimpleQueue()

    def fold(event: "Event") -> None:
        if (call := board.apply(event)) and isinstance(event, CallEnded):
            call.keep = keep_audio
            if archive:
                archive.store(call)
            ended.put(call)

    def show(call: "CallState") -> None:
        line = _line(call, model.version)
        print(table_row(line) if arguments.format == "table" else json.dumps(line), flush=True)

    with ExitStack() as running:
        for number in (signal.SIGINT, signal.SIGTERM):
            running.callback(signal.signal, number, signal.signal(number, lambda *_: ended.put(None)))
        if arguments.library:
            Library(arguments.library).close()  # refuses an unusable one now, not after the first call
            archive = Archive(arguments.library, model.version, lambda: _tell(archive and archive.problem))
            running.callback(archive.close)
            archive.set_retention(settings.retain_calls_days, settings.retain_audio_days)
        engine = running.enter_context(LiveEngine(model, fold))
        phone = running.enter_context(PhoneSystem(engine, config, _tell))
        for name, address in phone.addresses.items():
            _tell(f"listening for {_PROTOCOLS[name]} on {format_address(address)}")
        if arguments.format == "table":
            print(table_heading("CALL"), flush=True)
        for call in _until_stopped(ended):
            show(call)
    while not ended.empty():  # the calls that were in progress
        if last := ended.get():
            show(last)
    counted = [f"{name.replace('_', ' ')} {count}" for name, count in phone.counters.items() if count]
    _tell(f"stopped: {', '.join(counted) or 'nothing came'}")
    return int(bool(archive and archive.waiting))


def _until_stopped(ended: "queue.SimpleQueue[CallState | None]") -> "Iterator[CallState]":
    while True:
        with suppress(queue.Empty):
            call = ended.get(timeout=0.5)  # on Windows, Ctrl+C does not interrupt a wait
            if call is None:
                return
            yield call


def _line(call: "CallState", model_version: str) -> dict[str, Any]:
    """Result lines end up in files, so they leave the caller's number out."""
    from engine.results import result_line
    from engine.units import FRAME_SECONDS

    if call.failed:
        return {"path": call.call_id, "error": "the call's analysis failed"}
    line = result_line(call.call_id, call.timeline.result(), model_version)
    line |= {"line": call.line, "started_at": call.started_at.isoformat(timespec="seconds")}
    line |= {"codec": call.details.codec, "loss": call.details.loss}
    if skipped_frames := sum(end - start for start, end in call.gaps):
        line["warning"] = f"overloaded: {skipped_frames * FRAME_SECONDS:.1f} s of audio was skipped"
    return line


def _tell(text: str | None) -> None:
    if text:
        print(f"callerscope: {text}", file=sys.stderr, flush=True)
