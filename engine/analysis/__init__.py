"""One call's analysis: its voices, their roles and their readings."""
