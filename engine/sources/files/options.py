"""How recordings are to be read."""

from dataclasses import dataclass
from pathlib import Path

from engine.schema.voices import CallSetup, Sides
from engine.schema.words import WordsOptions
from engine.sources.files.recording import Recording, RecordingError
from engine.sources.files.scan import CallFiles


@dataclass(frozen=True)
class FileOptions:
    """What a user says about recordings that they do not say themselves."""

    rate_hz: int | None = None
    caller_channel: int | None = None
    usual_caller_channel: int | None = None
    """From the settings. It says nothing about a mono file, which may have both sides on it."""
    channels: int | None = None
    sides: Sides = Sides.UNKNOWN
    staff_paths: tuple[Path, ...] = ()
    """Recordings of the operators, or folders of them."""
    whisper: WordsOptions | None = None
    """None leaves out language and words."""

    def setup_for(self, call: CallFiles, recording: Recording) -> CallSetup:
        channel, channels = self.caller_channel, recording.channels
        if call.out_path:  # the names say who is who, and an option meant for a folder's stereo files must not undo it
            return CallSetup(recording.rate_hz, channels, Sides.BOTH, caller_channel=0)
        if channel is None and channels > 1 and self.sides is not Sides.CALLER_ONLY:
            channel = self.usual_caller_channel
        if channel is not None and channel >= channels:
            raise RecordingError(recording.path, f"it has no channel {channel + 1} for the caller, only {channels}")
        if channels == 1 and self.sides is Sides.BOTH:
            channel = None  # the operator is on it too
        return CallSetup(recording.rate_hz, channels, self.sides, channel)
