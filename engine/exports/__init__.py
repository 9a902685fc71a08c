"""Writes calls from the library in the formats of other programs."""
