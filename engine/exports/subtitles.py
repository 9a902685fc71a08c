"""A call's words as SRT or WebVTT subtitles."""

from collections.abc import Iterator
from html import escape

from engine.library import Library
from engine.schema.record import CallRecord
from engine.schema.wording import DRAFT, voice_names
from engine.schema.words import Caption, captions
from engine.units import RATE_HZ

_LEAST_MILLISECONDS = 300


def why_not(library: Library, call: CallRecord) -> str | None:
    return None if library.transcript(call).phrases else "no words"


def _cues(library: Library, call: CallRecord, decimal_mark: str) -> Iterator[tuple[str, str, Caption]]:
    """Each caption with its times and its speaker."""

    def stamp(ms: int) -> str:
        return f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}{decimal_mark}{ms % 1000:03}"

    names = voice_names(call.reviewed.voices)
    for caption in captions(library.transcript(call).phrases, call.reviewed.turns):
        start, end = (sample * 1000 // RATE_HZ for sample in (caption.start_sample, caption.end_sample))
        yield f"{stamp(start)} --> {stamp(max(end, start + _LEAST_MILLISECONDS))}", names[caption.voice], caption


def _marked_up(caption: Caption, in_html: bool) -> str:
    """On one line, with unsure words in italics. SRT has no escapes, so there angle brackets are changed."""
    parts = []
    for word in caption.words:
        bare = word.text.strip()
        text = escape(bare, quote=False) if in_html else bare.replace("<", "(").replace(">", ")")
        parts.append(" " * word.text[:1].isspace() + (text if word.sure else f"<i>{text}</i>"))
    return " ".join("".join(parts).split())


def srt(library: Library, call: CallRecord) -> str:
    """It has no comments, so the first cue says that it is a draft."""
    return "".join(
        f"{number}\n{times}\n{f'[{DRAFT}] ' * (number == 1)}{name}: {_marked_up(caption, in_html=False)}\n\n"
        for number, (times, name, caption) in enumerate(_cues(library, call, ","), 1)
    )


def webvtt(library: Library, call: CallRecord) -> str:
    cues = (
        f"{times}\n<v {name}>{_marked_up(said, in_html=True)}\n\n" for times, name, said in _cues(library, call, ".")
    )
    return f"WEBVTT\n\nNOTE {DRAFT}. Unsure words are in italics.\n\n{''.join(cues)}"
