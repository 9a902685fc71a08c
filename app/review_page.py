"""Holds Review, which opens when it is first shown, on the user's library or on the demo's."""

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from app.live.session import LiveSession
from engine.schema.location import Location
from models.model import Model
from widgets.layouts import column

if TYPE_CHECKING:
    from app.review.workspace import ReviewWorkspace
    from app.sample_library import SampleLibrary

_SAMPLE = "This is the demo’s sample library, which goes when you quit. For your own, untick it under Demo."


class ReviewPage(QWidget):
    """Holds the Review workspace. Most operators never open it, so nothing of it is loaded until they do."""

    def __init__(self, model: Model, session: LiveSession, library: Location) -> None:
        super().__init__()
        self._model, self._session, self._library = model, session, library
        self.workspace: ReviewWorkspace | None = None
        self.sample: SampleLibrary | None = None
        self.shows_sample = False
        self._layout = column()
        self.setLayout(self._layout)
        session.stored.connect(lambda: self.workspace and self.workspace.refresh())

    @property
    def notices(self) -> list[str]:
        return [_SAMPLE] if self.shows_sample else []

    def open(self) -> None:
        if self.workspace is None:
            from app.review.workspace import ReviewWorkspace

            library = self.sample.path if self.sample and self.shows_sample else self._library
            self.workspace = ReviewWorkspace(self._model, library, self._session.settings, self._session.player)
            self._layout.addWidget(self.workspace)
            self.setFocusProxy(self.workspace)

    def use_sample(self, wanted: bool) -> None:
        """For Review alone. Live calls always go to the real library."""
        if wanted and not self.sample:
            from app.sample_library import SampleLibrary

            self.sample = SampleLibrary(self, self._model)
            self.sample.job.stopped.connect(self._session.say)
        if wanted != self.shows_sample:
            self.shows_sample = wanted
            self._close_workspace()

    def shutdown(self) -> None:
        self._close_workspace()
        sample, self.sample = self.sample, None
        if sample:
            sample.close()

    def _close_workspace(self) -> None:
        workspace, self.workspace = self.workspace, None
        if workspace:
            workspace.shutdown()
            workspace.hide()
            workspace.deleteLater()
