"""Moved."""

from engine.sources.soundcard.playback import Player

__all__ = ["Player"]
