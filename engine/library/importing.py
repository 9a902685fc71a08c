"""Brings recordings and bundles into a library, and analyses its calls again.

Each call is saved as it is done, so the work can stop anywhere.
"""

import hashlib
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from engine.batch import AnalysedFile, FailedFile, analyze_calls
from engine.errors import InputError
from engine.library import bundle
from engine.library.dating import recording_time
from engine.library.library import Library
from engine.library.originals import CallAudio, continues, identify, in_place, relocate, untouched
from engine.library.outcomes import ImportOutcome, ImportStatus
from engine.library.pending import ImportOptions, PendingImport, forget_import
from engine.library.rows import content_key
from engine.library.store import DamagedCall
from engine.library.timelines import pack_timeline
from engine.progress import Progress, unreported
from engine.schema.codec import legible
from engine.schema.record import Answers, CallAnalysis, CallRecord, Original, Review
from engine.schema.voices import Sides
from engine.schema.words import WordsOptions
from engine.sources.files.formats import EXTENSIONS
from engine.sources.files.options import FileOptions
from engine.sources.files.recording import RecordingError
from engine.sources.files.scan import CallFiles, find_calls
from engine.words.offline import hear_recording
from models.model import Model

_STAGE = "importing"


@dataclass(frozen=True)
class _Wanted:
    """A call that is to be analysed."""

    files: CallFiles
    originals: tuple[Original, ...]
    options: FileOptions
    earlier_id: int | None = None


