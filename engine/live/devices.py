"""Moved."""

from engine.sources.soundcard.devices import Device, DeviceError, list_devices

__all__ = ["Device", "DeviceError", "list_devices"]
