"""The words for readings, roles, reviews and times, for the window, the command line and exports alike."""

from collections.abc import Collection, Sequence
from datetime import datetime

from engine.schema.languages import language_name
from engine.schema.profile import Profile
from engine.schema.queries import Expiry, Query, Retention
from engine.schema.record import CallRecord, CallStatus, DateSource, Gap, ReviewState
from engine.schema.voices import ANSWERS, AgeGroup, Arousal, Label, Reading, Reason, Role, Voice
from engine.schema.words import Transcript
from engine.units import RATE_HZ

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
    Reason.CALLER_UNHEARD: "Cannot hear the caller",
}
AGE_GROUPS = {AgeGroup.CHILD: "Child", AgeGroup.ADULT: "Adult", AgeGroup.OLDER: "Sounds older"}
AROUSALS = {Arousal.CALM: "Calm", Arousal.RAISED: "Sounds distressed"}
DRAFT = "A machine’s draft: it can be wrong"
WORDS_OFFER = "A speech model would add the caller’s language, captions and searchable transcripts."
ROLES = {Role.CALLER: "Caller", Role.OPERATOR: "Operator", Role.UNKNOWN: "Caller or operator"}
SCORERS = {"pitch": "Pitch", "ivector": "i-vector", "network": "Network", "encoder": "Encoder"}
STATES = {
    ReviewState.UNREVIEWED: "Not reviewed",
    ReviewState.CONFIRMED: "Confirmed",
    ReviewState.CORRECTED: "Corrected",
}
DATE_SOURCES = {
    DateSource.LIVE: "the start of the live call",
    DateSource.HEADER: "the file’s header",
    DateSource.NAME: "the file’s name",
    DateSource.HEADER_DAY: "the file’s header (day only)",
    DateSource.NAME_DAY: "the file’s name (day only)",
    DateSource.MODIFIED: "when the file was last changed",
}
_HIGH_CONFIDENCE = 0.895
NOTABLE_LOSS = 0.03
ANALYSIS_FAILED = "Analysis failed"
NO_AUDIO_HINT = "The line is idle, or Callerscope has no permission to use the microphone"

_DETAILS = {
    Label.LISTENING: "Not enough speech yet",
    Label.WAITING: "The first voice is taken to be the operator’s",
    Label.NO_SPEECH: "No caller was heard",
    Label.NO_AUDIO: NO_AUDIO_HINT,
}


# Readings and voices


def noun(label: Label) -> str:
    return NOUNS.get(label, LABELS[label])


def reading_words(reading: Reading) -> str:
    """`Likely a woman`, or `Uncertain: too noisy`."""
    return LABELS[reading.label] + (f": {REASONS[reading.reason].lower()}" if reading.reason else "")


def reading_detail(reading: Reading) -> str:
    """The line under a large reading."""
    return REASONS[reading.reason] if reading.reason else _DETAILS.get(reading.label, "By the sound of the voice")


def confidence_band(reading: Reading) -> str | None:
    """`high` or `moderate` for an answer.

    Each label has a threshold of its own, so a low figure on an answer could be below that of an uncertain call.
    """
    if not reading.confidence or reading.label not in ANSWERS:
        return None
    return "high" if reading.confidence >= _HIGH_CONFIDENCE else "moderate"


def confidence_words(reading: Reading) -> str:
    """`95%` or `Moderate` for an answer, and nothing otherwise."""
    band = confidence_band(reading) or ""
    return percent(reading.confidence or 0) if band == "high" else band.capitalize()


def speech_words(reading: Reading) -> str:
    """`2.4 s`, never rounded up."""
    return f"{int(reading.speech_seconds * 10) / 10:.1f} s" if reading.speech_seconds else ""


def reading_with_confidence(reading: Reading) -> str:
    """`Likely a woman, 95%`."""
    confidence = confidence_words(reading).replace("Moderate", "moderate confidence")
    return ", ".join(filter(None, (reading_words(reading), confidence)))


def role_words(voice: Voice) -> str:
    return ROLES[voice.role] + (" (assumed)" if voice.role_assumed else "")


def voice_name(voice: Voice, voices: Sequence[Voice]) -> str:
    """Its role, as `Caller` or `Caller 2`, or where that is not known, `Only voice heard` or `Voice 2`."""
    if voice.role is not Role.UNKNOWN:
        alike = [each.id for each in voices if each.role is voice.role]
        return ROLES[voice.role] + (f" {alike.index(voice.id) + 1}" if len(alike) > 1 and voice.id in alike else "")
    return f"Voice {[each.id for each in voices].index(voice.id) + 1}" if len(voices) > 1 else "Only voice heard"


def voice_names(voices: Sequence[Voice]) -> dict[int, str]:
    return {voice.id: voice_name(voice, voices) for voice in voices}


def whose_words(voice: Voice, voices: Sequence[Voice]) -> str:
    """`voice_name`, saying too whether its role is only assumed."""
    return voice_name(voice, voices) + " (assumed)" * (voice.role_assumed and voice.role is not Role.UNKNOWN)


def scorer_words(scorer: str) -> str:
    return SCORERS.get(scorer, scorer.capitalize())


def either_words(voices: Sequence[Voice]) -> str:
    """`Woman or man`: the readings of the voices that may be the caller's."""
    nouns = dict.fromkeys(noun(voice.reading.label) for voice in voices if voice.role is not Role.OPERATOR)
    return " or ".join(nouns).capitalize()


def unclear_words(voices: Sequence[Voice]) -> str:
    """`Woman or man`, or `One voice: woman`, for a call whose caller is not known."""
    either = either_words(voices)
    return either if " or " in either else f"{'One voice' if len(voices) == 1 else 'Maybe'}: {either.lower()}"