class Importer:
    """One run of importing or of analysing again. `report` hears of each outcome as it comes."""

    def __init__(
        self,
        library: Library,
        model: Model,
        jobs: int = 1,
        progress: Progress = unreported,
        report: Callable[[ImportOutcome], object] = lambda _: None,
    ) -> None:
        self._library, self._model, self._jobs, self._progress, self._report = library, model, jobs, progress, report
        library.check_may_manage("import, analyse again or transcribe")
        self.outcomes: list[ImportOutcome] = []
        self._done, self._analysed, self._total = 0.0, 0.0, 0

    def run(self, pending: PendingImport) -> None:
        found = find_calls(pending.paths, (*EXTENSIONS, bundle.EXTENSION))
        if not found:
            forget_import(self._library, pending)
            raise InputError(f"no recordings in {', '.join(map(str, pending.paths))}")
        self._begin(len(found))
        self._analyse(self._wanted_files(found, pending.options), pending.options.files)
        forget_import(self._library, pending)

    def analyse_again(self, call_ids: Sequence[int], options: FileOptions, keep_sides: bool = True) -> None:
        """From each call's recording or kept audio. Without `keep_sides`, what was said of the sides is dropped."""
        self._begin(len(call_ids))
        for call_id in call_ids:
            try:
                call = self._library.existing_call(call_id)
                files = CallAudio(self._library, call).files
            except InputError as error:
                self._skip(ImportOutcome(Path(f"call {call_id}"), ImportStatus.FAILED, str(error)))
            else:
                wanted = _Wanted(files, call.originals, _as_before(options, call, keep_sides), call.id)
                self._analyse_alike([wanted], wanted.options)

    def transcribe(self, call_id: int, options: WordsOptions) -> None:
        """Adds language and words to a stored call. Its voices and roles stay as they are."""
        library, call = self._library, self._library.existing_call(call_id)
        with CallAudio(library, call).open() as recording:
            heard = hear_recording(
                recording, library.timeline(call_id), options, self._jobs, lambda done: self._progress(_STAGE, done, 1)
            )
        with library.database.writing():
            call = library.existing_call(call_id)
            library.save(replace(call, analysis=replace(call.analysis, languages=heard.languages)))
            if not library.save_words(call_id, heard):
                raise InputError("the retention limit for audio does not let this call's words be stored")
            library.add_to_audit("transcribed", call_id)
        self.outcomes.append(ImportOutcome(recording.path, ImportStatus.TRANSCRIBED))

    # Progress

    def _begin(self, total: int) -> None:
        self._done, self._analysed, self._total = 0, 0, total
        self._show_progress()

    def _show_progress(self) -> None:
        self._progress(_STAGE, self._done + self._analysed, self._total)

    def _follow_analysis(self, stage: str, done: float, total: int) -> None:
        self._analysed = done
        self._show_progress()

    def _note(self, outcome: ImportOutcome) -> None:
        self.outcomes.append(outcome)
        self._report(outcome)
        self._show_progress()

    def _skip(self, outcome: ImportOutcome) -> None:
        self._done += 1
        self._note(outcome)

    # Which files need analysing

    def _wanted_files(self, found: Iterable[CallFiles | RecordingError], options: ImportOptions) -> Iterator[_Wanted]:
        for files in found:
            try:
                if isinstance(files, RecordingError):
                    raise files
                if any(map(self._library.database.owns, files.paths)):
                    # Closing a second descriptor on it would drop SQLite's locks.
                    raise RecordingError(files.path, "it is the library itself")
                if bundle.is_bundle(files.path):
                    for outcome in bundle.read_bundle(files.path, self._library, options.restore_deleted):
                        self._note(outcome)
                    self._done += 1
                elif isinstance(looked_up := self._look_up(files, options), _Wanted):
                    yield looked_up
                else:
                    self._skip(ImportOutcome(files.path, looked_up))
            except RecordingError as error:
                self._skip(ImportOutcome(error.path, ImportStatus.FAILED, error.cause))
            except DamagedCall as error:
                self._skip(ImportOutcome(files.path, ImportStatus.FAILED, str(error)))

    def _look_up(self, files: CallFiles, options: ImportOptions) -> ImportStatus | _Wanted:
        library, status = self._library, ImportStatus.KNOWN
        at_path, deleted = library.call(library.id_from(files.path)), library.tombstones.file_at(files.path)
        paths_match = at_path and set(files.paths) <= {original.path for original in at_path.originals}
        if at_path and paths_match and all(map(untouched, at_path.originals)):
            known: CallRecord | None = at_path
            originals = at_path.originals
        elif deleted and untouched(deleted) and not options.restore_deleted:
            return ImportStatus.DELETED  # with no need to read it every night
        else:
            originals = tuple(map(identify, files.paths))
            if known := library.call(library.id_with_content(originals)):
                elsewhere = known.originals[0].path != files.path
                if elsewhere and all(map(in_place, known.originals)):
                    originals = known.originals  # this is only a copy
                else:
                    relocate(library, known.id, originals)
                    status = ImportStatus.MOVED if elsewhere else status
        if known and not options.again:
            return status
        if earlier := known or self._unfinished_version(originals[0], at_path):
            files = CallFiles(originals[0].path, originals[1].path if len(originals) > 1 else None)
            return _Wanted(files, originals, _as_before(options.files, earlier), earlier.id)
        if options.restore_deleted:
            library.tombstones.remove_call(_uid(originals), originals)
        elif library.tombstones.has_call(_uid(originals), originals) or (deleted and continues(originals[0], deleted)):
            return ImportStatus.DELETED
        return _Wanted(files, originals, options.files)

    def _unfinished_version(self, original: Original, at_path: CallRecord | None) -> CallRecord | None:
        """The call that this recording made while it was still being written, here or in the folder it came from."""
        if at_path and continues(original, at_path.originals[0]):
            return at_path
        for call_id in self._library.ids_named(legible(original.path.name)):
            with suppress(DamagedCall):
                call = self._library.call(call_id)
                if call and any(not untouched(gone) and continues(original, gone) for gone in call.originals[:1]):
                    return call
        return None

    # Analysing and saving

    def _analyse(self, wanted: Iterable[_Wanted], usual: FileOptions) -> None:
        """Calls that keep options from an earlier import wait until the others are done."""
        others: dict[FileOptions, list[_Wanted]] = defaultdict(list)

        def with_usual_options() -> Iterator[_Wanted]:
            for each in wanted:
                if each.options == usual:
                    yield each
                else:
                    others[each.options].append(each)

        self._analyse_alike(with_usual_options(), usual)
        for options, alike in others.items():
            self._analyse_alike(alike, options)

    def _analyse_alike(self, wanted: Iterable[_Wanted], options: FileOptions) -> None:
        queued: deque[_Wanted] = deque()

        def files() -> Iterator[CallFiles]:
            for each in wanted:
                queued.append(each)
                yield each.files

        for analysis in analyze_calls(files(), self._model, options, self._jobs, self._follow_analysis):
            self._note(self._store(queued.popleft(), analysis))
        self._done, self._analysed = self._done + self._analysed, 0

    def _store(self, wanted: _Wanted, analysis: AnalysedFile | FailedFile) -> ImportOutcome:
        library, path, options = self._library, wanted.files.path, wanted.options
        if isinstance(analysis, FailedFile):
            return ImportOutcome(
                path, ImportStatus.FAILED, analysis.cause, analysis.needs_rate, analysis.needs_channels
            )
        if not all(map(in_place, wanted.originals)):
            cause = "it is still being written: import it when the recorder has finished"
            return ImportOutcome(path, ImportStatus.FAILED, cause)
        originals = tuple(
            replace(each, rate_hz=options.rate_hz, channels=options.channels) for each in wanted.originals
        )
        timeline, packed = analysis.timeline, pack_timeline(analysis.timeline)
        found = replace(
            CallAnalysis.of(timeline, self._model.version, analysis.setup), languages=analysis.heard.languages
        )
        warning = analysis.warning and legible(analysis.warning)
        with library.database.writing():
            if wanted.earlier_id:
                if (earlier := library.call(wanted.earlier_id)) is None:
                    return ImportOutcome(path, ImportStatus.DELETED)
                call = replace(earlier, seconds=timeline.seconds, analysis=found, originals=originals, warning=warning)
                if (stretch := _stretch(earlier, call)) != 1:
                    call = replace(call, review=_stretched(call.review, stretch))
                    library.remove_words(call.id)
                elif not options.whisper:  # what Whisper heard before still holds
                    call = replace(call, analysis=replace(found, languages=earlier.analysis.languages))
                library.save(call, packed)
                library.save_words(call.id, analysis.heard)
                was, now = (f"{each.label} by model {each.analysis.model_version}" for each in (earlier, call))
                library.add_to_audit("analysed again", call.id, f"{now}; before: {was}")
                return ImportOutcome(path, ImportStatus.ANALYSED_AGAIN, warning)
            # There may be a copy earlier in the batch, or another import at the same time.
            if library.id_with_content(originals) or library.id_with_uid(_uid(originals)):
                return ImportOutcome(path, ImportStatus.KNOWN)
            dated = recording_time(path.stem, analysis.tags, originals[0].modified_ns)
            call = CallRecord(_uid(originals), legible(path.name), *dated, datetime.now(UTC), timeline.seconds, found)
            library.save_words(
                library.save(replace(call, originals=originals, warning=warning), packed), analysis.heard
            )
        return ImportOutcome(path, ImportStatus.ADDED, warning)


