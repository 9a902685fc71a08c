"""Analysis of audio that is all there already."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from engine.analysis import stretches
from engine.analysis.analyzer import CallAnalyzer
from engine.analysis.encoder_budget import EncoderBudget
from engine.analysis.front_end import FrontEnd
from engine.analysis.pieces import Piece, pieces_of, total_evidence, with_encoder, words_only
from engine.analysis.reading import read
from engine.schema.timeline import Timeline
from engine.schema.voices import CallSetup, Label, Reading
from engine.signal.chain import Frames
from engine.signal.frame_buffer import FrameBuffer
from engine.units import FRAME_SECONDS, Floats
from models.model import Model
from models.probability import Array


def analyze_blocks(blocks: Iterable[Floats], model: Model, setup: CallSetup, staff: Sequence[Array] = ()) -> Timeline:
    """Exactly what a live call with this audio would give."""
    analyzer, timeline = CallAnalyzer(model, setup, staff), Timeline(setup.channels)
    for block in blocks:
        if update := analyzer.push(block):
            timeline.apply(update)
    timeline.apply(analyzer.finish())
    return timeline


def _stretches_in(samples: Floats, rate_hz: int, model: Model) -> Iterator[tuple[stretches.Stretch, Frames]]:
    """Each finished stretch of mono audio, with its frames and their margins."""
    front_end, cutter = FrontEnd(model.network, rate_hz, 1), stretches.StretchCutter()
    recent = FrameBuffer(stretches.REACH_FRAMES)
    front_end.receive(samples, last=True)
    while block := front_end.next_block():
        (frames,) = block.channels
        recent.append(frames)
        yield from ((each, recent[each.with_margins]) for each in cutter.process(frames.speech) if each.finished)
    yield from ((each, recent[each.with_margins]) for each in cutter.close())


def pieces_in(samples: Floats, rate_hz: int, model: Model) -> Iterator[Piece]:
    """All the speech in mono audio, whoever's it is."""
    budget = EncoderBudget()
    for stretch, frames in _stretches_in(samples, rate_hz, model):
        speech = stretch.speech_in(frames)
        pieces = pieces_of(frames, speech, np.zeros_like(speech), stretch.with_margins.start, model)
        words = words_only(pieces)
        if words and budget.allows(len(frames) * FRAME_SECONDS, unfamiliar=lambda: False):
            words = words_only(with_encoder(pieces, frames, speech, model))
        yield from words


def read_span(samples: Floats, rate_hz: int, model: Model) -> Reading:
    """Takes all the speech as one voice's."""
    evidence = total_evidence(pieces_in(samples, rate_hz, model))
    return read(evidence, model) if evidence else Reading(Label.NO_SPEECH)
