"""The part of a call's analysis that goes frame by frame. Many calls can go through it together."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.analysis.crosstalk import compare_channels
from engine.signal.chain import ChainState, Frames, run_chain, whole_hops
from engine.signal.lookback import Lookback
from engine.signal.telephone import TelephoneLine
from engine.units import BLOCK_SAMPLES, HOP_SAMPLES, Flags, Floats
from models.network import Network

_LOUDEST = 1e5


@dataclass(frozen=True, eq=False)
class Block:
    """Some hops of a call. Arrays are (channel, frame), but for the last."""

    channels: list[Frames]
    pitch_hz: Floats
    level_db: Floats
    drawn: Flags
    """Speech that is not far under another channel's."""
    drowned: Flags
    duplicated: Flags


class FrontEnd:
    """Takes one call's audio in any pieces, and gives it back as blocks of frames."""

    def __init__(self, network: Network, rate_hz: int, channels: int) -> None:
        self._network = network
        self._lines = [TelephoneLine(rate_hz) for _ in range(channels)]
        self.chains = [ChainState() for _ in range(channels)]
        self._crosstalk = Lookback()
        self._waiting = np.zeros((channels, 0), np.float32)
        self._block: Block | None = None

    def receive(self, samples: Floats, last: bool = False) -> None:
        """Takes (sample,) or (sample, channel). The `last` audio is padded to a whole hop."""
        columns = samples.reshape(-1, len(self._lines)).T
        if not np.abs(columns).max(initial=0) < _LOUDEST:  # NaN fails this too
            columns = np.nan_to_num(columns).clip(-_LOUDEST, _LOUDEST)
        band = [line.process(column, last) for line, column in zip(self._lines, columns, strict=True)]
        self._waiting = np.concatenate([self._waiting, band], axis=1)
        if last and self._waiting.size:
            self._waiting = whole_hops(self._waiting)

    def next_block(self) -> Block | None:
        """None until there is a whole hop."""
        if self._block is None and self._ready_samples:
            self._run_batch([self])
        block, self._block = self._block, None
        return block

    @classmethod
    def prepare(cls, calls: Sequence["FrontEnd"]) -> None:
        """Makes the next blocks of calls that share a network, which for short ones is far quicker than one by one."""
        alike = defaultdict(list)
        for call in calls:
            if call._block is None and call._ready_samples:
                alike[call._ready_samples * len(call.chains), len(call.chains), call.chains[0].started].append(call)
        for (samples, *_), group in alike.items():
            size = max(1, BLOCK_SAMPLES // samples)
            for first in range(0, len(group), size):
                cls._run_batch(group[first : first + size])

    @property
    def _ready_samples(self) -> int:
        return min(BLOCK_SAMPLES, self._waiting.shape[1] // HOP_SAMPLES * HOP_SAMPLES)

    @staticmethod
    def _run_batch(calls: Sequence["FrontEnd"]) -> None:
        """If it fails, none of the calls has changed."""
        length, count = calls[0]._ready_samples, len(calls[0].chains)
        samples = np.concatenate([call._waiting[:, :length] for call in calls])
        frames, chains = run_chain(calls[0]._network, [chain for call in calls for chain in call.chains], samples)
        past = Lookback.side_by_side([call._crosstalk for call in calls])
        compared = compare_channels(frames, count, past)
        drawn = compared.speech & ~compared.faint
        pitch_hz = np.where(drawn, frames.pitch_hz.reshape(drawn.shape), np.float32(np.nan))
        columns = (pitch_hz, frames.level_db.reshape(drawn.shape), drawn, compared.drowned, compared.duplicated)
        frames = replace(frames, speech=compared.speech.reshape(frames.speech.shape))
        for index, (call, *own) in enumerate(zip(calls, *(np.moveaxis(each, 0, -1) for each in columns), strict=True)):
            streams = range(index * count, (index + 1) * count)
            call._block = Block([frames[:, stream] for stream in streams], *own)
            call.chains, call._crosstalk = [chains[stream] for stream in streams], past.of_stream(index)
            call._waiting = call._waiting[:, length:]