def _uid(originals: Sequence[Original]) -> str:
    key = content_key(originals) or ""
    return key if len(originals) == 1 else hashlib.sha256(key.encode()).hexdigest()


def _as_before(options: FileOptions, call: CallRecord, keep_sides: bool = True) -> FileOptions:
    """What the user does not say this time stays as it was."""
    for original in call.originals[:1]:
        options = replace(
            options, rate_hz=options.rate_hz or original.rate_hz, channels=options.channels or original.channels
        )
    setup = call.analysis.setup
    if keep_sides and setup and (options.caller_channel, options.sides) == (None, Sides.UNKNOWN):
        options = replace(options, caller_channel=setup.caller_channel, sides=setup.sides)
    return options


def _stretch(earlier: CallRecord, call: CallRecord) -> float:
    """Read at another rate, the same file says the same things at other times."""
    if not earlier.seconds or not call.originals or content_key(call.originals) != content_key(earlier.originals):
        return 1
    return 1 if abs(call.seconds - earlier.seconds) < 0.1 else call.seconds / earlier.seconds


def _stretched(review: Review, stretch: float) -> Review:
    def stretched(answers: Answers) -> Answers:
        roles = (
            replace(said, start_sample=round(said.start_sample * stretch), end_sample=round(said.end_sample * stretch))
            for said in answers.roles
        )
        return replace(answers, roles=tuple(roles))

    return replace(review, operator=stretched(review.operator), supervisor=stretched(review.supervisor))
