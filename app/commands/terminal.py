"""What commands show on a terminal: tables of results, progress and complaints."""

import sys
from pathlib import Path
from typing import Any, Self, TextIO

from engine.schema import wording
from engine.schema.profile import Profile
from engine.schema.voices import CallResult, Reason
from engine.schema.words import NOTHING_HEARD, Transcript, captions
from engine.units import RATE_HZ

_ROW = "{:<10} {:>10} {:>8} {:>7} {:>6}  {}"


def printable(text: str | Path) -> str:
    """A file's name may hold control characters, or bytes that the terminal's encoding lacks."""
    encoding = sys.stdout.encoding or "utf-8"
    shown = "".join(each if each.isprintable() else repr(each)[1:-1] for each in str(text))
    return shown.encode(encoding, "backslashreplace").decode(encoding)


def table_heading(last_column: str) -> str:
    return _ROW.format("READING", "CONFIDENCE", "SPEECH", "PITCH", "VOICES", last_column)


def result_row(
    name: str | Path, result: CallResult, warning: str | None = None, heard: Transcript = NOTHING_HEARD
) -> str:
    """With a line under it for each caption."""
    reading = result.reading
    caller = next((voice for voice in result.voices if voice.id == result.voice), None)
    remarks = [wording.REASONS[reading.reason] if reading.reason else ""]
    if reading.reason is Reason.ROLES_UNCLEAR:
        remarks.append(wording.either_words(result.voices))
    elif caller is None and result.voices:
        remarks.append(wording.reading_detail(reading))
    elif caller and caller.role_assumed:
        remarks.append("roles assumed")
    labels = wording.profile_words(Profile.of(reading, result.voice, heard.languages, result.turns))
    remark = "; ".join(
        filter(None, [labels.pop("language", ""), *map(str.lower, [*labels.values(), *remarks]), warning])
    )
    row = _ROW.format(
        reading.label.replace("_", " "),
        wording.confidence_words(reading),
        wording.speech_words(reading),
        f"{reading.mean_pitch_hz:.0f} Hz" if reading.mean_pitch_hz else "",
        len(result.voices),
        printable(f"{name}  ({remark})" if remark else name),
    )
    names = wording.voice_names(result.voices)
    said = [
        printable(f"    {wording.clock(caption.start_sample / RATE_HZ):>7}  {names[caption.voice]}: {caption.text}")
        for caption in captions(heard.phrases, result.turns)
    ]
    return "\n".join([row, f"    {wording.DRAFT}.", *said] if said else [row])


def error_row(name: str | Path, cause: str) -> str:
    return _ROW.format("error", "", "", "", "", printable(f"{name}  ({cause})"))


class ProgressBar:
    """A `Progress` that draws a bar for each stage on standard error, if that is a terminal."""

    def __init__(self) -> None:
        self._bar: Any = None
        self._shown = sys.stderr.isatty()

    def __call__(self, stage: str, done: float, total: int) -> None:
        if not self._shown:
            return
        if self._bar is None or (stage, total) != (self._bar.desc, self._bar.total) or done < self._bar.n - 1:
            from tqdm import tqdm

            self.__exit__()
            tqdm.monitor_interval = 0  # its thread would be running when workers are forked
            layout = "{l_bar}{bar}| {n:.0f}/{total}, {remaining} left" if total else "{desc}..."
            self._bar = tqdm(desc=stage, total=total, leave=False, miniters=0, smoothing=0, bar_format=layout)
        self._bar.update(min(done, total) - self._bar.n)

    def print(self, line: str, file: TextIO | None = None) -> None:
        """Prints above the bar."""
        if self._bar is not None:
            self._bar.clear()
        print(line, file=file, flush=True)
        if self._bar is not None:
            self._bar.refresh()

    def complain(self, path: Path, cause: str) -> None:
        self.print(printable(f"callerscope: {path}: {cause}"), sys.stderr)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()
