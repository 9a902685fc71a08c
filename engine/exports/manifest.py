"""Reviewed calls as a manifest for `train` and `evaluate`."""

import csv
from collections.abc import Iterable
from pathlib import Path

from engine.exports import audio
from engine.exports.files import ExportFiles, stem_of
from engine.library import Library
from engine.schema.record import CallRecord
from engine.schema.voices import ANSWERS, Voice
from engine.sources.files.formats import needs_rate
from engine.units import RATE_HZ


def why_not(library: Library, call: CallRecord) -> str | None:
    if call.review.label not in ANSWERS:
        return "not reviewed as a woman, a man or a child"
    if cause := audio.why_not(library, call):
        return cause
    if any(needs_rate(original.path) for original in call.originals):
        return "a manifest cannot give the rate of a .vox or .raw file"
    if call.reviewed.voice is None:
        return "not known which voice is the caller" if call.roles_unclear else "no caller heard"
    return None


def write_manifest(files: ExportFiles, path: Path, library: Library, calls: Iterable[CallRecord]) -> None:
    """Kept audio is written to a folder beside it. Originals are named where they are."""
    with files.text(path, "utf-8-sig") as file:
        writer = csv.writer(file)
        writer.writerow(("file", "label", "speaker", "channel", "start", "end"))
        for call in calls:
            caller = next(voice for voice in call.reviewed.voices if voice.id == call.reviewed.voice)
            several_channels = call.analysis.setup is not None and call.analysis.setup.channels > 1
            channel = caller.channel + 1 if several_channels else None
            if len(call.originals) > 1:  # a file for each channel
                name, channel = str(call.originals[min(caller.channel, 1)].path), None
            elif call.originals:
                name = str(call.originals[0].path)
            else:
                copy = path.with_name(f"{path.stem}-audio") / f"{stem_of(call)}.flac"
                files.make_folder(copy.parent)
                with files.binary(copy) as kept:
                    kept.write(library.flac(call.id) or b"")
                name = f"./{copy.parent.name}/{copy.name}"
            row = (name, call.review.label, f"call-{call.uid[:16]}", channel)
            writer.writerows((*row, *span) for span in _spans(call, caller, several_channels))


def _spans(call: CallRecord, caller: Voice, several_channels: bool) -> list[tuple[str, str]]:
    """With no start and end, a manifest's reader picks out the caller as `analyze` would."""
    alone = sum(voice.channel == caller.channel for voice in call.reviewed.voices) == 1
    if alone or (caller.role_assumed and not several_channels):
        return [("", "")]
    turns = [turn for turn in call.reviewed.turns if turn.voice == caller.id]
    # Each row is scored as a call, and a lone "yes" would not be a fair one.
    turns = [turn for turn in turns if turn.end_sample - turn.start_sample >= RATE_HZ] or turns
    return [(f"{turn.start_sample / RATE_HZ:.2f}", f"{turn.end_sample / RATE_HZ:.2f}") for turn in turns]
