"""Which files are recordings, and how those with no header are laid out."""

import re
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Headerless:
    """How the audio lies in a file that has only its extension to say so."""

    demuxer: str
    bits_per_sample: float
    rate_hz: int | None = 8000
    """None where the extension does not fix it."""
    decoder: str | None = None
    """Where FFmpeg has no demuxer that implies it."""

    @property
    def can_interleave(self) -> bool:
        """Only whole samples can take turns between channels."""
        return self.bits_per_sample >= 8


HEADERLESS = {
    **dict.fromkeys((".ul", ".ulaw", ".mulaw", ".ulw", ".pcmu", ".g711u"), Headerless("mulaw", 8)),
    **dict.fromkeys((".al", ".alaw", ".alw", ".pcma", ".g711a"), Headerless("alaw", 8)),
    ".gsm": Headerless("gsm", 33 * 8 / 160),
    ".g722": Headerless("g722", 4, 16000),
    ".g729": Headerless("g729", 1),
    **dict.fromkeys((".sln", ".slin"), Headerless("s16le", 16)),
    **{f".sln{khz}": Headerless("s16le", 16, khz * 1000) for khz in (12, 16, 24, 32, 48, 96, 192)},
    ".sln44": Headerless("s16le", 16, 44100),
    ".vox": Headerless("u8", 4, None, "adpcm_ima_oki"),
    ".raw": Headerless("s16le", 16, None),
}

# Only these are opened: FFmpeg also knows playlists, which would make it fetch other files and addresses.
CONTAINERS = "wav,w64,aiff,au,caf,flac,ogg,mp3,aac,mov,asf,matroska,nistsphere,amr,gsm"

EXTENSIONS = (
    *(".wav", ".wave", ".wav16", ".wav49", ".bwf", ".rf64", ".bw64", ".w64", ".aif", ".aiff", ".aifc", ".au", ".snd"),
    *(".caf", ".flac", ".sph", ".nist", ".amr", ".awb", ".mp3", ".mp2", ".m2a", ".mpa", ".mpga", ".aac", ".adts"),
    *(".ogg", ".oga", ".ogv", ".ogx", ".opus", ".spx"),
    *(".m4a", ".m4b", ".m4r", ".m4v", ".mp4", ".mov", ".qt", ".3gp", ".3gpp", ".3ga", ".3g2", ".f4v", ".isma"),
    *(".wma", ".wmv", ".asf", ".mka", ".mkv", ".webm", ".weba", *HEADERLESS),
)

_SIGNATURE = re.compile(
    rb"RIF[FX]|riff|RF64|BW64|FORM|\.snd|caff|fLaC|OggS|NIST_1A|#!AMR|....ftyp"
    rb"|\x30\x26\xb2\x75\x8e\x66|\x1a\x45\xdf\xa3"  # WMA, Matroska
    rb"|ID3[\2-\4]\0|\xff[\xe2-\xfb].{11,36}(Xing|Info)",  # MP3, by a tag: its sync word alone is also µ-law silence
    re.DOTALL,
)


def has_signature(head: bytes) -> bool:
    """Whether a file's first bytes show a header, whatever its extension says."""
    return _SIGNATURE.match(head) is not None


def needs_rate(path: Path) -> bool:
    layout = HEADERLESS.get(path.suffix.lower())
    return layout is not None and layout.rate_hz is None
