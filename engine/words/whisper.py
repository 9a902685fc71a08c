"""Whisper on CTranslate2: the language of a few seconds of speech, and their words."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
import soxr
import tokenizers
from faster_whisper.feature_extractor import FeatureExtractor
from faster_whisper.tokenizer import Tokenizer
from numpy.typing import NDArray

from engine.schema.languages import LANGUAGES
from engine.schema.words import LanguageSample, Phrase, Word, WordsOptions
from engine.units import RATE_HZ, to_samples
from engine.words.installed import model_folder
from engine.words.jobs import WhisperJob, WordsJob

_WHISPER_HZ, _MEL_FRAMES_PER_SECOND, _STEPS_PER_SECOND = 16000, 100, 50
_WHISPER_CODES = {"jv": "jw"}
"""Where Whisper's code for a language is not ISO's."""

# Whisper was trained on windows of 30 s, and its cost grows with the window. A short one does as well, if it ends in
# some silence.
_LANGUAGE_WINDOW_SECONDS, _LEAST_WINDOW_SECONDS, _CLOSING_SILENCE_SECONDS, _FULL_WINDOW_SECONDS = 8, 10, 3, 30
_UNLIKELY_ODDS, _EXPECTED_ODDS, _KNOWN_ODDS = 0.1, 4.0, 30.0
_UNLIKELY = ("fo", "haw", "jv", "la", "nn", "sa", "yi")
"""Whisper falls back on these for speech that it cannot place."""
_OVERLOOKED = {
    2.5: "af am az be bg bs et hr ht is ka kk kn lo lv ml mr mt ne no ps sk so sr ta",
    8.0: "as ba ca gu ha lb ln mg mk pa su tg tk tt uz",
}
"""Odds for the languages that Whisper is slow to think of.

