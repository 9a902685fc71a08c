"""Going through stored calls one by one: opening them, saving changes and notes, and undo."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QTextCursor

from app.background import LibraryThread, OnResult
from app.dialogs.host import DialogHost
from app.review.call_sound import CallSound
from app.review.reads import OpenCall, read_again, read_call, read_first_call
from engine.library import Library
from engine.library.originals import find_again
from engine.schema.location import Location
from engine.schema.record import CallRecord, Review
from engine.sources.soundcard.playback import Player
from models.model import Model
from widgets.review.call_page import CallPage
from widgets.review.call_table import CallIds
from widgets.review.lane_painter import LanePainter


class CallReview(QObject):
    """Holds the open call, and a copy of the list it came from, so that Next is not shifted by answering calls.

    A key that is pressed while the library is still busy with the last one is queued, and is dropped if that fails.
    """

    entered = Signal()
    left = Signal(int)
    """Back to the list, from the call with this number."""
    failed = Signal(str)

    def __init__(self, dialogs: DialogHost, location: Location | None, model: Model, player: Player) -> None:
        super().__init__(dialogs.owner)
        self.page = page = CallPage()
        self.sound = sound = CallSound(page, location, model, player)
        self._opened: OpenCall | None = None
        self._searched = ""
        self._dialogs, self._thread = dialogs, LibraryThread(self, location, held=True)
        self._queued: deque[Callable[[], object]] = deque()
        self._undo: list[tuple[int, dict[str, Any]]] = []
        self.commands: dict[str, Callable[[], object]] = {
            "Esc": self._escape,
            "P": partial(self._step, -1),
            "N": partial(self._step, 1),
            "Ctrl+Z": self._undo_last,
        }
        """By key. Each waits for the library."""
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
    def call(self) -> CallRecord | None:
        return self._opened.call if self._opened else None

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

    # Taking turns with the library

    def _command(self, key: str) -> None:
        if key in self._instant_commands:
            self._instant_commands[key]()
        elif key in self.commands:
            self.when_saved(self.commands[key])

    def when_saved(self, step: Callable[[], object]) -> None:
        """A note that cannot be saved holds everything else up, or it would be lost."""
        self._queued += (self._save_note, step)
        self._run_queued()

    def _run_queued(self) -> None:
        while self._queued and not self.busy:
            step = self._queued.popleft()
            if self.call:
                step()

    def _ask(self, task: Callable[[Library], Any], then: OnResult, complaint: str = "") -> None:
        def done(result: Any) -> None:
            then(result)
            self._run_queued()

        def failed(error: Exception) -> None:
            self._queued.clear()
            self.failed.emit(f"{complaint}{error}")
            if self.call and self._note_is_unsaved:
                self._annotate()

        self._thread.ask(task, done, failed)

    # Opening and closing

    def open(self, ids: CallIds, index: int, searched: str = "") -> None:
        """What was `searched` for is marked in the transcript."""

        def show(opened: OpenCall | None) -> None:
            if opened is None:
                self.failed.emit(f"Call {ids[index]} has been deleted.")
            self._show_opened(opened)

        self._searched = searched
        self._ask(lambda library: read_call(library, ids, index), show)

    def _step(self, step: int) -> None:
        assert self._opened
        ids = self._opened.ids
        following = range(self._opened.index + step, len(ids) if step > 0 else -1, step)
        self._ask(lambda library: read_first_call(library, ids, following), self._show_opened)

    def _show_opened(self, opened: OpenCall | None) -> None:
        if opened is None:
            return
        call, before = opened.call, self.call
        if not before or before.id != call.id:
            self._save_note()  # typed while this call was on its way
            self.page.note.setPlainText(call.review.note)
        self._opened = opened
        self.page.lanes.show_call(LanePainter(opened.timeline, call))
        self.page.show_place(opened.index, len(opened.ids))
        self._show(call)
        self.sound.open(call)
        if before is None:
            self.entered.emit()

    def close(self) -> None:
        call, self._opened = self.call, None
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
        self._queued.append(self._look_again)
        self._run_queued()

    def _look_again(self) -> None:
        opened = self._opened
        assert opened

        def show(found: CallRecord | OpenCall | None) -> None:
            if isinstance(found, CallRecord):
                self._show(found)
                return
            if found is None or found.call.id != opened.call.id:  # it has been deleted
                self.page.note.document().setModified(False)
            if found:
                self._show_opened(found)
            else:
                self.close()

        self._ask(lambda library: read_again(library, opened), show)

    def _show(self, call: CallRecord) -> None:
        """The open call with a new review."""
        assert self._opened
        page, self._opened = self.page, replace(self._opened, call=call)
        page.show_call(call)
        page.show_words(call, self._opened.transcript, self._searched)
        page.buttons["Ctrl+Z"].show_state(bool(self._undo))
        if not self._note_is_unsaved and page.note.toPlainText() != call.review.note:
            page.note.setPlainText(call.review.note)
        if page.lanes.drawing and page.lanes.drawing.result.voices != call.reviewed.voices:
            page.lanes.drawing.show_roles(call)
            page.lanes.redraw()
            self.sound.selection.refresh()
        page.buttons["K"].show_state(bool(page.lanes.drawing and page.lanes.drawing.distress))

    # Reviewing

    def change(self, complaint: str = "Not saved: ", then: Callable[[], object] = lambda: None, **changes: Any) -> None:
        """Saves `changes` to the fields of the open call's review, so that they can be undone."""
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

    def _go_to_peak(self) -> None:
        if (drawing := self.page.lanes.drawing) and drawing.distress:
            self.page.lanes.select(*drawing.distress.peak())
            self.sound.play()

    def _annotate(self) -> None:
        self.page.note.setFocus()
        self.page.note.moveCursor(QTextCursor.MoveOperation.End)

    @property
    def _note_is_unsaved(self) -> bool:
        return self.page.note.document().isModified()

    def _save_note(self) -> None:
        note, text = self.page.note, self.page.note.toPlainText()
        if self.call and self._note_is_unsaved:
            self.change(
                "The note is not saved: ", lambda: note.document().setModified(note.toPlainText() != text), note=text
            )

    def _undo_last(self) -> None:
        """It goes to the call that changes, so that nothing is undone out of sight."""
        if not self._undo:
            return
        place, (call_id, changes) = len(self._undo) - 1, self._undo[-1]
        assert self._opened
        listed = self._opened.ids
        ids = listed if call_id in listed else np.insert(listed, self._opened.index, call_id)

        def undo(library: Library) -> OpenCall | None:
            if library.call(call_id):
                library.review(call_id, **changes)
            return read_call(library, ids, int(np.flatnonzero(ids == call_id)[0]))

        def undone(opened: OpenCall | None) -> None:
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
        self._opened = None
        self.sound.shutdown()
        self._thread.shutdown()
