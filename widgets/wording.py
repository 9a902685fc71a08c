"""The words for labels, reasons, roles and times."""

from engine.schema.voices import Label, Reading, Reason, Role, Voice

LABELS = {
    Label.FEMALE: "Likely a woman",
    Label.MALE: "Likely a man",
    Label.CHILD: "Likely a child",
    Label.UNCERTAIN: "Uncertain",
    Label.NO_SPEECH: "No speech",
    Label.LISTENING: "Listening",
    Label.WAITING: "Waiting for the caller",
    Label.NO_AUDIO: "No audio",
}
NOUNS = {Label.FEMALE: "Woman", Label.MALE: "Man", Label.CHILD: "Child", Label.UNCERTAIN: "Uncertain"}
"""For what a person says, which is not a guess, and for narrow columns."""

CORRECTIONS = {"W": Label.FEMALE, "M": Label.MALE, "C": Label.CHILD, "U": Label.UNCERTAIN}
"""By key."""

REASONS = {
    Reason.TOO_LITTLE_SPEECH: "Too little speech",
    Reason.TOO_NOISY: "Too noisy",
    Reason.VOICE_RAISED: "Voice raised",
    Reason.BETWEEN_RANGES: "Between ranges",
    Reason.ROLES_UNCLEAR: "Not sure which voice is the caller",
}
ROLES = {Role.CALLER: "Caller", Role.OPERATOR: "Operator", Role.UNKNOWN: "Only voice heard"}
SCORERS = {"pitch": "Pitch", "ivector": "i-vector", "network": "Network"}
NO_AUDIO_HINT = "The line is idle, or Callerscope has no permission to use the microphone"


def role_words(voice: Voice) -> str:
    return ROLES[voice.role] + (" (assumed)" if voice.role_assumed else "")


def reading_words(reading: Reading) -> str:
    return LABELS[reading.label] + (f": {REASONS[reading.reason].lower()}" if reading.reason else "")


def percent(share: float) -> str:
    """Never rounds up to certainty."""
    return f"{min(round(share * 100), 99) if share < 1 else 100}%"


def clock(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
