"""Calls from the phone system: a SIPREC recording server, and plain RTP."""
