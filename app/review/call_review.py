"""Going through calls one by one: what each key does, and undo."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QTextCursor

from app.background import LibraryThread, OnResult
from app.dialogs.host import DialogHost
from app.review.call_sound import CallSound
from engine.library import DamagedCall, Library
from engine.library.originals import find_again
from engine.schema.languages import LANGUAGES, UNKNOWN_LANGUAGE, language_name
from engine.schema.location import Location
from engine.schema.record import Answers, CallRecord, Review
from engine.schema.roles import caller_statements, swap_statements
from engine.schema.timeline import Timeline
from engine.schema.voices import Label
from engine.schema.wording import AGE_GROUPS, AROUSALS, CORRECTIONS
from engine.schema.words import NOTHING_HEARD, Transcript
from engine.sources.soundcard.playback import Player
from models.model import Model
from widgets.controls import NamedActions, pop_up
from widgets.review.call_page import CallPage
from widgets.review.call_table import CallIds
from widgets.review.lane_painter import LanePainter


@dataclass(frozen=True)
class _Opened:
    ids: CallIds
    index: int
    call: CallRecord
    timeline: Timeline
    heard: Transcript


def _open(library: Library, ids: CallIds, index: int) -> _Opened | None:
    with library.database.reading():
        call = library.call(ids[index])
        return _Opened(ids, index, call, library.timeline(call.id), library.transcript(call)) if call else None


def _open_first(library: Library, ids: CallIds, indexes: Iterable[int]) -> _Opened | None:
    """Passes over calls that have been deleted meanwhile, or are damaged."""
    for index in indexes:
        with suppress(DamagedCall):
            if opened := _open(library, ids, index):
                return opened
    return None


def _but_for_review(call: CallRecord) -> CallRecord:
    """A review may erase arousal too."""
    return replace(call, review=Review(), analysis=call.analysis.with_arousal_of(()))


class CallReview(QObject):
    """The open call. The list is the one it was opened from, so that it does not shift as calls leave the queue.

    A key that is pressed while the library is still busy with the last one waits its turn, or goes if that fails.
    """

    entered = Signal()
    left = Signal(int)
    """Back to the list, from the call with this number."""
    failed = Signal(str)

    def __init__(self, dialogs: DialogHost, location: Location | None, model: Model, player: Player) -> None:
        super().__init__(dialogs.owner)
        self.page = page = CallPage()
        self.sound = sound = CallSound(page, location, model, player)
        self.call: CallRecord | None = None
        self._dialogs, self._thread = dialogs, LibraryThread(self, location, held=True)
        self._ids: CallIds = np.zeros(0, np.int64)
        self._index = 0
        self._heard, self._searched = NOTHING_HEARD, ""
        self.usual_languages: tuple[str, ...] = ()
        """They come first in the menu."""
        self._steps: deque[Callable[[], object]] = deque()
        self._undo: list[tuple[int, dict[str, Any]]] = []
        self._commands: dict[str, Callable[[], object]] = {
            "Esc": self._escape,
            "P": partial(self._step, -1),
            "N": partial(self._step, 1),
            "Enter": self._answer,
            **{key: partial(self._answer, label) for key, label in CORRECTIONS.items()},
            "S": self._swap,
            "1": partial(self._name_caller, 0),
            "2": partial(self._name_caller, 1),
            "Ctrl+Z": self._take_back,
            "G": partial(self._offer, "G", "age_group", AGE_GROUPS),
            "D": partial(self._offer, "D", "arousal", AROUSALS),
            "T": self._offer_languages,
        }
        self._instant_commands: dict[str, Callable[[], object]] = {
            "Space": sound.play_or_pause,
            "L": sound.toggle_loop,
            "B": sound.toggle_band,
            "X": partial(sound.step_speed, 1, round_again=True),
            "[": partial(sound.step_speed, -1),
            "]": partial(sound.step_speed, 1),
            "-": partial(page.lanes.zoom, 1 / 2),
            "+": partial(page.lanes.zoom, 2),
            "F": page.lanes.fit,
            "A": partial(self.as_supervisor, "write notes", self._annotate),
            "K": self._go_to_peak,
        }
        page.commanded.connect(self._command)
        page.note.left.connect(self._save_note)
        page.transcript.chosen.connect(sound.play_from)
        sound.failed.connect(self.failed)
        page.locate_wanted.connect(partial(self.as_supervisor, "change where a recording is", self._locate))

    @property
    def busy(self) -> bool:
        return self._thread.busy

    # Who is reviewing

    def set_rights(self, may_manage: bool) -> None:
        """An operator corrects their own answers, and only reads the rest."""
        self.page.answering = "supervisor" if may_manage else "operator"
        self.page.note.setReadOnly(not may_manage)
        for key in ("A", "Ctrl+R", "Del"):
            self.page.buttons[key].setVisible(may_manage)

    def as_supervisor(self, what: str, action: Callable[[], object]) -> None:
        if self.page.answering == "supervisor":
            action()
        else:
            self.failed.emit(f"An operator may not {what}: ask a supervisor.")

    @property
    def _mine(self) -> Answers:
        assert self.call
        answers: Answers = getattr(self.call.review, self.page.answering)
        return answers

    def _as_mine(self, answers: Answers) -> dict[str, Any]:
        return {self.page.answering: answers}

    def _say(self, answers: Answers) -> None:
        assert self.call
        checked, change = self.call.review.supervisor, partial(self._change, **self._as_mine(answers))
        if answers.roles != self._mine.roles and (checked.label or checked.roles):
            self.as_supervisor("change the roles in a call that a supervisor has checked", change)
        else:
            change()

    # Taking turns with the library

    def _command(self, key: str) -> None:
        if key in self._instant_commands:
            self._instant_commands[key]()
        elif key in self._commands:
            self.when_saved(self._commands[key])

    def when_saved(self, step: Callable[[], object]) -> None:
        """A note that cannot be saved holds everything else up, or it would be lost."""
        self._steps += (self._save_note, step)
        self._go_on()

    def _go_on(self) -> None:
        while self._steps and not self.busy:
            step = self._steps.popleft()
            if self.call:
                step()

    def _ask(self, task: Callable[[Library], Any], then: OnResult, complaint: str = "") -> None:
        def done(result: Any) -> None:
            then(result)
            self._go_on()

        def failed(error: Exception) -> None:
            self._steps.clear()
            self.failed.emit(f"{complaint}{error}")
            if self.call and self._note_is_unsaved:
                self._annotate()

        self._thread.ask(task, done, failed)

    # Opening and closing

    def open(self, ids: CallIds, index: int, searched: str = "") -> None:
        """What was `searched` for is marked in the transcript."""

        def show(opened: _Opened | None) -> None:
            if opened is None:
                self.failed.emit(f"Call {ids[index]} has been deleted.")
            self._show_opened(opened)

        self._searched = searched
        self._ask(lambda library: _open(library, ids, index), show)

    def _step(self, step: int) -> None:
        ids, following = self._ids, range(self._index + step, len(self._ids) if step > 0 else -1, step)
        self._ask(lambda library: _open_first(library, ids, following), self._show_opened)

    def _show_opened(self, opened: _Opened | None) -> None:
        if opened is None:
            return
        call, entering = opened.call, self.call is None
        if not self.call or self.call.id != call.id:
            self._save_note()  # typed while this call was on its way
            self.page.note.setPlainText(call.review.note)
        self._ids, self._index, self._heard = opened.ids, opened.index, opened.heard
        self.page.lanes.show_call(LanePainter(opened.timeline, call))
        self.page.show_place(opened.index, len(opened.ids))
        self._show(call)
        self.sound.open(call)
        if entering:
            self.entered.emit()

    def close(self) -> None:
        call, self.call = self.call, None
        self.page.lanes.show_call(None)
        self.sound.open(None)
        if call:
            self.left.emit(call.id)

    def _escape(self) -> None:
        lanes = self.page.lanes
        if lanes.selection and not self.page.buttons["Esc"].underMouse():
            lanes.select(lanes.selection[0], lanes.selection[0])
        else:
            self.close()

    def refresh(self) -> None:
        """After someone else has written to the library."""
        self._steps.append(self._look_again)
        self._go_on()

    def _look_again(self) -> None:
        shown, ids, index, heard = self.call, self._ids, self._index, self._heard
        assert shown

        def look(library: Library) -> CallRecord | _Opened | None:
            call = library.call(shown.id)
            if call and _but_for_review(call) == _but_for_review(shown) and library.transcript(call) == heard:
                return call
            return _open_first(library, ids, chain(range(index, len(ids)), range(index, -1, -1)))

        def show(found: CallRecord | _Opened | None) -> None:
            if isinstance(found, CallRecord):
                self._show(found)
                return
            if found is None or found.call.id != shown.id:  # it has been deleted
                self.page.note.document().setModified(False)
            if found:
                self._show_opened(found)
            else:
                self.close()

        self._ask(look, show)

    def _show(self, call: CallRecord) -> None:
        page, before, self.call = self.page, self.call, call
        page.show_call(call)
        page.show_words(call, self._heard, self._searched)
        page.buttons["Ctrl+Z"].show_state(bool(self._undo))
        if not self._note_is_unsaved and page.note.toPlainText() != call.review.note:
            page.note.setPlainText(call.review.note)
        if page.lanes.drawing and page.lanes.drawing.result.voices != call.reviewed.voices:
            page.lanes.drawing.show_roles(call)
            page.lanes.redraw()
            if before and before.id == call.id:
                self.sound.refresh_selection()
        page.buttons["K"].show_state(bool(page.lanes.drawing and page.lanes.drawing.distress))

    # Reviewing

    def _change(
        self, complaint: str = "Not saved: ", then: Callable[[], object] = lambda: None, **changes: Any
    ) -> None:
        assert self.call
        call_id = self.call.id

        def saved(old: Review) -> None:
            new = replace(old, **changes)
            if new != old:
                self._undo.append((call_id, {name: getattr(old, name) for name in changes}))
            if self.call and self.call.id == call_id:
                then()
                self._show(replace(self.call, review=new))

        self._ask(lambda library: library.review(call_id, **changes), saved, complaint)

    def _answer(self, label: Label | None = None) -> None:
        """With no label, it confirms the answer that stands."""
        assert self.call
        label = label or self.call.standing_label
        self._say(replace(self._mine, label=label))

    def _offer(self, key: str, field: str, words: Mapping[Any, str], more: NamedActions | None = None) -> None:
        """A menu that corrects one of the profile's labels."""

        def state(value: Any) -> None:
            if self.call and self.call.id == call_id:
                self._say(replace(self._mine, **{field: value}))

        assert self.call
        call_id = self.call.id
        if getattr(self._mine, field):
            words = {**words, None: "Withdraw my answer"}
        choices = {text: partial(self.when_saved, partial(state, value)) for value, text in words.items()}
        pop_up(self.page.buttons[key], {**choices, **(more or {})})

    def _offer_languages(self) -> None:
        assert self.call
        codes = (*self.call.model_profile.languages, *self.usual_languages, UNKNOWN_LANGUAGE)
        others = {"Another language…": partial(self.when_saved, partial(self._offer, "T", "language", LANGUAGES))}
        self._offer("T", "language", {code: language_name(code) for code in codes}, others)

    def _go_to_peak(self) -> None:
        if (shown := self.page.lanes.drawing) and shown.distress:
            self.page.lanes.select(*shown.distress.peak())
            self.sound.play()

    def _swap(self) -> None:
        """An answer given before was about the other voice, so it goes."""
        assert self.call
        call = self.call
        swapped = Answers(roles=swap_statements(call.reviewed.voices, call.reviewed.turns))
        reviews = (replace(call.review, **self._as_mine(answers)) for answers in (swapped, Answers()))
        with_swap, without = (replace(call, review=review) for review in reviews)
        back_again = [v.role for v in with_swap.reviewed.voices] == [v.role for v in without.reviewed.voices]
        self._say(Answers() if back_again else swapped)

    def _name_caller(self, place: int) -> None:
        assert self.call
        result = self.call.reviewed
        if place < len(result.voices) and result.voices[place].id != result.voice:
            self._say(Answers(roles=caller_statements(result.voices[place].id, result.turns)))

    def _annotate(self) -> None:
        self.page.note.setFocus()
        self.page.note.moveCursor(QTextCursor.MoveOperation.End)

    @property
    def _note_is_unsaved(self) -> bool:
        return self.page.note.document().isModified()

    def _save_note(self) -> None:
        note, text = self.page.note, self.page.note.toPlainText()
        if self.call and self._note_is_unsaved:
            self._change(
                "The note is not saved: ", lambda: note.document().setModified(note.toPlainText() != text), note=text
            )

    def _take_back(self) -> None:
        """It goes to the call that changes, so that nothing is undone out of sight."""
        if not self._undo:
            return
        place, (call_id, changes) = len(self._undo) - 1, self._undo[-1]
        ids = self._ids if call_id in self._ids else np.insert(self._ids, self._index, call_id)

        def undo(library: Library) -> _Opened | None:
            if library.call(call_id):
                library.review(call_id, **changes)
            return _open(library, ids, int(np.flatnonzero(ids == call_id)[0]))

        def undone(opened: _Opened | None) -> None:
            del self._undo[place]
            if opened and self.call and opened.call.id == self.call.id:
                self._show(opened.call)
            else:
                self._show_opened(opened)
            self.page.buttons["Ctrl+Z"].show_state(bool(self._undo))

        self._ask(undo, undone, "Not saved: ")

    def _locate(self) -> None:
        call = self.call
        assert call

        def chosen(paths: list[Path]) -> None:
            self._ask(lambda library: find_again(library, call, paths[0]), lambda _: self.refresh())

        self._dialogs.choose_recordings("Find the recording", chosen, many=False)

    def shutdown(self) -> None:
        self._save_note()
        self.call = None
        self.sound.shutdown()
        self._thread.shutdown()
