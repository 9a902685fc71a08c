"""Sound devices: capture from an input, and the one audio output."""
