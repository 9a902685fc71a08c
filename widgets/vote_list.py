"""Each scorer's vote, and how much it counts."""

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from engine.schema.voices import ANSWERS, Vote
from engine.schema.wording import NOUNS, scorer_words
from widgets.painting import RIGHT, paint_bar, paint_text
from widgets.symbols import paint_symbol
from widgets.theme import theme

_HEIGHT, _ROW = 148, 37


def _choice(vote: Vote) -> tuple[int, str]:
    """With no figure, since a scorer's own probability is not calibrated and would vie with the reading's."""
    best = vote.probabilities.index(max(vote.probabilities))
    undecided = vote.probabilities[best] - min(vote.probabilities) < 0.01  # the pitch rule, on a whisper
    return best, "No opinion" if undecided else NOUNS[ANSWERS[best]]


def _weight(vote: Vote, votes: tuple[Vote, ...]) -> str:
    if vote.share == max(each.share for each in votes):
        return "counts most"
    return "counts a little" if vote.share < 0.5 / len(votes) else "counts"


class VoteList(QWidget):
    """A row for each vote. However many there are, it keeps its height, so that the page never shifts."""

    def __init__(self) -> None:
        super().__init__()
        self.votes: tuple[Vote, ...] = ()
        self.setAccessibleName("What each method hears")
        self.setFixedHeight(_HEIGHT)

    def show_votes(self, votes: tuple[Vote, ...]) -> None:
        if votes != self.votes:
            self.votes = votes
            self.setAccessibleDescription(
                ". ".join(f"{scorer_words(v.scorer)}: {_choice(v)[1]}, {_weight(v, votes)}" for v in votes)
            )
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, width = theme(), self.width()
        with QPainter(self) as painter:
            if not self.votes:
                paint_text(painter, QRectF(0, 0, width, 20), "None to show", colours.muted)
                return
            pitch = min(_ROW, self.height() / len(self.votes))
            for row, vote in enumerate(self.votes):
                line = QRectF(0, round(row * pitch), width, min(20, pitch - 9))
                bar = QRectF(0, line.bottom() + 2, width, 6)
                paint_text(painter, line, scorer_words(vote.scorer), colours.text, bold=True)
                after = painter.fontMetrics().horizontalAdvance(scorer_words(vote.scorer)) + 6
                paint_text(painter, line.adjusted(after, 0, 0, 0), _weight(vote, self.votes), colours.muted, 11)
                paint_bar(painter, bar, colours.raised)
                best, words = _choice(vote)
                colour = colours.label_colour(ANSWERS[best])
                paint_text(painter, line.adjusted(0, 0, -17, 0), words, colour, align=RIGHT)
                paint_symbol(painter, QRectF(width - 11, line.center().y() - 5.5, 11, 11), ANSWERS[best], colour)
                left = 0.0
                for label, share in zip(ANSWERS, vote.probabilities, strict=True):
                    if share * width > 3:
                        paint_bar(painter, QRectF(left, bar.top(), share * width - 2, 6), colours.label_colour(label))
                    left += share * width
