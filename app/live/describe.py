"""Puts the session's state into words, for the Live page and the wall."""

from dataclasses import replace

from app.live.caller_tags import caller_tags
from app.live.session import LiveSession
from engine.schema.events import Health, Origin
from engine.schema.timeline import NO_VOICE
from engine.schema.voices import Label, Reading, Sides
from engine.schema.wording import ANALYSIS_FAILED, NOUNS, clock
from engine.service.state import LiveCall
from engine.units import FRAME_SECONDS, to_frames
from widgets.call_header import Heading
from widgets.headline import Headline
from widgets.tags import Tag
from widgets.wall import TileFace

DEMO_BADGE = "DEMO · SYNTHETIC VOICES"
_BADGES = {Origin.DEMO: DEMO_BADGE, Origin.RECORDING: "RECORDING"}
_FOOTERS = {Origin.DEMO: "Demo · synthetic voices", Origin.RECORDING: "Recording", Origin.SOUND_CARD: "Sound card"}
_LOSSY = 0.03
_QUIET_FRAMES = to_frames(4)
_UNWELL = {
    Health.STALLED: Headline(None, "Analysis stalled", "No reading is shown until it responds again"),
    Health.FAR_BEHIND: Headline(None, "Overloaded", "No reading is shown until the analysis has caught up"),
}
_FAILED = Headline(None, ANALYSIS_FAILED, "This call has no reading. Its audio can still be replayed and kept")


def _joined(*parts: str | None) -> str:
    return "  ·  ".join(filter(None, parts))


def fault(session: LiveSession, call: LiveCall) -> Headline | None:
    """What stands in place of a reading that cannot be trusted."""
    return _FAILED if call.failed else None if call.ended else _UNWELL.get(session.status.health)


def call_headline(session: LiveSession, call: LiveCall) -> Headline:
    correction = call.answers.label
    if instead := fault(session, call):
        return Headline.of(Reading(Label.LISTENING), correction=correction) if correction else instead
    shown, voices = call.standing()
    if call.details.unheard and shown.voice is None and not correction:
        return Headline(Label.NO_AUDIO, "Cannot hear the caller", f"The phone system’s {call.details.unheard}")
    tags = caller_tags(call, shown, voices, session.settings.own_languages)
    if call.key in session.words_status.behind and not call.transcript.languages:
        tags += (Tag("Language not checked yet"),)
    return replace(Headline.of(shown.reading, shown.voice, voices, correction), tags=tags)


def headline(session: LiveSession) -> Headline:
    status = session.status
    if session.shown:
        return call_headline(session, session.shown)
    if status.input is None:
        return Headline(Label.WAITING, "No call", "Choose a call under Lines" if session.board.in_progress else "")
    if status.input_problem:
        return Headline(Label.NO_AUDIO, "No audio", status.input_problem)
    if status.operator_voice.listening:
        return Headline(Label.LISTENING, "Say your greeting", "It is not taken for a call")
    if status.health.hides_readings:
        return _UNWELL[status.health]
    if session.idle_level_db is None:
        return Headline.of(Reading(Label.NO_AUDIO))
    label = Label.WAITING if status.input.sides is Sides.BOTH else Label.LISTENING
    return replace(Headline.of(Reading(label)), detail="A call begins when someone speaks")


def _transport(call: LiveCall) -> str:
    if call.details.unheard:
        return f"Cannot hear the caller: {call.details.unheard}"
    codec, loss = call.details.codec, call.details.loss
    return " · ".join(filter(None, (codec, None if loss is None else f"{loss:.1%} lost")))


def _quiet(session: LiveSession, call: LiveCall) -> str | None:
    if call.timeline.silent:
        return "No audio on the line"
    if call.origin is not Origin.SOUND_CARD:
        return None
    limit = to_frames(session.settings.quiet_seconds)
    spoken = call.timeline.voice_ids[:, -limit:].max(axis=0)[::-1] > NO_VOICE
    quiet = int(spoken.argmax()) if spoken.any() else len(spoken)
    return f"Quiet: the call ends in {(limit - quiet) * FRAME_SECONDS:.0f} s" if quiet > _QUIET_FRAMES else None


def _fate(call: LiveCall) -> str:
    if call.saved is None or call.marks.keep != call.saved.with_audio:
        return "not saved yet"
    return "saved with its audio" if call.saved.with_audio else "saved without audio"


def heading(session: LiveSession) -> Heading:
    call, last, source = session.shown, session.last, session.status.input
    replaying = "Replaying" if session.player.playing else None
    if call and not call.origin.real:
        note = _joined(replaying, "Finished" if call.ended else None, call.description)
        return Heading(call.line, note, _BADGES[call.origin])
    if call:
        kept = "Audio is being kept" if call.marks.keep else None
        incident = call.marks.incident and f"Incident {call.marks.incident}"
        note = _joined(incident, call.details.number, _transport(call), replaying, _quiet(session, call), kept)
        return Heading(call.line, note)
    title = source.line if source else last.line if last else "Live"
    if last is None:
        return Heading(title, _joined("No call", source.device if source else None))
    correction = last.answers.label
    corrected = f", corrected to {NOUNS[correction].lower()}" if correction else ""
    return Heading(title, _joined(replaying, f"The last call ({clock(last.seconds)}{corrected}) is {_fate(last)}"))


def tile_face(session: LiveSession, call: LiveCall) -> TileFace:
    footer = _FOOTERS.get(call.origin) or _transport(call)
    marked = call.origin is Origin.DEMO or (call.details.loss or 0) > _LOSSY or bool(call.details.unheard)
    return TileFace(
        call.line, clock(call.seconds), call_headline(session, call), footer, marked, call.timeline, call.standing()[1]
    )
