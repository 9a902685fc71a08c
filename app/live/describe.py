"""Puts the session's state into words, for the Live page and the wall."""

from dataclasses import replace

from app.live.caller_tags import caller_tags
from app.live.session import LiveSession
from engine.schema.events import Health, Origin
from engine.schema.timeline import NO_VOICE
from engine.schema.voices import Label, Reading, Sides
from engine.schema.wording import ANALYSIS_FAILED, NOTABLE_LOSS, NOUNS, clock, counted
from engine.service.state import LiveCall
from engine.units import FRAME_SECONDS, to_frames
from widgets.call_header import CallHeading
from widgets.headline import Headline
from widgets.tags import Tag
from widgets.wall import TileContent

_BADGES = {Origin.DEMO: "DEMO · SYNTHETIC VOICES", Origin.RECORDING: "RECORDING"}
_FOOTERS = {Origin.DEMO: "Demo · synthetic voices", Origin.RECORDING: "Recording", Origin.SOUND_CARD: "Sound card"}
_QUIET_FRAMES = to_frames(4)
_UNHEALTHY = {
    Health.STALLED: Headline(None, "Analysis stalled", "No reading is shown until it responds again"),
    Health.FAR_BEHIND: Headline(None, "Overloaded", "No reading is shown until the analysis has caught up"),
}
_FAILED = Headline(None, ANALYSIS_FAILED, "This call has no reading. Its audio can still be kept")
_CUT_OFF = Headline(None, "Cut off", "No reading is shown until the library can be used again")
_SERVER_LOST = Headline(None, "Server lost", "The server that heard this desk’s call has stopped answering")
_NO_SERVER = Headline(None, "No server", "No server is listening to the phone system")


def _joined(*parts: str | None) -> str:
    return "  ·  ".join(filter(None, parts))


def fault(session: LiveSession, call: LiveCall) -> Headline | None:
    """What stands in place of a reading that cannot be trusted."""
    return _FAILED if call.failed else None if call.ended else _UNHEALTHY.get(session.health_of(call))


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
    said = Headline.of(shown.reading, shown.voice, voices, correction)
    return replace(said, detail=_detail_for_source(call, said.symbol) or said.detail, tags=tags)


def _detail_for_source(call: LiveCall, label: Label | None) -> str | None:
    """The usual words under these two labels are for a sound card that carries both sides on one channel."""
    if label is Label.WAITING and call.setup.caller_channel is not None:
        return "Only the caller’s side is read"
    if label is Label.NO_AUDIO and call.origin is not Origin.SOUND_CARD:
        return "The line is silent"
    return None


def _server_trouble(session: LiveSession, desk: str | None) -> Headline | None:
    """Why it is not known whether a desk has a call."""
    centre = session.centre
    if centre is None or (centre.served and desk not in centre.lost):
        return None
    if centre.problem:
        return _CUT_OFF
    if centre.served is None:
        return Headline(Label.WAITING, "Connecting")
    return _SERVER_LOST if desk in centre.lost else _NO_SERVER


def notices(session: LiveSession) -> list[str]:
    status, centre, shown = session.status, session.centre, session.shown
    health = session.health_of(shown) if shown else status.health
    calls = session.board.in_progress.values() if session.desk else ()
    here = sum(call.line == session.desk for call in calls)
    lasting = (
        centre and centre.problem and f"Cut off from the servers: {centre.problem}.",
        here > 1 and f"{here} calls are open at this desk. Check under Lines that you see the right one.",
        health is Health.STALLED and "Analysis has stalled, so no reading is shown.",
        health in (Health.BEHIND, Health.FAR_BEHIND)
        and "Overloaded: readings are late, and audio that had to be skipped is marked in red.",
        status.input_problem and f"{status.input_problem} Capture resumes when it is back.",
        status.phone_problem and f"The phone system is not connected: {status.phone_problem}",
        status.saving_problem,
    )
    return [notice for notice in lasting if notice] + session.passing_notices


