"""The limits that docs/connecting.md states, and the error for input that breaks them or its grammar."""

MESSAGE_BYTES = 256 * 1024
HEADER_BYTES = 32 * 1024
BODY_PARTS = 16
SDP_BYTES = 128 * 1024
MEDIA_LINES = 1024  # a line never leaves a session, and some clients add two for each call
SRTP_KEYS = 4
METADATA_BYTES = 128 * 1024
METADATA_ENTRIES = 64
NAME_CHARACTERS = 256
PACKET_BYTES = 8192
AMR_FRAMES = 50
STREAMS = 4
CALLS = 120
MEDIA_PORTS = 248  # with RTCP and plain RTP, this stays under the 512 sockets that Windows can wait on
BACKLOG_SECONDS = 120
CONNECTIONS = 256
TRANSACTIONS = 4096


class MalformedError(ValueError):
    """Its message never quotes the input, which may hold a caller's number."""
