"""Analysis of audio that is all there already."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from engine.analysis import stretches
from engine.analysis.analyzer import CallAnalyzer
from engine.analysis.encoder_budget import EncoderBudget
from engine.analysis.pieces import Piece, pieces_of, total_evidence, with_encoder, words_only
from engine.analysis.reading import read
from engine.schema.timeline import Timeline
from engine.schema.voices import CallSetup, Label, Reading
from engine.signal.chain import ChainState, run_chain, whole_hops
from engine.signal.frame_buffer import FrameBuffer
from engine.signal.telephone import telephone_band
from engine.units import BLOCK_SAMPLES, FRAME_SECONDS, Floats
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


def pieces_in(samples: Floats, rate_hz: int, model: Model) -> Iterator[Piece]:
    """All the speech in mono audio, whoever's it is."""
    hops, state = whole_hops(telephone_band(samples, rate_hz)), ChainState()
    recent, cutter, budget = FrameBuffer(stretches.REACH_FRAMES), stretches.StretchCutter(), EncoderBudget()
    for first in range(0, len(hops), BLOCK_SAMPLES):
        [(block, state)] = run_chain(model.network, [state], [hops[first : first + BLOCK_SAMPLES]])
        recent.append(block)
        found = cutter.process(block.speech) + (cutter.close() if first + BLOCK_SAMPLES >= len(hops) else [])
        for stretch in (each for each in found if each.finished):
            frames = recent[stretch.with_margins]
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