def headline(session: LiveSession) -> Headline:
    status = session.status
    if session.shown:
        return call_headline(session, session.shown)
    if status.input is None:
        hint = "Choose a call under Lines" if session.board.in_progress else ""
        return _server_trouble(session, session.desk) or Headline(Label.WAITING, "No call", hint)
    if status.input_problem:
        return Headline(Label.NO_AUDIO, "No audio", status.input_problem)
    if status.operator_voice.listening:
        return Headline(Label.LISTENING, "Say your greeting", "It is not taken for a call")
    if status.health.hides_readings:
        return _UNHEALTHY[status.health]
    if session.idle_level_db is None:
        return Headline.of(Reading(Label.NO_AUDIO))
    label = Label.WAITING if status.input.sides is Sides.BOTH else Label.LISTENING
    return replace(Headline.of(Reading(label)), detail="A call begins when someone speaks")


def _line_trouble(call: LiveCall) -> str:
    """The codec and the loss matter only when something is wrong."""
    details = call.details
    if details.unheard:
        return f"Cannot hear the caller: {details.unheard}"
    if details.loss is None or details.loss < NOTABLE_LOSS:
        return ""
    return " · ".join(filter(None, (f"{details.loss:.1%} lost", details.codec)))


def _quiet_words(session: LiveSession, call: LiveCall) -> str | None:
    if call.timeline.silent:
        return "No audio on the line"
    if call.origin is not Origin.SOUND_CARD:
        return None
    limit = to_frames(session.settings.quiet_seconds)
    spoken = call.timeline.voice_ids[:, -limit:].max(axis=0)[::-1] > NO_VOICE
    quiet = int(spoken.argmax()) if spoken.any() else len(spoken)
    return f"Quiet: the call ends in {(limit - quiet) * FRAME_SECONDS:.0f} s" if quiet > _QUIET_FRAMES else None


def _saving_words(call: LiveCall) -> str:
    if call.saved is None or call.marks.keep != call.saved.with_audio:
        return "not saved yet"
    return "saved with its audio" if call.saved.with_audio else "saved without audio"


def heading(session: LiveSession) -> CallHeading:
    call, last, source = session.shown, session.focus.last, session.status.input
    replaying = "Replaying" if session.player.playing else None
    if call and not call.origin.real:
        note = _joined(replaying, "Finished" if call.ended else None, call.description)
        return CallHeading(call.line, note, _BADGES[call.origin])
    if call:
        kept = "Audio is being kept" if call.marks.keep else None
        incident = call.marks.incident and f"Incident {call.marks.incident}"
        note = _joined(incident, call.details.number, _line_trouble(call), replaying, _quiet_words(session, call), kept)
        return CallHeading(call.line, note)
    title = source.line if source else last.line if last else session.desk or "Live"
    if last is None:
        unknown = not source and _server_trouble(session, session.desk)
        return CallHeading(title, "" if unknown else _joined("No call", source.device if source else None))
    correction = last.answers.label
    corrected = f", corrected to {NOUNS[correction].lower()}" if correction else ""
    return CallHeading(
        title, _joined(replaying, f"The last call ({clock(last.seconds)}{corrected}) is {_saving_words(last)}")
    )


def tile_content(session: LiveSession, call: LiveCall) -> TileContent:
    trouble = _line_trouble(call)
    footer, marked = _FOOTERS.get(call.origin, trouble), call.origin is Origin.DEMO or bool(trouble)
    return TileContent(
        call.line, call_headline(session, call), clock(call.seconds), footer, marked, call.timeline, call.standing()[1]
    )


def idle_content(session: LiveSession, desk: str) -> TileContent:
    own = session.status.input is not None and session.status.input.line == desk
    return TileContent(desk, None if own or session.status.phone_enabled else _server_trouble(session, desk))


def wall_heading(session: LiveSession) -> CallHeading:
    calls, addresses = session.board.in_progress.values(), session.status.phone_addresses
    demo = any(call.origin is Origin.DEMO for call in calls)
    if calls:
        note = "Arrow keys and Enter, or a click, open a call" + (".  Esc stops the demo" if demo else "")
    elif addresses:
        note = "Listening on " + ", ".join(addresses.values())
    elif trouble := _server_trouble(session, None):
        return CallHeading(trouble.words, trouble.detail)
    else:
        note = ""
    return CallHeading(
        counted(len(calls)) if calls else "No calls", session.phone_notice or note, _BADGES[Origin.DEMO] * demo
    )
