"""The sound devices, as PortAudio knows them. Any thread may call these functions."""

import ctypes
import re
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

Direction = Literal["input", "output"]

_USUAL_RATES_HZ = (48000, 44100, 16000, 8000)
_MOST_REAL_CHANNELS = 24
_CALLBACK_ONLY = ("Windows WDM-KS", "Windows DirectSound")  # PortAudio cannot write to these, as playback does
_CARD_NUMBER = re.compile(r"(?<=hw:)[0-9]+(?=,[0-9]+\) \(ALSA\)$)")
_PLACE = re.compile(r", [0-9]+ of [0-9]+$")
_lock = threading.RLock()
_streams: set[Any] = set()


class DeviceError(Exception):
    """A device cannot be used just now. The message is for users."""


@dataclass(frozen=True)
class Device:
    """A sound input or output."""

    name: str
    """Unique. Devices that are alike end in `, 1 of 2` and so on."""
    index: int
    """Good only until the next `rescan`."""
    channels: int
    rate_hz: int
    default: bool


def portaudio() -> Any:
    """Importing it starts PortAudio, which is slow and may fail, so that waits until sound is wanted."""
    try:
        import sounddevice
    except Exception as error:  # OSError with no library, and its own error class if the library cannot start
        raise DeviceError(
            "PortAudio is missing or cannot start, so there is no sound. On Debian or Ubuntu, install libportaudio2."
        ) from error
    return sounddevice


def list_devices(direction: Direction) -> list[Device]:
    with _lock:
        sounddevice = portaudio()
        apis = sounddevice.query_hostapis()
        default = sounddevice.default.device[direction]
        devices = [
            # Windows lists each device once for each of its sound systems.
            Device(
                f"{info['name']} ({apis[info['hostapi']]['name']})",
                index,
                info[f"max_{direction}_channels"],
                round(info["default_samplerate"]),
                index == default,
            )
            for index, info in enumerate(sounddevice.query_devices())
            if info[f"max_{direction}_channels"]
            and not (direction == "output" and apis[info["hostapi"]]["name"] in _CALLBACK_ONLY)
        ]
    named = []
    for device in devices:
        alike = [each for each in devices if _model(each.name) == _model(device.name)]
        place = f", {alike.index(device) + 1} of {len(alike)}" if len(alike) > 1 else ""
        named.append(replace(device, name=device.name + place))
    return named


def _model(name: str) -> str:
    """A device's name without what changes when it is plugged in again."""
    return _CARD_NUMBER.sub("", _PLACE.sub("", name))


def find_device(name: str | None, devices: Sequence[Device]) -> Device | None:
    """By a name that was saved earlier. One of several alike is never taken for another: it may be another line."""
    if name is None:
        return None
    bare = _PLACE.sub("", name)
    found = [device for device in devices if device.name == name]
    if bare == name or _CARD_NUMBER.search(bare):  # a card's number tells it from its twin
        found += [device for device in devices if _PLACE.sub("", device.name) == bare]
    alike = [device for device in devices if _model(device.name) == _model(name)]
    if bare == name and len(alike) == 1:
        found += alike
    return found[0] if found else None


def rescan() -> None:
    """PortAudio's list is frozen until it starts again. That would kill open streams, so with any this does nothing."""
    with _lock:
        sounddevice = portaudio()
        if not _streams:
            with suppress(sounddevice.PortAudioError):
                sounddevice._terminate()
            try:
                sounddevice._initialize()
            except sounddevice.PortAudioError as error:
                raise DeviceError(f"The sound system does not answer: {error.args[0]}.") from error


def _find(direction: Direction, name: str | None) -> Device:
    devices = list_devices(direction)
    found = find_device(name, devices) if name else next((device for device in devices if device.default), None)
    if found is None:
        raise DeviceError(f"{name} is not connected." if name else f"This computer has no sound {direction}.")
    return found


def _channel_counts(direction: Direction, device: Device, needed: int) -> list[int]:
    """In the order to try. Asked for fewer channels than an input has, a sound server mixes the others into them."""
    stereo = min(device.channels, max(2, needed))
    if direction == "output":
        return list(dict.fromkeys([needed, stereo]))
    # A sound server claims 32 channels or more, whatever is behind it, and would spread stereo over them all.
    whole = [device.channels] if needed <= device.channels <= _MOST_REAL_CHANNELS else []
    return list(dict.fromkeys([*whole, stereo, needed]))


def _open(direction: Direction, name: str | None, channels: int, block_seconds: float, options: dict[str, Any]) -> Any:
    sounddevice = portaudio()
    kind = sounddevice.RawInputStream if direction == "input" else sounddevice.OutputStream
    device = _find(direction, name)
    if device.channels < channels:
        raise DeviceError(f"{device.name} has no channel {channels}.")
    refusals = []
    # Many devices refuse telephone rates, some their own default, and some anything but stereo.
    for count in _channel_counts(direction, device, channels):
        for rate_hz in dict.fromkeys([device.rate_hz, *_USUAL_RATES_HZ]):
            try:
                return kind(rate_hz, round(block_seconds * rate_hz), device.index, count, "float32", **options)
            except sounddevice.PortAudioError as error:
                refusals.append(error.args[0])
    raise DeviceError(f"{device.name} cannot be opened. {refusals[0]}.")


@contextmanager
def open_stream(
    direction: Direction, name: str | None, channels: int, block_seconds: float, **options: Any
) -> Iterator[Any]:
    """A float stream, not yet started, with at least `channels`. PortAudio's errors within become `DeviceError`."""
    if sys.platform == "win32":  # WASAPI needs COM on the thread that opens it, and PortAudio sets up only its first
        ctypes.windll.ole32.CoInitialize(None)
    with _lock:
        sounddevice = portaudio()
        try:
            stream = _open(direction, name, channels, block_seconds, options)
        except (DeviceError, sounddevice.PortAudioError):
            rescan()
            stream = _open(direction, name, channels, block_seconds, options)
        _streams.add(stream)
    try:
        yield stream
    except sounddevice.PortAudioError as error:
        raise DeviceError(f"{name or 'The sound ' + direction} stopped working. {error.args[0]}.") from error
    finally:
        with _lock:
            stream.close(ignore_errors=True)
            _streams.discard(stream)
