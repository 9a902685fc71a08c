"""Groups the recent pieces of one channel by speaker. Arrays in, arrays out."""

from dataclasses import dataclass

import numpy as np

from engine.units import Flags, Indexes
from models.probability import Array, unit
from models.same_voice import SECONDS, SameVoice, embeddings

_REACH_PIECES = 5
_ODD_PIECE_SHARE = 0.01  # some pieces are noise or two people at once, and must not outvote their neighbours
_LEVEL_SPREAD_DB = 9.0
_ROUNDS = 3
_CLEARLY_BETTER = 1.0
_LEAST_SPLIT_SECONDS = 0.7
_OPENING_SECONDS, _NEW_TURN = 2.5, 0.8


@dataclass(frozen=True, eq=False)
class PieceWindow:
    """The recent pieces, in order."""

    voiceprints: Array
    level_db: Array
    change: Array
    """For each piece, the chance that its speaker has nothing to do with the one before."""

    def __getitem__(self, rows: Indexes) -> "PieceWindow":
        change = self.change[rows]
        change[1:][np.diff(rows) > 1] = 1
        return PieceWindow(self.voiceprints[rows], self.level_db[rows], change)


def _log_likelihoods(window: PieceWindow, shares: Array, earlier: Array | float, model: SameVoice) -> Array:
    """Each piece is compared with the speaker's other pieces, or it would always stay put."""
    pieces = embeddings(window.voiceprints).transpose(1, 0, 2)
    speakers = embeddings(shares @ window.voiceprints + earlier).swapaxes(-2, -3)
    products, own = speakers @ pieces.mT, shares[..., None, :, :] * (pieces * pieces).sum(axis=2)[:, None]
    rest_squared = (speakers * speakers).sum(axis=-1, keepdims=True) + shares[..., None, :, :] * (own - 2 * products)
    likeness = (products - own) / np.sqrt(np.maximum(rest_squared, 1e-3))
    levels_db = (shares @ window.level_db + 0.1 * window.level_db[-1]) / (shares.sum(axis=-1) + 0.1)
    level_misfit = ((window.level_db - levels_db[..., None]) / _LEVEL_SPREAD_DB) ** 2 / 2
    return model.sharpness[0] * likeness[..., 0, :, :] + model.sharpness[1] * likeness[..., 1, :, :] - level_misfit


def _normalised(odds: Array) -> Array:
    return odds / odds.sum(axis=-2, keepdims=True)


def _smoothed(likelihoods: Array, change: Array) -> Array:
    """A hidden Markov model's forward-backward pass, cut off at `_REACH_PIECES` so that it is a few array steps."""
    both_ways = np.array([likelihoods, likelihoods[..., ::-1]])
    redrawn = np.array([change[1:], change[:0:-1]]).reshape(2, *[1] * (likelihoods.ndim - 1), len(change) - 1)
    kept, spread = 1 - redrawn, redrawn / likelihoods.shape[-2]
    messages = np.ones_like(both_ways)
    for _ in range(_REACH_PIECES):
        messages[..., 1:] = kept * _normalised(both_ways * messages)[..., :-1] + spread
    return _normalised(likelihoods * messages[0] * messages[1, ..., ::-1])


def reassigned(window: PieceWindow, shares: Array, earlier: Array | float, model: SameVoice, rounds: int) -> Array:
    """Improves `shares`, the probability that each piece is each speaker's, as (..., speaker, piece).

    `earlier` has each speaker's voiceprint from speech that has left the window.
    """
    if shares.shape[-2] == 1:
        return np.ones_like(shares)
    for _ in range(rounds):
        scores = _log_likelihoods(window, shares, earlier, model)
        shares = _smoothed(np.exp(scores - scores.max(axis=-2, keepdims=True)) + _ODD_PIECE_SHARE, window.change)
    return shares


def _main_contrast(window: PieceWindow) -> Flags:
    """Each piece's side of the direction in which neighbouring pieces differ most from the rest."""
    rows = unit(embeddings(window.voiceprints)[:, 0])
    rows = rows - rows.mean(axis=0)
    joined = (1 - window.change[1:])[:, None]
    blurred = rows.copy()
    blurred[1:] += joined * rows[:-1]
    blurred[:-1] += joined * rows[1:]
    scores = blurred @ blurred[(blurred * blurred).sum(axis=1).argmax()]
    for _ in range(4):  # the power method
        scores = blurred @ unit(scores @ blurred)
    return scores > 0


def _spread_explained(window: PieceWindow, shares: Array, model: SameVoice) -> Array:
    """What k-means on a sphere maximises, for each way of sharing out the pieces."""
    return (np.linalg.norm(embeddings(shares @ window.voiceprints), axis=-1) @ model.sharpness).sum(axis=-1)


def better_halves(window: PieceWindow, shares: Array, model: SameVoice) -> Array:
    """Two speakers' shares, clustered again from nothing if that fits better. An early split can be the wrong one."""
    seed = _main_contrast(window)
    fresh = reassigned(window, np.array([~seed, seed], np.float32), 0.0, model, _ROUNDS)
    old_fit, new_fit = _spread_explained(window, np.array([shares, fresh]), model)
    if new_fit <= old_fit + _CLEARLY_BETTER:
        return shares
    return fresh if (fresh * shares).sum() >= (fresh[::-1] * shares).sum() else fresh[::-1]


def likely_splits(window: PieceWindow, newest: int, model: SameVoice) -> Flags:
    """Ways in which one speaker's pieces might be two people's. Each row marks the second person's pieces.

    They grow from the main contrast, from the newest pieces, from the opening turn and from the fainter pieces.
    """
    seconds, order = window.voiceprints[:, SECONDS], np.arange(len(window.change))
    after_opening = np.logical_or.accumulate((seconds.cumsum() > _OPENING_SECONDS) & (window.change > _NEW_TURN))
    fainter = window.level_db < (window.level_db.max() + window.level_db.min()) / 2
    seeds = np.array([_main_contrast(window), order >= len(order) - newest, after_opening, fainter])
    shares = np.array([~seeds, seeds], np.float32).swapaxes(0, 1)[seeds.any(axis=1) & ~seeds.all(axis=1)]
    second = reassigned(window, shares, 0.0, model, _ROUNDS)[:, 1] > 0.5
    return second[np.minimum(second @ seconds, ~second @ seconds) >= _LEAST_SPLIT_SECONDS]
