"""Each scorer's vote, and how much it counts."""

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from engine.schema.voices import ANSWERS, Label, Vote
from engine.schema.wording import NOUNS, scorer_words
from widgets.painting import RIGHT, paint_bar, paint_text
from widgets.symbols import paint_small_symbol
from widgets.theme import theme
from widgets.value_view import RowsView

_ROW_HEIGHT = 37


def _choice(vote: Vote) -> tuple[Label, str]:
    """With no figure, since a scorer's own probability is not calibrated and would vie with the reading's."""
    best = vote.probabilities.index(max(vote.probabilities))
    undecided = vote.probabilities[best] - min(vote.probabilities) < 0.01  # the pitch rule, on a whisper
    return ANSWERS[best], "No opinion" if undecided else NOUNS[ANSWERS[best]]


def _weight(vote: Vote, votes: tuple[Vote, ...]) -> str:
    if vote.share == max(each.share for each in votes):
        return "counts most"
    return "counts a little" if vote.share < 0.5 / len(votes) else "counts"


class VoteList(RowsView[Vote]):
    """For each scorer, its choice and a bar of its probabilities."""

    def __init__(self) -> None:
        super().__init__("What each method hears", _ROW_HEIGHT)
        self.setFixedHeight(4 * _ROW_HEIGHT)

    def row_words(self, vote: Vote) -> str:
        return f"{scorer_words(vote.scorer)}: {_choice(vote)[1]}, {_weight(vote, self.value)}"

    def paint_row(self, painter: QPainter, top: float, height: float, vote: Vote) -> None:
        colours, width = theme(), self.width()
        line = QRectF(0, round(top), width, min(20, height - 9))
        after = paint_text(painter, line, scorer_words(vote.scorer), colours.text, bold=True) + 6
        paint_text(painter, line.adjusted(after, 0, 0, 0), _weight(vote, self.value), colours.muted, 11)
        label, words = _choice(vote)
        paint_text(painter, line.adjusted(0, 0, -17, 0), words, colours.label_colour(label), align=RIGHT)
        paint_small_symbol(painter, width - 11, line, label, colours.label_colour(label))
        bar, left = QRectF(0, line.bottom() + 2, width, 6), 0.0
        paint_bar(painter, bar, colours.raised)
        for label, share in zip(ANSWERS, vote.probabilities, strict=True):
            if share * width > 3:
                paint_bar(painter, QRectF(left, bar.top(), share * width - 2, 6), colours.label_colour(label))
            left += share * width
