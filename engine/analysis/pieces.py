"""Cuts a stretch of speech into pieces of about a syllable, the unit that is given to a voice."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.analysis.evidence import Evidence, described, summands
from engine.analysis.stretches import encoded, even_starts, frame_groups
from engine.signal.chain import Frames
from engine.units import FRAME_SECONDS, Flags, Indexes
from models import heads
from models.classes import NOT_SPEECH
from models.model import Model
from models.probability import Array, logit, softmax, unit
from models.same_voice import embeddings, voiceprints

_GROUPS_IN_A_PIECE = 3
# Log odds. Together the two models lose one piece of speech in a hundred, and stop most of the noise that is left.
_MOST_NOISE_BY_NETWORK, _MOST_NOISE_BY_BOTH = 0.0, -3.6
_NOT_ENCODED = np.zeros(1 + heads.OUTPUTS, np.float32)


@dataclass(frozen=True, eq=False)
class Piece:
    """About a quarter of a second of speech, and what it says of its speaker."""

    start_frame: int
    end_frame: int
    evidence: Evidence
    voiceprint: Array
    level_db: float
    """Of its loudest frame."""
    drowned_seconds: float
    """How much of it came while another channel had louder speech."""
    not_speech: float
    """By the streaming network."""

    def __deepcopy__(self, memo: object) -> "Piece":
        """It never changes, so the checkpoints of a call share it."""
        return self


def _piece_starts(count: int) -> tuple[Indexes, Indexes]:
    """Each piece's first group of frames, and its first frame."""
    groups = frame_groups(count)
    first_groups = even_starts(len(groups), _GROUPS_IN_A_PIECE)
    return first_groups, groups[first_groups]


def pieces_of(frames: Frames, speech: Flags, drowned: Flags, first_frame: int, model: Model) -> list[Piece]:
    """All that the streaming stages know of a stretch. `frames` begin at the call's `first_frame`."""
    spoken = np.flatnonzero(speech)
    _, starts = _piece_starts(len(spoken))
    counts = np.diff(starts, append=len(spoken))
    sums = np.add.reduceat(summands(frames)[spoken], starts)
    marks = np.repeat(np.eye(len(starts), dtype=bool), counts, axis=1)
    statistics = model.background.statistics_by_part(frames.cepstra[spoken], marks)
    logits, _, network_embeddings = described(sums, model.network)
    columns = {
        "start_frame": first_frame + spoken[starts],
        "end_frame": first_frame + spoken[starts + counts - 1] + 1,
        "level_db": np.maximum.reduceat(frames.level_db[spoken], starts),
        "drowned_seconds": (marks & drowned[spoken]).sum(axis=1) * FRAME_SECONDS,
        "not_speech": softmax(logits)[:, NOT_SPEECH],
    }
    return [
        Piece(
            evidence=Evidence(sums[index], statistics[index], _NOT_ENCODED),
            voiceprint=voiceprint,
            **{name: column[index].item() for name, column in columns.items()},
        )
        for index, voiceprint in enumerate(voiceprints(counts * FRAME_SECONDS, network_embeddings))
    ]


def with_encoder(pieces: Sequence[Piece], frames: Frames, speech: Flags, model: Model) -> list[Piece]:
    """The same pieces, once the encoder has heard their stretch."""
    first_groups, _ = _piece_starts(int(speech.sum()))
    features = encoded(frames, speech, model.encoder)
    sums = np.add.reduceat(model.heads.summands(features, model.profile.probe), first_groups)
    prints = voiceprints(
        np.array([piece.evidence.seconds for piece in pieces]),
        unit(embeddings(np.array([piece.voiceprint for piece in pieces]))[:, 1]),
        heads.outputs_of(sums),
    )
    return [
        replace(piece, evidence=piece.evidence.with_heads(row), voiceprint=voiceprint)
        for piece, row, voiceprint in zip(pieces, sums, prints, strict=True)
    ]


def total_evidence(pieces: Iterable[Piece]) -> Evidence | None:
    each = (piece.evidence for piece in pieces)
    first = next(each, None)
    return first and sum(each, first)


def words_only(pieces: Sequence[Piece]) -> list[Piece]:
    """Leaves out noise. The network judges each piece; the encoder, if it has heard them, each and the whole."""
    noise = logit(np.array([piece.not_speech for piece in pieces]))
    most = _MOST_NOISE_BY_NETWORK
    if pieces[0].evidence.encoded:
        sums = np.array([piece.evidence.head_sums for piece in pieces])
        *each, whole = logit(heads.traits_of(np.concatenate([sums, sums.sum(axis=0, keepdims=True)])).not_words)
        noise, most = noise / 2 + (np.array(each) + whole) / 4, _MOST_NOISE_BY_BOTH
    return [piece for piece, odds in zip(pieces, noise, strict=True) if odds <= most]