On telephone speech in other languages, their mean log probability is over 0.75, or 2.5, below the median language's.
"""
_KEPT_CANDIDATES, _MOST_THREADS = 4, 4
_MOST_NO_SPEECH, _LEAST_LANGUAGE = 0.6, 0.7
_LEAST_MEAN_LOG_PROBABILITY = -1.1
_SURE_WORD = 0.5
_MOST_TOKENS_PER_SECOND = 20  # scripts that take several tokens to a letter come near this
_LOOP = re.compile(r"(.+?)\1{5,}|(.{3,}?)\2{2,}|(.{5,}?)\3+", re.DOTALL)
"""With a character for each word: a word or two said six times running, three words thrice, or five twice."""
_LOOP_IN_WORD = re.compile(r"(\D+?)\1{5,}")


class Whisper:
    """One loaded model. It reads only its folder, and never the network."""

    def __init__(self, folder: Path, threads: int = 1) -> None:
        self._model = ctranslate2.models.Whisper(str(folder), compute_type="int8", intra_threads=threads)
        if not self._model.is_multilingual:
            raise ValueError("it knows only English")
        self._vocabulary = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._features = FeatureExtractor(self._model.n_mels)

    def do(self, job: WhisperJob, options: WordsOptions) -> LanguageSample | Phrase | None:
        """None for a stretch that has no words."""
        odds = dict.fromkeys(_UNLIKELY, _UNLIKELY_ODDS)
        if options.expected_languages or isinstance(job, WordsJob):
            odds |= dict.fromkeys((*options.own_languages, *options.expected_languages), _EXPECTED_ODDS)
        if isinstance(job, WordsJob):
            return self._transcribe(job, odds | dict.fromkeys(job.languages, _KNOWN_ODDS))
        audio = job.audio[: to_samples(_LANGUAGE_WINDOW_SECONDS)]
        heard = self._languages(self._encode(audio, _LANGUAGE_WINDOW_SECONDS))
        heard |= {code: heard[code] * more for more, codes in _OVERLOOKED.items() for code in codes.split()}
        likeliest = _weighted(heard, odds).most_common(_KEPT_CANDIDATES)
        return LanguageSample(job.channel, job.spans, {code: round(probability, 3) for code, probability in likeliest})

    def _encode(self, audio: NDArray[np.int16], window_seconds: int) -> Any:
        samples = soxr.resample(np.divide(audio, 32768, dtype=np.float32), RATE_HZ, _WHISPER_HZ)
        window = np.pad(samples, (0, window_seconds * _WHISPER_HZ - len(samples)))
        features = np.ascontiguousarray(self._features(window, padding=0)[None])
        return self._model.encode(ctranslate2.StorageView.from_array(features))

    def _languages(self, encoded: Any) -> dict[str, float]:
        heard = {token.strip("<|>"): probability for token, probability in self._model.detect_language(encoded)[0]}
        return {code: heard.get(_WHISPER_CODES.get(code, code), 0.0) for code in LANGUAGES}

    def _transcribe(self, job: WordsJob, odds: dict[str, float]) -> Phrase | None:
        """A stretch that Whisper goes on and on about is tried once more, in the window that it was trained on."""
        seconds = len(job.audio) / RATE_HZ
        for window in (max(_LEAST_WINDOW_SECONDS, math.ceil(seconds) + _CLOSING_SILENCE_SECONDS), _FULL_WINDOW_SECONDS):
            encoded = self._encode(job.audio, window)
            # Told a language that is not being spoken, Whisper translates, so each stretch has its own say. Noise
            # sounds like no language in particular.
            heard = self._languages(encoded)
            ((code, _),) = _weighted(heard, odds).most_common(1)
            if code not in job.languages and heard[code] < _LEAST_LANGUAGE:
                return None
            tokenizer = Tokenizer(self._vocabulary, True, "transcribe", _WHISPER_CODES.get(code, code))
            tokens, ended = self._decode(encoded, tokenizer, 12 + round(seconds * _MOST_TOKENS_PER_SECOND))
            if ended:
                words = self._timed_words(encoded, tokenizer, tokens, job) if tokens else ()
                return Phrase(job.channel, words) if words else None
        return None

    def _decode(self, encoded: Any, tokenizer: Tokenizer, most_tokens: int) -> tuple[list[int], bool]:
        """The text's tokens, and whether it came to an end by itself."""
        prompt = tokenizer.sot_sequence
        (result,) = self._model.generate(
            encoded,
            [prompt],
            beam_size=1,
            max_length=2 * (len(prompt) + most_tokens),  # it generates at most half of this
            return_no_speech_prob=True,
        )
        if result.no_speech_prob > _MOST_NO_SPEECH:
            return [], True
        tokens = result.sequences_ids[0]
        return [token for token in tokens if token < tokenizer.eot], len(tokens) < min(most_tokens, 220)

    def _timed_words(self, encoded: Any, tokenizer: Tokenizer, tokens: list[int], job: WordsJob) -> tuple[Word, ...]:
        frames = max(_MEL_FRAMES_PER_SECOND // 5, len(job.audio) * _MEL_FRAMES_PER_SECOND // RATE_HZ)
        (aligned,) = self._model.align(encoded, tokenizer.sot_sequence, [tokens], frames)
        probabilities = np.array(aligned.text_token_probs[: len(tokens)])
        places, steps = np.array(aligned.alignments).T
        first_steps = steps[np.searchsorted(places, range(len(tokens) + 1)).clip(max=len(steps) - 1)]
        samples = job.start_sample + first_steps * to_samples(1 / _STEPS_PER_SECOND)
        words: list[Word] = []
        first = 0
        for text, own in zip(*tokenizer.split_to_word_tokens(tokens), strict=True):
            stop = first + len(own)
            if words and not any(map(str.isalnum, text)):  # punctuation
                words[-1] = replace(words[-1], text=words[-1].text + text)
            else:
                sure = bool(probabilities[first:stop].mean() >= _SURE_WORD)
                words.append(Word(text, int(samples[first]), int(samples[stop]), sure))
            first = stop
        guessed = np.log(probabilities.clip(min=1e-9)).mean() < _LEAST_MEAN_LOG_PROBABILITY
        return () if guessed else without_loops([word for word in words if any(map(str.isalnum, word.text))])


def _weighted(probabilities: dict[str, float], odds: dict[str, float]) -> Counter[str]:
    weights = {code: probability * odds.get(code, 1) for code, probability in probabilities.items()}
    total = sum(weights.values())
    return Counter({code: weight / total for code, weight in weights.items()})


def without_loops(words: Sequence[Word]) -> tuple[Word, ...]:
    """Keeps the first round of a loop, as unsure words."""
    words = [word for word in words if not _LOOP_IN_WORD.search(word.text)]
    symbols: dict[str, str] = {}
    keys = ["".join(filter(str.isalnum, word.text)).casefold() for word in words]
    kept = list(words)
    for loop in reversed(list(_LOOP.finditer("".join(symbols.setdefault(key, chr(len(symbols))) for key in keys)))):
        first_round = words[slice(*loop.span(loop.lastindex or 0))]
        kept[loop.start() : loop.end()] = [replace(word, sure=False) for word in first_round]
    return tuple(kept)


@cache
def installed_whisper(threads: int) -> Whisper:
    """Loaded once in each process."""
    return Whisper(model_folder(), min(threads, _MOST_THREADS))
