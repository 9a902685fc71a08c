"""Going through calls one by one: what each key does, and undo."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QTextCursor
from PySide6.QtWidgets import QFileDialog

from app.review.audio_desk import AudioDesk
from app.review.background import Helper
from app.review.dialogs import Dialogs
from engine.errors import InputError
from engine.library import Library
from engine.library.originals import find_again
from engine.live.playback import Player
from engine.schema.records import Call, reviewed_result
from engine.schema.timeline import Timeline
from engine.schema.voices import Label
from models.model import Model
from widgets.review.call_page import CallPage
from widgets.review.call_table import Ids
from widgets.review.lane_painter import LanePainter
from widgets.wording import CORRECTIONS


class CallReview(QObject):
    """The list is the one the call was opened from, so that it does not shift as calls leave the queue."""

    left = Signal(int)
    """Back to the list, from the call with this number."""
    failed = Signal(str)

    def __init__(self, dialogs: Dialogs, library: Library, model: Model, player: Player) -> None:
        super().__init__(dialogs.parent)
        self.page = page = CallPage()
        self.audio = audio = AudioDesk(page, library, model, player)
        self.call: Call | None = None
        self._dialogs, self._library, self._finder = dialogs, library, Helper(self)
        self._ids: Ids = np.zeros(0, np.int64)
        self._index, self._standing = 0, Label.UNCERTAIN
        self._result = Timeline().result()
        self._undo: list[tuple[int, dict[str, Any]]] = []
        self._commands: dict[str, Callable[[], object]] = {
            "Esc": self._escape,
            "P": partial(self._step, -1),
            "N": partial(self._step, 1),
            "Space": audio.play_or_pause,
            "L": audio.toggle_loop,
            "B": audio.toggle_band,
            "X": partial(audio.step_speed, 1, round_again=True),
            "[": partial(audio.step_speed, -1),
            "]": partial(audio.step_speed, 1),
            "-": partial(page.lanes.zoom, 1 / 2),
            "+": partial(page.lanes.zoom, 2),
            "F": page.lanes.fit,
            "Enter": lambda: self._change(supervisor_label=self._standing),
            **{key: partial(self._change, supervisor_label=label) for key, label in CORRECTIONS.items()},
            "S": self._swap,
            "A": self._annotate,
            "Ctrl+Z": self._take_back,
        }
        page.commanded.connect(self._command)
        page.note.left.connect(self.save_note)
        page.locate_wanted.connect(self._locate)

    def _command(self, key: str) -> None:
        """A note that cannot be saved holds everything else up, or it would be lost."""
        if not self.save_note():
            self._annotate()
        elif self.call and key in self._commands:
            try:
                self._commands[key]()
            except InputError as error:
                self.failed.emit(f"Not saved: {error}")

    def open(self, ids: Ids, index: int) -> bool:
        """False if the call has been deleted meanwhile."""
        if (call := self._library.call(ids[index])) is None:
            return False
        timeline = self._library.timeline(call.id)
        self._ids, self._index, self._result = ids, index, timeline.result()
        self._finder.drop()
        self.page.lanes.show_call(LanePainter(timeline, self._result))
        self.page.show_place(index, len(ids))
        self.page.note.setPlainText(call.review.note)
        self._show(call)
        self.audio.open(call)
        return True

    def close(self) -> None:
        call, self.call = self.call, None
        self.page.lanes.show_call(None)
        self.audio.open(None)
        if call:
            self.left.emit(call.id)

    def refresh(self) -> None:
        """After someone else has written to the library."""
        if self.call is None:
            return
        call = self._library.call(self.call.id)
        if call is None:
            if not (self._step(1) or self._step(-1)):
                self.close()
        elif replace(call, review=self.call.review) != self.call and self.save_note():
            self.open(self._ids, self._index)
        elif call != self.call:
            self._show(call)

    def _show(self, call: Call) -> None:
        page, before, self.call = self.page, self.call, call
        result = reviewed_result(self._result, call.review)
        self._standing = call.review.label or (result.reading.label if call.review.roles_swapped else call.label)
        page.show_call(call, result, self._standing)
        page.buttons["Ctrl+Z"].show_state(bool(self._undo), False)
        if before and before.id == call.id and page.note.toPlainText() == before.review.note != call.review.note:
            page.note.setPlainText(call.review.note)
        if page.lanes.call and page.lanes.call.result.voices != result.voices:
            page.lanes.call.result = result
            page.lanes.redraw()
            if before and before.id == call.id:
                self.audio.refresh_selection()

    def _step(self, step: int) -> bool:
        following = range(self._index + step, len(self._ids) if step > 0 else -1, step)
        return any(self.open(self._ids, index) for index in following)

    def _escape(self) -> None:
        lanes = self.page.lanes
        if lanes.selection and not self.page.buttons["Esc"].underMouse():
            lanes.select(lanes.selection[0], lanes.selection[0])
        else:
            self.close()

    def _change(self, **changes: Any) -> None:
        assert self.call
        old = self._library.review(self.call.id, **changes)
        if replace(old, **changes) != old:
            self._undo.append((self.call.id, {name: getattr(old, name) for name in changes}))
        self._show(replace(self.call, review=replace(old, **changes)))

    def _swap(self) -> None:
        """An answer given before was about the other voice."""
        assert self.call
        self._change(roles_swapped=not self.call.review.roles_swapped, supervisor_label=None)

    def _annotate(self) -> None:
        self.page.note.setFocus()
        self.page.note.moveCursor(QTextCursor.MoveOperation.End)

    def save_note(self) -> bool:
        document = self.page.note.document()
        if self.call and document.isModified():
            try:
                self._change(note=self.page.note.toPlainText())
            except InputError as error:
                self.failed.emit(f"The note is not saved: {error}")
                return False
            document.setModified(False)
        return True

    def _take_back(self) -> None:
        """It goes to the call that changes, so that nothing is undone out of sight."""
        call_id, changes = self._undo[-1]
        if self._library.call(call_id):
            self._library.review(call_id, **changes)
        self._undo.pop()
        if self.call and self.call.id != call_id:
            ids = self._ids if call_id in self._ids else np.insert(self._ids, self._index, call_id)
            self.open(ids, int(np.flatnonzero(ids == call_id)[0]))
        self.refresh()
        self.page.buttons["Ctrl+Z"].show_state(bool(self._undo), False)

    def _locate(self) -> None:
        call = self.call
        assert call

        def chosen(paths: list[Path]) -> None:
            task = partial(find_again, self._library, call, paths[0])
            self._finder.run(task, lambda _: self.refresh(), lambda error: self.failed.emit(str(error)))

        self._dialogs.choose("Find the recording", QFileDialog.FileMode.ExistingFile, chosen)

    def shutdown(self) -> None:
        self.save_note()
        self.call = None
        self.audio.shutdown()
        self._finder.shutdown()
