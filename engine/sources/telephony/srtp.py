"""SRTP (RFC 3711), with keys from `a=crypto` (RFC 4568). No key may appear in a message or a `repr`."""

import base64
import math
import re
import secrets
from dataclasses import dataclass, field
from typing import NamedTuple

import pylibsrtp
from pylibsrtp import Policy

from engine.sources.telephony.limits import SRTP_KEYS, MalformedError
from engine.sources.telephony.rtp import is_rtcp


class _Suite(NamedTuple):
    profile: int
    key_bytes: int
    """Of the master key and its salt together."""
    after_mki: tuple[int, int]
    """The bytes that follow the key's identifier, in RTP and in RTCP. With GCM it comes last (RFC 7714)."""


_SUITES = {
    "AES_CM_128_HMAC_SHA1_80": _Suite(Policy.SRTP_PROFILE_AES128_CM_SHA1_80, 30, (10, 10)),
    "AES_CM_128_HMAC_SHA1_32": _Suite(Policy.SRTP_PROFILE_AES128_CM_SHA1_32, 30, (4, 10)),
    "AEAD_AES_128_GCM": _Suite(Policy.SRTP_PROFILE_AEAD_AES_128_GCM, 28, (0, 0)),
    "AEAD_AES_256_GCM": _Suite(Policy.SRTP_PROFILE_AEAD_AES_256_GCM, 44, (0, 0)),
}
_TAG = re.compile("[0-9]{1,9}")
_KEY = re.compile(
    r"(?i:inline):(?P<key>[A-Za-z0-9+/]++)=*+"
    r"(?:\|(?:2\^)?[0-9]++(?!:))?"  # its lifetime
    r"(?:\|(?P<mki>[0-9]{1,20}):(?P<mki_bytes>[1-9][0-9]{0,2}))?",
    re.ASCII,
)
_MOST_MKI_BYTES = 128
_HARMLESS = ("-", "WSH=", "FEC_ORDER=", "KDR=0")
"""Session parameters that change nothing here. Any other weakens the protection, or is not known."""


@dataclass(frozen=True)
class Crypto:
    """One `a=crypto` line."""

    tag: str
    suite: str
    keys: dict[bytes, bytes] = field(repr=False)
    """By the identifier (MKI) that packets carry, which is empty if they carry none."""


def parse_crypto(value: str) -> Crypto | None:
    """None if it is malformed or not supported, for the next line may do."""
    words = value.split()
    if len(words) < 3 or not _TAG.fullmatch(words[0]) or words[1].upper() not in _SUITES:
        return None
    tag, suite, inline, parameters = words[0], words[1].upper(), words[2], words[3:]
    keys = {}
    for text in inline.split(";")[:SRTP_KEYS]:
        match = _KEY.fullmatch(text)
        if not match or len(match["key"]) != math.ceil(_SUITES[suite].key_bytes * 4 / 3):
            return None
        number, length = int(match["mki"] or 0), int(match["mki_bytes"] or 0)
        if length > _MOST_MKI_BYTES or number >= 256**length or (mki := number.to_bytes(length)) in keys:
            return None
        keys[mki] = base64.b64decode(match["key"] + "==")
    usable = len(set(map(len, keys))) == 1 and all(each.upper().startswith(_HARMLESS) for each in parameters)
    return Crypto(tag, suite, keys) if usable else None


def _session(suite: str, key: bytes, direction: int) -> pylibsrtp.Session:
    return pylibsrtp.Session(Policy(key, direction, srtp_profile=_SUITES[suite].profile))


class _Decryptor:
    def __init__(self, crypto: Crypto) -> None:
        self.crypto = crypto
        self._sessions = {mki: _session(crypto.suite, key, Policy.SSRC_ANY_INBOUND) for mki, key in crypto.keys.items()}
        self._mki_bytes = len(next(iter(crypto.keys)))

    def decrypt(self, data: bytes) -> bytes:
        """pylibsrtp knows no MKI. It is outside what is authenticated, so it can be cut out."""
        control = is_rtcp(data)
        end = max(self._mki_bytes, len(data) - _SUITES[self.crypto.suite].after_mki[control])
        start = end - self._mki_bytes
        session = self._sessions[data[start:end]]
        return (session.unprotect_rtcp if control else session.unprotect)(data[:start] + data[end:])


class SrtpContext:
    """Both directions of one stream: the client's keys, and this server's for its reports."""

    def __init__(self, crypto: Crypto) -> None:
        self._decryptors = [_Decryptor(crypto)]
        self._choose_own_key(crypto.suite)

    def _choose_own_key(self, suite: str) -> None:
        self._own_key = secrets.token_bytes(_SUITES[suite].key_bytes)
        self._encryptor = _session(suite, self._own_key, Policy.SSRC_ANY_OUTBOUND)

    def rekey(self, crypto: Crypto) -> None:
        """The same keys keep their count of roll-overs. Replaced ones still open the packets that are on their way."""
        current = self._decryptors[0]
        if crypto.suite != current.crypto.suite:
            self._choose_own_key(crypto.suite)
        if (crypto.suite, crypto.keys) == (current.crypto.suite, current.crypto.keys):
            current.crypto = crypto
        else:
            self._decryptors = [_Decryptor(crypto), current]

    def answer(self) -> str:
        crypto = self._decryptors[0].crypto
        return f"a=crypto:{crypto.tag} {crypto.suite} inline:{base64.b64encode(self._own_key).decode()}"

    def decrypt(self, data: bytes) -> bytes | None:
        """None for a packet that has come before."""
        replayed = False
        for decryptor in self._decryptors:
            try:
                return decryptor.decrypt(data)
            except (pylibsrtp.Error, KeyError, ValueError) as error:  # the last, for one that is too long
                replayed |= "bad index" in str(error)
        if replayed:
            return None
        raise MalformedError("an SRTP packet cannot be decrypted")

    def encrypt_report(self, report: bytes) -> bytes:
        return self._encryptor.protect_rtcp(report)