# The profile


def languages_words(codes: Sequence[str]) -> str:
    """`Spanish`, or `Spanish or Catalan`."""
    return " or ".join(map(language_name, codes))


def is_foreign(profile: Profile, own_languages: Collection[str]) -> bool:
    """Whether the caller speaks none of the centre's own languages."""
    return bool(profile.languages) and not set(profile.languages) & set(own_languages)


def profile_words(profile: Profile) -> dict[str, str]:
    """The labels that are worth knowing, under `language`, `age_group` and `arousal`. The reading tells of a child."""
    labels = {
        "language": languages_words(profile.languages),
        "age_group": AGE_GROUPS[AgeGroup.OLDER] if profile.age_group is AgeGroup.OLDER else "",
        "arousal": AROUSALS[Arousal.RAISED] if profile.arousal is Arousal.RAISED else "",
    }
    return {kind: text for kind, text in labels.items() if text}


def draft_words(heard: Transcript) -> str:
    missing = " Some speech was passed over, as when the machine is busy." * heard.incomplete
    return f"{DRAFT}. Faint words are unsure.{missing}"


# Stored calls


def desk_words(desk: str) -> str:
    return desk or "Recordings"


def query_words(query: Query) -> str:
    """Its filters, as `Calls: from 2026-03-01; desk: Desk 2`."""
    parts = (
        query.first_day and f"from {query.first_day}",
        query.last_day and f"up to {query.last_day}",
        query.from_time and query.before_time and f"between {query.from_time:%H:%M} and {query.before_time:%H:%M}",
        query.desk is not None and f"desk: {desk_words(query.desk)}",
        query.text and f"containing “{query.text}”",
        query.label and f"answer: {noun(query.label).lower()}",
        query.age_group and AGE_GROUPS[query.age_group].lower(),
        query.arousal and AROUSALS[query.arousal].lower(),
        query.language and f"in {language_name(query.language)}",
        query.least_seconds and f"lasting {clock(query.least_seconds)} or more",
        query.below_seconds and f"shorter than {clock(query.below_seconds)}",
        query.least_confidence and f"confidence of {query.least_confidence + 0.005:.0%} or more",
        query.below_confidence and f"confidence under {query.below_confidence + 0.005:.0%}",
        query.state and STATES[query.state].lower(),
        query.needs_a_look and "needing a look",
        query.ids and "chosen one by one",
    )
    words = "; ".join(part for part in parts if part)
    return f"Calls: {words}" if words else "All calls in the library"


def standing_words(call: CallRecord) -> str:
    """The answer that stands, for a narrow column."""
    if call.review.label is None and call.analysis.failed:
        return ANALYSIS_FAILED
    if call.review.label is None and call.roles_unclear:
        return unclear_words(call.reviewed.voices)
    return noun(call.standing_label)


def review_words(call: CallRecord, with_answer: bool = True) -> str:
    review = call.review
    if review.label is None:
        return "Roles swapped" if call.roles_swapped else STATES[call.state]
    who = " by the operator" if review.supervisor.label is None else ""
    state = "Roles swapped" if call.roles_swapped and not who else STATES[call.state]
    return f"{state}{who}: {noun(review.label).lower()}" if with_answer else state + who.replace(" the", "")


def gap_words(gaps: Sequence[Gap]) -> str:
    seconds = sum(gap.end_sample - gap.start_sample for gap in gaps) / RATE_HZ
    return f"{seconds:.1f} s of audio was skipped or lost" if gaps else ""


def trouble_words(call: CallRecord) -> str:
    """Everything that is missing from a call, or nothing."""
    troubles = (
        "interrupted: the program stopped before the call ended" if call.status is CallStatus.INTERRUPTED else "",
        "the analysis failed" if call.analysis.failed else "",
        gap_words(call.gaps),
        f"{call.packet_loss:.0%} of its packets were lost" if (call.packet_loss or 0) >= NOTABLE_LOSS else "",
        call.warning,
    )
    return "; ".join(filter(None, troubles))


def retention_words(limits: Retention) -> str:
    calls, audio = (
        f"after {counted(days, 'day')}" if days else "never" for days in (limits.call_days, limits.audio_days)
    )
    return f"Delete calls: {calls}. Delete kept audio: {audio}."


def expiry_words(expiry: Expiry) -> str:
    """`12 calls and the kept audio or words of 3 more`, or nothing."""
    audio = f"the kept audio or words of {f'{expiry.audio:,} more' if expiry.calls else counted(expiry.audio)}"
    return " and ".join(
        words for count, words in ((expiry.calls, counted(expiry.calls)), (expiry.audio, audio)) if count
    )


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the other letters alone."""
    return text[:1].upper() + text[1:]


# Numbers and times


def percent(share: float) -> str:
    """Never rounds up to certainty."""
    return f"{min(round(share * 100), 99) if share < 1 else 100}%"


def share_words(part: int, whole: int) -> str:
    return f"{part / whole:.{1 if 0 < part < whole else 0}%}" if whole else "–"


def counted(count: int, thing: str = "call") -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def clock(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"


def precise_clock(seconds: float) -> str:
    whole, hundredths = divmod(round(seconds * 100), 100)
    return f"{clock(whole)}.{hundredths:02}"


def span_words(span: tuple[float, float]) -> str:
    return " to ".join(map(precise_clock, span))


def local_time(time: datetime) -> str:
    return time.astimezone().strftime("%Y-%m-%d %H:%M")
