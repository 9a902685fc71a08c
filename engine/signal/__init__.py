"""The signal chain: from samples to frames of spectrum, speech and pitch."""
