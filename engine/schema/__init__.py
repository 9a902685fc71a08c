"""The values that every part of the product shares: voices, timelines, call records, events and commands."""
