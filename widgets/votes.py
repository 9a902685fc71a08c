"""Each scorer's vote, and its share of the trust."""

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from engine.schema.voices import ANSWERS, Vote
from widgets.painting import RIGHT, paint_bar, paint_text
from widgets.symbols import paint_symbol
from widgets.theme import theme
from widgets.wording import NOUNS, SCORERS, percent

_ROW = 58


def _choice(vote: Vote) -> tuple[int, str]:
    best = vote.probabilities.index(max(vote.probabilities))
    if vote.probabilities[best] - min(vote.probabilities) < 0.01:  # the pitch rule, on a whisper
        return best, "No opinion"
    return best, f"{NOUNS[ANSWERS[best]]} {percent(min(vote.probabilities[best], 0.99))}"


class Votes(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.votes: tuple[Vote, ...] = ()
        self.setAccessibleName("Scorers’ votes")
        self.setFixedHeight(_ROW * len(SCORERS) - 6)

    def show_votes(self, votes: tuple[Vote, ...]) -> None:
        if votes != self.votes:
            self.votes = votes
            self.setAccessibleDescription(
                ". ".join(f"{SCORERS[v.scorer]}: {_choice(v)[1]}, {percent(v.share)} of the trust" for v in votes)
            )
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, width = theme(), self.width()
        votes = {vote.scorer: vote for vote in self.votes}
        with QPainter(self) as painter:
            for row, (scorer, name) in enumerate(SCORERS.items()):
                line = QRectF(0, row * _ROW, width, 20)
                bar = QRectF(0, line.bottom() + 3, width, 6)
                vote = votes.get(scorer)
                paint_text(painter, line, name, colours.text if vote else colours.muted, bold=True)
                paint_bar(painter, bar, colours.raised)
                if vote is None:
                    continue
                best, words = _choice(vote)
                colour = colours.label_colour(ANSWERS[best])
                paint_text(painter, line.adjusted(0, 0, -17, 0), words, colour, align=RIGHT)
                paint_symbol(painter, QRectF(width - 11, line.top() + 4.5, 11, 11), ANSWERS[best], colour)
                left = 0.0
                for label, share in zip(ANSWERS, vote.probabilities, strict=True):
                    if share * width > 3:
                        paint_bar(painter, QRectF(left, bar.top(), share * width - 2, 6), colours.label_colour(label))
                    left += share * width
                trust = f"{percent(vote.share)} of the trust"
                paint_text(painter, QRectF(0, bar.bottom() + 2, width, 17), trust, colours.muted, 12)
