"""Calls as they happen: the engine's thread, its sources, and the audio output."""
