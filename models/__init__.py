"""Scorers on arrays."""
