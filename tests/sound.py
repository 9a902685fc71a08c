"""Sound for tests and benchmarks: a pretend PortAudio, and a private PulseAudio behind the real one."""

import os
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np

from engine.sources.soundcard import devices


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)
    return value


def hiss(seconds, rate_hz=8000):
    """An open line with nobody speaking."""
    return np.random.default_rng(0).normal(0, 3e-4, round(seconds * rate_hz)).astype(np.float32)


def tone(frequencies_hz, cadence, seconds):
    """A telephone tone. `cadence` has the seconds on, off, on and so on, and repeats."""
    times = np.arange(round(seconds * 8000)) / 8000
    on = np.searchsorted(np.cumsum(cadence), times % sum(cadence), "right") % 2 == 0
    return (0.05 * on * sum(np.sin(2 * np.pi * hz * times) for hz in frequencies_hz)).astype(np.float32)


class FakeStream:
    def __init__(self, samplerate, channels, callback):
        self.samplerate, self.channels, self.callback = samplerate, channels, callback
        self.active, self.written = False, []

    def start(self):
        self.active = True

    def close(self, ignore_errors):
        self.active = False

    def write(self, samples):
        self.written.append(samples)
        time.sleep(0.002)

    def deliver(self, *columns):
        samples = np.stack([*columns, *[columns[-1]] * (self.channels - len(columns))], axis=1)
        for block in np.array_split(samples, max(1, len(samples) // 2000)):
            self.callback(block.tobytes(), len(block), None, SimpleNamespace(input_overflow=False))


class FakePortAudio:
    """One stereo headset. As in the real one, the list of devices changes only when it starts again."""

    NAME = "Headset (ALSA)"

    class PortAudioError(Exception):
        pass

    def __init__(self):
        self.plugged = self._listed = True
        self.rates_hz, self.input_channels = {8000}, 2
        self.default = SimpleNamespace(device={"input": 0, "output": 0})
        self.inputs, self.outputs = [], []

    def query_hostapis(self):
        return [{"name": "ALSA"}]

    def query_devices(self):
        info = {"name": "Headset", "hostapi": 0, "max_input_channels": self.input_channels, "max_output_channels": 2}
        return [info | {"default_samplerate": 44100.0}] * self._listed

    def _terminate(self):
        assert not any(stream.active for stream in self.inputs + self.outputs)

    def _initialize(self):
        self._listed = self.plugged

    def _open(self, streams, rate_hz, channels, callback=None):
        if not self.plugged or rate_hz not in self.rates_hz:
            raise self.PortAudioError("Invalid sample rate" if self.plugged else "Device unavailable")
        streams.append(FakeStream(rate_hz, channels, callback))
        return streams[-1]

    def RawInputStream(self, rate_hz, block, index, channels, kind, callback):
        return self._open(self.inputs, rate_hz, channels, callback)

    def OutputStream(self, rate_hz, block, index, channels, kind, latency):
        return self._open(self.outputs, rate_hz, channels)

    def open_input(self):
        return eventually(lambda: next((stream for stream in self.inputs if stream.active), None))

    def unplug(self):
        self.plugged = False
        for stream in self.inputs:
            stream.active = False

    def played(self):
        return np.concatenate([np.zeros((0, 1)), *(block for stream in self.outputs for block in stream.written)])[:, 0]


@contextmanager
def fake_portaudio():
    fake = FakePortAudio()
    with mock.patch.object(devices, "portaudio", lambda: fake):
        yield fake


def pulseaudio_is_installed():
    plugins = list(Path("/usr/lib").glob("*/alsa-lib/libasound_module_pcm_pulse.so"))
    return bool(plugins and shutil.which("pulseaudio") and shutil.which("paplay"))


class PrivatePulseAudio:
    """What is played into the sink `line` comes out of the default source. The default sink is another."""

    DEVICE = "pulse (ALSA)"

    def __init__(self, folder):
        self._folder, self._daemon, self._players = folder, None, []

    def start(self):
        socket = self._folder / "socket"
        socket.unlink(missing_ok=True)
        script = self._folder / "start.pa"
        script.write_text(
            "load-module module-null-sink sink_name=line rate=48000 norewinds=1\n"
            "load-module module-null-sink sink_name=speakers rate=48000 norewinds=1\n"
            "set-default-source line.monitor\n"
            "set-default-sink speakers\n"
            f"load-module module-native-protocol-unix socket={socket} auth-anonymous=1\n"
        )
        options = ["--daemonize=no", "--exit-idle-time=-1", "--use-pid-file=no", "--realtime=no", "--high-priority=no"]
        self._daemon = subprocess.Popen(["pulseaudio", "-n", "-F", script, *options], stderr=subprocess.DEVNULL)
        eventually(socket.exists)

    def play(self, path):
        self._players.append(subprocess.Popen(["paplay", "--device=line", path], stderr=subprocess.DEVNULL))

    def hush(self):
        while self._players:
            with self._players.pop() as player:
                player.kill()

    def stop(self):
        self.hush()
        with self._daemon:
            self._daemon.kill()


@contextmanager
def private_pulseaudio():
    with tempfile.TemporaryDirectory() as folder:  # a short path, as a socket's must be
        private = dict.fromkeys(("PULSE_RUNTIME_PATH", "PULSE_STATE_PATH"), folder)
        private |= {"PULSE_SERVER": f"unix:{folder}/socket", "PULSE_COOKIE": f"{folder}/cookie"}
        with mock.patch.dict(os.environ, private):
            pulse = PrivatePulseAudio(Path(folder))
            pulse.start()
            try:
                yield pulse
            finally:
                pulse.stop()
