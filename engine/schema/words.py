"""What Whisper heard in a call, and the rules that say whose words and whose language it is.

The analysis may later give any speech to another voice, so these point at a channel and a time, never at a voice.
Samples are at 8 kHz from the start of the call.
"""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import msgspec
import numpy as np

from engine.schema.voices import Turn
from engine.units import RATE_HZ

Span = tuple[int, int]
"""A first sample, and the one after the last."""

_SURE_AFTER_SECONDS, _SURE_OF_ONE = (2.5, 4.5), (0.92, 0.7)
"""The probability needed to name a language falls with more speech, as Whisper's sure mistakes are on short clips."""
_SURE_OF_TWO = 0.85
_LEAST_RUNNER_UP = 0.2
_LEAST_OWN_SHARE = 0.8


@dataclass(frozen=True)
class WordsOptions:
    """What is wanted of Whisper. Languages are ISO 639 codes."""

    words: bool = False
    """Without it, only the language is found."""
    own_languages: tuple[str, ...] = ()
    """A word or two from a voice whose language is not yet known is most likely in one of these."""
    expected_languages: tuple[str, ...] = ()
    """If there are any, they and the centre's own win a close contest. Any other can still be named."""

    def blank_transcript(self) -> "Transcript":
        return Transcript(phrases=() if self.words else None)


@dataclass(frozen=True)
class Word:
    """One word of a machine's draft."""

    text: str
    """With the space before it, in a language that has them."""
    start_sample: int
    end_sample: int
    sure: bool = True


@dataclass(frozen=True)
class Phrase:
    """The words of one stretch of speech. There is at least one."""

    channel: int
    words: tuple[Word, ...]


@dataclass(frozen=True)
class LanguageSample:
    """The likeliest languages of a few seconds of speech, which were taken to be one voice's."""

    channel: int
    spans: tuple[Span, ...]
    probabilities: dict[str, float]

    @property
    def length(self) -> int:
        return sum(end - start for start, end in self.spans)


@dataclass(frozen=True)
class Transcript:
    """All that Whisper has heard of one call."""

    languages: tuple[LanguageSample, ...] = ()
    phrases: tuple[Phrase, ...] | None = None
    """None unless words were asked for."""
    incomplete: bool = False
    """Some speech was passed over, because the machine was too busy or Whisper's process died."""

    def adding(self, found: LanguageSample | Phrase | None) -> "Transcript":
        if isinstance(found, LanguageSample):
            return replace(self, languages=(*self.languages, found))
        return replace(self, phrases=(*(self.phrases or ()), found)) if found else self

    def before(self, sample: int) -> "Transcript":
        """For a call that has been cut short there."""
        cut = (
            Phrase(p.channel, tuple(word for word in p.words if word.start_sample < sample)) for p in self.phrases or ()
        )
        languages = tuple(each for each in self.languages if each.spans[-1][1] <= sample)
        return Transcript(languages, self.phrases and tuple(phrase for phrase in cut if phrase.words), self.incomplete)


NOTHING_HEARD = Transcript()


class TranscriptChanged(msgspec.Struct, frozen=True, tag=True):
    """An event: Whisper has done another piece of a live call."""

    key: str
    transcript: Transcript


class WordsStatus(msgspec.Struct, frozen=True, tag=True):
    """An event: whether language and words keep up. Each replaces the last."""

    behind: tuple[str, ...] = ()
    """The keys of the calls whose speech has been waiting for several seconds."""
    problem: str | None = None
    """Why no more will come, for the user."""


@dataclass(frozen=True)
class Caption:
    """A voice's words, to show."""

    voice: int
    words: tuple[Word, ...]

    @property
    def start_sample(self) -> int:
        return self.words[0].start_sample

    @property
    def end_sample(self) -> int:
        return self.words[-1].end_sample

    @property
    def text(self) -> str:
        return text_of(self.words)


def text_of(words: Iterable[Word]) -> str:
    return "".join(word.text for word in words).strip()


class _Speakers:
    """Looks up who speaks when."""

    def __init__(self, turns: Sequence[Turn]) -> None:
        self._turns: dict[int, list[Turn]] = defaultdict(list)
        for turn in turns:
            self._turns[turn.channel].append(turn)

    def samples_by_voice(self, channel: int, spans: Iterable[Span]) -> Counter[int]:
        turns, heard = self._turns[channel], Counter[int]()
        for start, end in spans:
            place = bisect_right(turns, start, key=lambda turn: turn.end_sample)
            while place < len(turns) and (turn := turns[place]).start_sample < end:
                heard[turn.voice] += min(end, turn.end_sample) - max(start, turn.start_sample)
                place += 1
        return heard

    def voice(self, channel: int, first: Word, last: Word, otherwise: int | None = None) -> int | None:
        heard = self.samples_by_voice(channel, [(first.start_sample, last.end_sample)])
        return max(heard, key=heard.__getitem__, default=otherwise)


def captions(phrases: Iterable[Phrase] | None, turns: Sequence[Turn]) -> list[Caption]:
    """In order of time. Speech that has proved to be no party's, such as a television, is left out."""
    speakers, found = _Speakers(turns), []
    for phrase in phrases or ():
        usual = speakers.voice(phrase.channel, phrase.words[0], phrase.words[-1])
        spoken = [(speakers.voice(phrase.channel, word, word, usual), word) for word in phrase.words]
        for voice, run in groupby(spoken, lambda pair: pair[0]):
            if voice is not None:
                found.append(Caption(voice, tuple(word for _, word in run)))
    return sorted(found, key=lambda caption: caption.start_sample)


def samples_of_voice(
    voice: int | None, samples: Iterable[LanguageSample], turns: Sequence[Turn]
) -> list[LanguageSample]:
    """Those that are still of this voice's speech. A later one replaces one that begins at the same place."""
    speakers, found = _Speakers([turn for turn in turns if turn.voice == voice]), {}
    for sample in samples:
        if speakers.samples_by_voice(sample.channel, sample.spans).total() >= _LEAST_OWN_SHARE * sample.length:
            found[sample.spans[0][0]] = sample
    return list(found.values())


def languages_of(voice: int | None, samples: Sequence[LanguageSample], turns: Sequence[Turn]) -> tuple[str, ...]:
    """The voice's language; or two candidates, the likelier first; or nothing, if it is not sure."""
    own = samples_of_voice(voice, samples, turns) if samples else []
    length, shares = sum(sample.length for sample in own), defaultdict[str, float](float)
    for sample in own:
        for code, probability in sample.probabilities.items():
            shares[code] += probability * sample.length / length
    (first, code), (second, runner_up), *_ = sorted([(0.0, ""), (0.0, ""), *((p, c) for c, p in shares.items())])[::-1]
    if first >= np.interp(length / RATE_HZ, _SURE_AFTER_SECONDS, _SURE_OF_ONE):
        return (code,)
    return (code, runner_up) if first + second >= _SURE_OF_TWO and second >= _LEAST_RUNNER_UP else ()
