"""Puts the session's state into words, for the Live page and the wall."""

from dataclasses import replace

from app.live.health import Health
from app.live.session import LiveSession
from engine.live.feed import LineFeed
from engine.live.state import CallState
from engine.schema.timeline import NO_VOICE
from engine.schema.voices import Label, Reading, Sides
from engine.units import FRAME_SECONDS, to_frames
from widgets.call_header import Heading
from widgets.headline import Headline
from widgets.wall import TileFace
from widgets.wording import NOUNS, clock

DEMO_BADGE = "DEMO · SYNTHETIC VOICES"
_LOSSY = 0.03
_QUIET_FRAMES = to_frames(4)
_UNWELL = {
    Health.STALLED: Headline(None, "Analysis stalled", "No reading is shown until it responds again"),
    Health.FAR_BEHIND: Headline(None, "Overloaded", "No reading is shown until the analysis has caught up"),
}
_FAILED = Headline(None, "Analysis failed", "This call has no reading. Its audio can still be replayed and kept")


def _joined(*parts: str | None) -> str:
    return "  ·  ".join(filter(None, parts))


def call_headline(session: LiveSession, call: CallState) -> Headline:
    moment = call.timeline.shown
    if call.failed or (session.watch.health.hides_readings and not call.ended):
        fault = _FAILED if call.failed else _UNWELL[session.watch.health]
        return Headline.of(Reading(Label.LISTENING), None, call.correction) if call.correction else fault
    return Headline.of(moment.reading, call.timeline.voice(moment.voice), call.correction)


def headline(session: LiveSession) -> Headline:
    if session.shown:
        return call_headline(session, session.shown)
    capture = session.sources.capture
    if capture is None:
        return Headline(Label.WAITING, "No call", "Choose a call under Lines" if session.board.calls else "")
    if capture.problem:
        return Headline(Label.NO_AUDIO, "No audio", capture.problem)
    if session.watch.health.hides_readings:
        return _UNWELL[session.watch.health]
    if session.idle_level_db is None:
        return Headline.of(Reading(Label.NO_AUDIO))
    label = Label.WAITING if capture.input.sides is Sides.BOTH else Label.LISTENING
    return replace(Headline.of(Reading(label)), detail="A call begins when someone speaks")


def _transport(call: CallState) -> str:
    codec, loss = call.details.codec, call.details.loss
    return " · ".join(filter(None, (codec, None if loss is None else f"{loss:.1%} lost")))


def _quiet(session: LiveSession, call: CallState) -> str | None:
    if call.timeline.silent:
        return "No audio on the line"
    if not isinstance(call.feed, LineFeed):
        return None
    limit = to_frames(session.settings.quiet_seconds)
    spoken = call.timeline.voice_ids[:, -limit:].max(axis=0)[::-1] > NO_VOICE
    quiet = int(spoken.argmax()) if spoken.any() else len(spoken)
    return f"Quiet: the call ends in {(limit - quiet) * FRAME_SECONDS:.0f} s" if quiet > _QUIET_FRAMES else None


def _fate(session: LiveSession, call: CallState) -> str:
    receipt = session.archive.receipt(call)
    if receipt.call_id is None or (call.keep and not receipt.has_audio):
        return "not saved yet"
    return "saved with its audio" if receipt.has_audio else "saved without audio"


def heading(session: LiveSession) -> Heading:
    call = session.shown
    replaying = "Replaying" if session.player.playing else None
    if call and (cue := session.cue(call)):
        note = _joined(replaying, "Finished" if call.ended else None, cue.description)
        return Heading(call.line, note, DEMO_BADGE if cue.demo else "RECORDING")
    if call:
        kept = "Audio will be kept" if call.keep else None
        return Heading(
            call.line, _joined(call.details.number, _transport(call), replaying, _quiet(session, call), kept)
        )
    capture, last = session.sources.capture, session.last
    title = capture.input.line if capture else last.line if last else "Live"
    if last is None:
        return Heading(title, _joined("No call", capture.input.device if capture else None))
    corrected = f", corrected to {NOUNS[last.correction].lower()}" if last.correction else ""
    return Heading(
        title, _joined(replaying, f"The last call ({clock(last.seconds)}{corrected}) is {_fate(session, last)}")
    )


def tile_face(session: LiveSession, call: CallState) -> TileFace:
    if cue := session.cue(call):
        footer = "Demo · synthetic voices" if cue.demo else "Recording"
    else:
        footer = _transport(call) or ("Sound card" if isinstance(call.feed, LineFeed) else "")
    marked = bool(cue and cue.demo) or (call.details.loss or 0) > _LOSSY
    return TileFace(call.line, clock(call.seconds), call_headline(session, call), footer, marked, call.timeline)
