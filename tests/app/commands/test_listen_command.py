"""`callerscope listen` as a process, called by SIPp and ffmpeg on loopback."""

import argparse
import itertools
import json
import logging
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

import numpy as np
import psutil
import pytest
import soundfile

from app.cli import main
from app.commands import listen_command
from engine.errors import InputError
from engine.library import Library
from engine.schema.voices import Label, Sides
from engine.sources.telephony.config import PhoneConfig
from tests.calls import conversation
from tests.engine.sources.telephony.client import (
    CALLER,
    Dialog,
    emergency_metadata,
    encode,
    exchange,
    goodbye,
    offer,
    packets,
)
from tests.rig import stored_calls
from tests.sound import eventually
from tests.support import MEDIA_PORTS
from tests.words_support import tiny_folder, whisper  # noqa: F401

PATIENCE = 120


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is absent")


@contextmanager
def listening(*options):
    """The process, and the port that it says it listens on."""
    command = [sys.executable, "-m", "app", "listen", "--media-ports", MEDIA_PORTS, *map(str, options)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        watchdog = threading.Timer(PATIENCE, process.kill)
        watchdog.start()
        try:
            yield process, int(next(line for line in process.stderr if "listening" in line).rpartition(":")[2])
        finally:
            watchdog.cancel()
            process.terminate()


@needs("sipp")
def test_sipp_places_a_call_which_is_printed_and_stored_without_its_number(woman, tmp_path):
    (tmp_path / "caller.ulaw").write_bytes(encode(woman[:32000]))
    scenario, library = Path(__file__).with_name("siprec_call.xml"), tmp_path / "calls.sqlite"
    with listening("--siprec", "127.0.0.1:0", "--format", "jsonl", "--library", library) as (process, port):
        options = f"127.0.0.1:{port} -i 127.0.0.1 -mi 127.0.0.1 -ci 127.0.0.1 -bind_local -m 1 -d 4500 -nostdin"
        sipp = ["sipp", *options.split(), "-cid_str", f"{CALLER}-%u@sipp", "-sf", scenario]
        subprocess.run(sipp, cwd=tmp_path, check=True, capture_output=True, timeout=PATIENCE)
        line = json.loads(process.stdout.readline())
    assert (line["path"], line["label"], line["codec"]) == (f"{CALLER}-1@sipp", "female", "µ-law")
    assert [(voice["role"], voice["role_assumed"]) for voice in line["voices"]] == [("caller", False)]
    assert CALLER not in json.dumps(line | {"path": ""})
    with Library(library) as stored:
        assert (stored.call(1).label, stored.call(1).name, stored.flac(1)) == (Label.FEMALE, "Line 1", None)
    assert not any(CALLER.encode() in path.read_bytes() for path in tmp_path.glob("calls.*"))


@needs("ffmpeg")
def test_ffmpeg_sends_plain_rtp_in_each_codec(man, woman, tmp_path):
    calls = [("pcm_mulaw", 8000, man, "male"), ("pcm_alaw", 8000, woman, "female"), ("g722", 16000, man, "male")]
    with listening("--rtp", "0", "--format", "jsonl") as (process, port):
        for codec, rate_hz, speech, label in calls:
            soundfile.write(tmp_path / "speech.wav", speech[:40000], 8000)
            options = f"-v error -nostdin -i speech.wav -ar {rate_hz} -c:a {codec} -f rtp -rtpflags send_bye"
            ffmpeg = ["ffmpeg", *options.split(), f"rtp://127.0.0.1:{port}?localaddr=127.0.0.1"]
            subprocess.run(ffmpeg, cwd=tmp_path, check=True, capture_output=True, timeout=PATIENCE)
            line = json.loads(process.stdout.readline())
            assert (line["label"], line["voices"][0]["role"], line["loss"]) == (label, "unknown", 0)
            assert line["seconds"] == pytest.approx(5, abs=0.1)


@pytest.mark.usefixtures("whisper")
@pytest.mark.parametrize("option", ["--language", "--words"])
def test_the_result_line_waits_for_the_language_and_the_words(man, tmp_path, option):
    library = tmp_path / "calls.sqlite"
    options = ("--rtp", "0", "--sides", "caller-only", "--format", "jsonl", "--library", library, option)
    with listening(*options) as (process, port), socket.socket(type=socket.SOCK_DGRAM) as udp:
        for data in packets(man[:40000], size=640):
            udp.sendto(data, ("127.0.0.1", port))
        line = json.loads(process.stdout.readline())
    assert line["language"] == "en" and {"age_group", "arousal"} <= line.keys()
    assert "corner" in line["words"][0]["text"] if option == "--words" else line["words"] is None
    assert [(call.profile.language, call.has_words) for call in stored_calls(library)] == [("en", False)]


def test_words_without_the_speech_model_say_how_to_get_it(capsys):
    assert main(["listen", "--rtp", "0", "--words"]) == 1 and "words install" in capsys.readouterr().err


@pytest.mark.skipif(sys.platform == "win32", reason="terminate() is a kill there")
def test_stopping_reports_the_calls_in_progress():
    with listening("--siprec", "0") as (process, port), socket.create_connection(("127.0.0.1", port)) as connection:
        exchange(connection, Dialog("unfinished"), "INVITE", offer("sendonly", "sendonly"), emergency_metadata())
        process.terminate()
        heading, row = process.stdout.read().splitlines()
        assert (process.wait(), process.stderr.read()) == (0, "callerscope: stopped: calls 1\n")
    assert heading.startswith("READING") and row.startswith("no speech") and "unfinished" in row


posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and devices")


def free_port():
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def call_once(port, ssrc):
    """A fifth of a second of plain RTP, and its goodbye."""
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        for data in (*packets(np.zeros(1600, np.float32), ssrc=ssrc), goodbye(ssrc)):
            udp.sendto(data, ("127.0.0.1", port))


@contextmanager
def broken_stream(kind):
    """A file descriptor that cannot be written to."""
    if kind == "full" and not Path("/dev/full").exists():
        pytest.skip("there is no /dev/full")
    reader, writer = os.pipe()
    with os.fdopen(reader, "rb") as reading, os.fdopen(writer, "wb", buffering=0) as writing:
        if kind == "closed":
            reading.close()
        os.set_blocking(writer, False)
        while kind == "blocked" and writing.write(bytes(4096)):
            pass
        os.set_blocking(writer, True)
        with Path("/dev/full").open("wb") if kind == "full" else nullcontext(writing) as stream:
            yield stream


@posix
@pytest.mark.parametrize("kind", ["closed", "full", "blocked"])
def test_calls_are_still_taken_and_sigterm_obeyed_when_neither_output_can_be_written(kind, tmp_path):
    library, port, calls = tmp_path / "calls.sqlite", free_port(), itertools.count(1)
    command = [sys.executable, "-m", "app", "listen", "--rtp", str(port), "--library", library]

    def one_more_is_stored(before):
        with socket.socket(type=socket.SOCK_DGRAM) as udp:
            udp.sendto(b"this makes a notice for standard error", ("127.0.0.1", port))
        call_once(port, next(calls))
        time.sleep(0.4)
        return len(stored_calls(library)) > before

    with broken_stream(kind) as stream, subprocess.Popen(command, stdout=stream, stderr=stream) as process:
        try:
            for before in range(3):
                eventually(lambda before=before: one_more_is_stored(before), PATIENCE)
            process.terminate()
            assert process.wait(PATIENCE) == 1, "it says that lines were lost"
        finally:
            process.kill()


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
@pytest.mark.parametrize("freed", [True, False])
def test_a_disk_that_really_refuses_writes_is_reported_and_its_call_saved_once_there_is_room(tmp_path, freed):
    library = tmp_path / "calls.sqlite"
    with listening("--rtp", "0", "--library", library) as (process, port):
        limits = psutil.Process(process.pid).rlimit(psutil.RLIMIT_FSIZE)
        psutil.Process(process.pid).rlimit(psutil.RLIMIT_FSIZE, (1, limits[1]))
        call_once(port, 1)
        assert any("Calls are not being saved" in line for line in process.stderr)
        if freed:
            psutil.Process(process.pid).rlimit(psutil.RLIMIT_FSIZE, limits)
        process.terminate()
        assert ("1 call could not be saved" not in process.stderr.read()) == freed == (process.wait() == 0)
    assert len(stored_calls(library)) == freed


@posix
def test_a_closed_standard_output_is_reported_once():
    with listening("--rtp", "0", "--format", "jsonl") as (process, port):
        process.stdout.close()
        call_once(port, 1)
        assert "cannot print result lines: Broken pipe" in process.stderr.readline()
        process.terminate()
        assert process.stderr.read().startswith("callerscope: 1 line could not be printed\ncallerscope: stopped")


def test_a_staff_recording_says_who_the_operator_is_when_the_caller_speaks_first(man, woman, tmp_path):
    soundfile.write(tmp_path / "operator.wav", woman[32000:], 8000)
    call = conversation(man, woman, turn_seconds=2.5, turns=4).sum(axis=1)
    with listening("--rtp", "0", "--format", "jsonl", "--staff", tmp_path / "operator.wav") as (process, port):
        with socket.socket(type=socket.SOCK_DGRAM) as udp:
            for data in (*packets(call, ssrc=1, size=640), goodbye(1)):
                udp.sendto(data, ("127.0.0.1", port))
                time.sleep(0.002)
        assert json.loads(process.stdout.readline())["label"] == "male"


def test_a_staff_recording_that_cannot_be_read_is_named_before_it_listens(capsys, tmp_path):
    assert main(["listen", "--rtp", "0", "--staff", str(tmp_path / "nobody.wav")]) == 1
    assert "nobody.wav" in capsys.readouterr().err


def test_a_failure_that_has_words_for_the_user_is_printed_in_them_and_not_as_a_traceback(capfd):
    with closing(listen_command._Printer()):
        logging.getLogger("engine").error("Nothing was applied", exc_info=InputError("the password is wrong"))
    assert capfd.readouterr().err.splitlines() == ["callerscope: Nothing was applied: the password is wrong"]


def test_with_no_address_it_says_what_to_give(capsys):
    assert main(["listen"]) == 1
    assert "--siprec" in capsys.readouterr().err


def test_an_address_replaces_those_in_the_settings_and_peers_add_to_them():
    parser = argparse.ArgumentParser()
    listen_command.add_arguments(parser)
    stored = PhoneConfig(siprec="5060", allow=("192.0.2.1",), sides=Sides.BOTH)
    assert listen_command.chosen_config(parser.parse_args([]), stored) == stored
    arguments = parser.parse_args(["--rtp", "5004", "--allow", "192.0.2.2,192.0.2.3", "--caller-channel", "1"])
    assert listen_command.chosen_config(arguments, stored) == PhoneConfig(
        rtp="5004", allow=("192.0.2.1", "192.0.2.2", "192.0.2.3"), caller_stream=0, sides=Sides.BOTH
    )
