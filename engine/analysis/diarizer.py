"""Who is speaking on one channel. Recent speech is clustered again as the call grows, and once more at its end."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, compress, islice

import numpy as np

from engine.analysis.clustering import PieceWindow, better_halves, likely_splits, reassigned
from engine.analysis.evidence import Evidence
from engine.analysis.pieces import Piece, total_evidence
from engine.analysis.speakers import Speaker, SpeakerTurn, level_evidence
from engine.schema.timeline import UNPLACED
from engine.schema.voices import Merge, Turn
from engine.units import FRAME_SAMPLES, FRAME_SECONDS, Indexes, to_frames
from models.probability import Array
from models.same_voice import SameVoice

MOST_SPEAKERS = 6
_WINDOW_PIECES, _RETIRED_TOGETHER = 120, 24
_LATEST_PIECES = 12
_SURE = 0.85
_MERGE_MARGIN = 0.7  # log odds, so that a split is not undone by the next syllable
_LEAST_TURN_FRAMES, _TURN_PAUSE_FRAMES = to_frames(0.6), to_frames(0.4)
_CHANGE_BY_PAUSE_SECONDS = ([0.0, 0.1, 0.2, 0.5], [0.04, 0.15, 0.45, 0.9])
_LEAST_SPLIT_PIECES = 6
_FINAL_ROUNDS = 3


@dataclass(eq=False)
class _Placed:
    piece: Piece
    change: float
    pinned: bool
    owner: Speaker | None = None
    counted: bool = False
    """Speech of doubtful owner is drawn as its likeliest speaker's, and counts for no one's reading."""


class Diarizer:
    """Takes a channel's stretches in order. Its work for each is bounded, however long the call."""

    def __init__(self, channel: int, model: SameVoice, ids: Iterator[int]) -> None:
        self._channel, self._model, self._ids = channel, model, ids
        self.speakers: list[Speaker] = []
        self.both_sides = False
        """Whether the operator and the caller may both be on this channel."""
        self.expected_voices = 1
        """Up to this many, less evidence will do to find another."""
        self._placed: list[_Placed] = []
        self._shares = np.zeros((0, 0), np.float32)
        self._old_turns: list[SpeakerTurn] = []
        self._previewing = False
        self._moved: list[Turn] = []
        self._merges: list[Merge] = []

    @property
    def has_heard_a_stretch(self) -> bool:
        return bool(self._placed or self._old_turns) and not self._previewing

    @property
    def main_speaker(self) -> Speaker:
        return max(self.speakers, key=lambda speaker: speaker.seconds)

    def credit(self, start_frame: int, end_frame: int) -> None:
        """Gives the main speaker some speech that has not been analysed."""
        speaker = self.main_speaker
        speaker.unread_seconds += (end_frame - start_frame) * FRAME_SECONDS
        self._moved.append(Turn(speaker.id, self._channel, start_frame * FRAME_SAMPLES, end_frame * FRAME_SAMPLES))

    def may_be_someone_new(self, pieces: Sequence[Piece]) -> bool:
        """By the streaming network's embedding alone."""
        voiceprint = np.sum([piece.voiceprint for piece in pieces], axis=0)
        known = np.array([speaker.voiceprint for speaker in self.speakers])
        return bool(self.speakers and self._model.decision_function(voiceprint[None], known).max() < 0)

    def preview(self, pieces: Sequence[Piece], own: bool) -> None:
        """Takes a channel's first stretch while it is still growing. The next call of any kind replaces it."""
        self.add(pieces, own, search=False)
        self._previewing = True

    def add(self, pieces: Sequence[Piece], own: bool = False, search: bool = True) -> None:
        """Takes a finished stretch, which may be empty. With `search`, also looks for voices to split and to merge."""
        if self._previewing:
            for each in self._placed:
                self._give(each, None, counted=False)
            self.speakers = self.speakers if pieces else []
            self._previewing, self._placed, self._shares = False, [], self._shares[:0, : len(self.speakers)]
        if not pieces:
            return
        for piece in pieces:
            pause_frames = piece.start_frame - self._placed[-1].piece.end_frame if self._placed else 0
            change = float(np.interp(pause_frames * FRAME_SECONDS, *_CHANGE_BY_PAUSE_SECONDS))
            self._placed.append(_Placed(piece, change, pinned=own))
        self._shares = np.concatenate([self._shares, np.zeros((len(pieces), len(self.speakers)), np.float32)])
        if not any(speaker.own == own for speaker in self.speakers):
            self._new_speaker(np.arange(len(self._placed))[-len(pieces) :], own)
        self._cluster(len(pieces), search, rounds=1)
        self._retire()

    def disown_under(self, level_db: float) -> None:
        """Takes the recent pieces that are fainter than this away from their speakers."""
        kept = [each.piece.level_db >= level_db or each.pinned for each in self._placed]
        if all(kept):
            return
        for each in compress(self._placed, np.logical_not(kept)):
            self._give(each, None, counted=False)
        self._placed, self._shares = list(compress(self._placed, kept)), self._shares[kept]
        owners = {each.owner for each in self._placed}
        left = np.array([speaker in owners or speaker.earlier.any() for speaker in self.speakers], bool)
        self.speakers, self._shares = list(compress(self.speakers, left)), self._shares[:, left]

    def finish(self) -> None:
        if self._placed:
            self._cluster(newest=0, search=True, rounds=_FINAL_ROUNDS)

    def merge_alike(self, speakers: Sequence[Speaker]) -> bool:
        """Joins two of these, if only the expectation of several voices kept them apart."""
        for first, second in combinations((each for each in self.speakers if each in speakers and not each.own), 2):
            if self._model.oneness(first.voiceprint[None], second.voiceprint[None], two_expected=False)[0] > 0:
                self._join(gone=self.speakers.index(second), kept=self.speakers.index(first))
                self._settle()
                return True
        return False

    def changes(self) -> tuple[list[Turn], list[Merge]]:
        """The speech that was given to a voice, and the voices that proved to be one, since this was last asked."""
        changes = self._moved, self._merges
        self._moved, self._merges = [], []
        return changes

    def latest_evidence(self, speaker: Speaker) -> Evidence | None:
        """Of the speaker's last few seconds."""
        own = (each.piece for each in reversed(self._placed) if each.owner is speaker and each.counted)
        return total_evidence(islice(own, _LATEST_PIECES))

    def turns(self) -> list[SpeakerTurn]:
        """The recent turns, after each speaker's first and last older ones. A stray piece or two is no turn."""
        runs: list[SpeakerTurn] = []
        for each in self._placed:
            if each.owner and each.counted:
                piece, last = each.piece, runs[-1] if runs else None
                if last and last.speaker is each.owner and piece.start_frame - last.end_frame < _TURN_PAUSE_FRAMES:
                    last.end_frame = piece.end_frame
                else:
                    runs.append(SpeakerTurn(each.owner, piece.start_frame, piece.end_frame))
        longest = {run.speaker: run.frames for run in sorted(runs, key=lambda run: run.frames)}
        recent = [run for run in runs if run.frames >= min(_LEAST_TURN_FRAMES, longest[run.speaker])]
        return [*self._old_turns, *recent]

    def _new_speaker(self, rows: Indexes, own: bool = False) -> None:
        some = self._placed[0].piece.evidence
        # In double precision, because pieces are added and taken away again many times.
        nothing = Evidence(np.zeros(some.sums.shape), np.zeros(some.baum_welch.shape), np.zeros(some.head_sums.shape))
        self.speakers.append(Speaker(next(self._ids), self._channel, nothing, own))
        self._shares = np.pad(self._shares, ((0, 0), (0, 1)))
        self._shares[rows] = 0
        self._shares[rows, -1] = 1

    def _cluster(self, newest: int, search: bool, rounds: int) -> None:
        window = PieceWindow(
            np.array([each.piece.voiceprint for each in self._placed]),
            np.array([each.piece.level_db for each in self._placed], np.float32),
            np.array([each.change for each in self._placed], np.float32),
        )
        self._reassign(window, rounds=2 if search else 1)
        if search and len(self.speakers) == 2 and not any(each.own or each.earlier.any() for each in self.speakers):
            self._shares = better_halves(window, self._shares.T, self._model).T
        for _ in range(rounds if search else 0):
            merged = self._merge(window)
            if not self._split(window, newest) and not merged:
                break
            self._reassign(window, rounds=2)
        self._settle()

    def _earlier(self) -> Array:
        return np.array([speaker.earlier for speaker in self.speakers])

    def _reassign(self, window: PieceWindow, rounds: int) -> None:
        self._shares = reassigned(window, self._shares.T, self._earlier(), self._model, rounds).T
        self._shares[[each.pinned for each in self._placed]] = [speaker.own for speaker in self.speakers]
        owners = set(self._shares.argmax(axis=1).tolist())
        for index in reversed(range(len(self.speakers))):
            if index not in owners and not self.speakers[index].earlier.any():
                heirs = self._shares[[each.owner is self.speakers[index] for each in self._placed]].sum(axis=0)
                heirs[index] = -1
                self._join(gone=index, kept=int(heirs.argmax()))

    def _oneness(self, window: PieceWindow, first: Array, second: Array, earlier: Array, voices_if_two: int) -> Array:
        """Negative for two people. Takes pairs of marks over the window, and their earlier voiceprints."""
        prints = [marks @ window.voiceprints + before for marks, before in zip((first, second), earlier, strict=True)]
        oneness = self._model.oneness(prints[0], prints[1], two_expected=voices_if_two <= self.expected_voices)
        levels_db = [marks @ window.level_db / np.maximum(marks.sum(axis=-1), 1) for marks in (first, second)]
        in_window = first.any(axis=-1) & second.any(axis=-1)
        return oneness - level_evidence((levels_db[0] - levels_db[1]) * in_window, self.both_sides)

    def _merge(self, window: PieceWindow) -> bool:
        count = len(self.speakers)
        if count < 2:
            return False
        marks, pairs = self._shares.argmax(axis=1) == np.arange(count)[:, None], np.array(np.triu_indices(count, 1))
        log_odds = self._oneness(window, marks[pairs[0]], marks[pairs[1]], self._earlier()[pairs], count)
        kept_apart = np.array([speaker.own or speaker.announcement for speaker in self.speakers])
        log_odds[kept_apart[pairs].any(axis=0)] = -np.inf
        if log_odds.max() < _MERGE_MARGIN:
            return False
        kept, gone = pairs[:, log_odds.argmax()].tolist()
        self._join(gone, kept)
        return True

    def _join(self, gone: int, kept: int) -> None:
        heir, lost = self.speakers[kept], self.speakers[gone]
        heir.absorb(lost)
        for each in self._placed:
            if each.owner is lost:
                each.owner = heir
        for turn in self._old_turns:
            if turn.speaker is lost:
                turn.speaker = heir
        self._shares[:, kept] += self._shares[:, gone]
        self._shares = np.delete(self._shares, gone, axis=1)
        self.speakers.remove(lost)
        self._merges.append(Merge(lost.id, heir.id))

    def _split(self, window: PieceWindow, newest: int) -> bool:
        """Makes the most convincing split, if there is one. The part that spoke first keeps the speaker's id."""
        if len(self.speakers) == MOST_SPEAKERS:
            return False
        owners, count = self._shares.argmax(axis=1), len(self._placed)
        stays, leaves, earlier = [], [], []
        for index, speaker in enumerate(self.speakers):
            rows = np.flatnonzero(owners == index)
            fresh = int((rows >= count - newest).sum())
            if speaker.own or len(rows) < _LEAST_SPLIT_PIECES or (newest and not fresh):
                continue
            for second in likely_splits(window[rows], fresh, self._model):
                marks = np.zeros((2, count), bool)
                marks[second.astype(int), rows] = True
                if speaker.earlier.any():
                    staying = self._model.decision_function(marks @ window.voiceprints, speaker.earlier[None]).argmax()
                else:
                    staying = round(second[:3].mean())  # not the first piece alone, which may be a noise
                stays.append(marks[staying])
                leaves.append(marks[1 - staying])
                earlier.append([speaker.earlier, 0 * speaker.earlier])
        if not stays:
            return False
        before = np.array(earlier).swapaxes(0, 1)
        log_odds = self._oneness(window, np.array(stays), np.array(leaves), before, len(self.speakers) + 1)
        if log_odds.min() >= 0:
            return False
        self._new_speaker(np.flatnonzero(leaves[int(log_odds.argmin())]))
        return True

    def _settle(self) -> None:
        """Brings the speakers' totals into line with the shares."""
        owners, sure = self._shares.argmax(axis=1).tolist(), (self._shares.max(axis=1) >= _SURE).tolist()
        for each, index, counted in zip(self._placed, owners, sure, strict=True):
            if self.speakers[index] is not each.owner or counted != each.counted:
                self._give(each, self.speakers[index], counted)
        for each in self._placed:
            if each.owner and each.counted:
                each.owner.last_frame = each.piece.end_frame

    def _give(self, placed: _Placed, owner: Speaker | None, counted: bool) -> None:
        piece = placed.piece
        if placed.owner and placed.counted:
            placed.owner.count(piece, -1)
        if owner and counted:
            owner.count(piece, +1)
        if owner is not placed.owner:
            start, end = piece.start_frame * FRAME_SAMPLES, piece.end_frame * FRAME_SAMPLES
            self._moved.append(Turn(owner.id if owner else UNPLACED, self._channel, start, end))
        placed.owner, placed.counted = owner, counted

    def _retire(self) -> None:
        """The oldest pieces leave the window, and stay with the speakers that they have."""
        surplus = len(self._placed) - _WINDOW_PIECES
        if surplus < _RETIRED_TOGETHER:
            return
        old = [turn for turn in self.turns() if turn.start_frame < self._placed[surplus].piece.start_frame]
        firsts, lasts = ({turn.speaker: turn for turn in turns} for turns in (reversed(old), old))
        self._old_turns = [turn for turn in old if turn is firsts[turn.speaker] or turn is lasts[turn.speaker]]
        for each in self._placed[:surplus]:
            if each.owner and each.counted:
                each.owner.earlier = each.owner.earlier + each.piece.voiceprint
        self._placed, self._shares = self._placed[surplus:], self._shares[surplus:]
