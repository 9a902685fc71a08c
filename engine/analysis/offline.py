"""Analysis of audio that is all there already."""

from collections.abc import Iterable

from engine.analysis.analyzer import CallAnalyzer
from engine.analysis.evidence import Evidence
from engine.analysis.reading import read
from engine.schema.timeline import Timeline
from engine.schema.voices import CallSetup, Reading
from engine.signal.chain import SignalChain, whole_hops
from engine.signal.telephone import telephone_band
from engine.units import BLOCK_SAMPLES, Floats
from models.model import Model


def analyze_blocks(blocks: Iterable[Floats], model: Model, setup: CallSetup) -> Timeline:
    analyzer, timeline = CallAnalyzer(model, setup), Timeline(setup.channels)
    for block in blocks:
        if update := analyzer.push(block):
            timeline.apply(update)
    timeline.apply(analyzer.finish())
    return timeline


def evidence_of(samples: Floats, rate_hz: int, model: Model) -> Evidence:
    """All the speech in mono audio, taken as one voice."""
    hops, chain = whole_hops(telephone_band(samples, rate_hz)), SignalChain(model.network)
    parts = (
        Evidence.of_speech(chain.process(hops[first : first + BLOCK_SAMPLES]), model.background)
        for first in range(0, len(hops), BLOCK_SAMPLES)
    )
    return sum(parts, next(parts))


def read_span(samples: Floats, rate_hz: int, model: Model) -> Reading:
    return read(evidence_of(samples, rate_hz, model), model)
