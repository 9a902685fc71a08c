"""The words for reviews and stored calls."""

from datetime import datetime

from engine.schema.records import Call, ReviewState
from engine.schema.voices import Label
from widgets.wording import LABELS, NOUNS, clock

STATES = {
    ReviewState.UNREVIEWED: "Not reviewed",
    ReviewState.CONFIRMED: "Confirmed",
    ReviewState.CORRECTED: "Corrected",
}
FINAL_LABELS = (Label.FEMALE, Label.MALE, Label.CHILD, Label.UNCERTAIN, Label.NO_SPEECH)


def noun(label: Label) -> str:
    return NOUNS.get(label, LABELS[label])


def review_words(call: Call) -> str:
    review = call.review
    if review.label is None:
        return "Roles swapped" if review.roles_swapped else STATES[call.state]
    who = " by the operator" if review.supervisor_label is None else ""
    state = "Roles swapped" if review.roles_swapped and not who else STATES[call.state]
    return f"{state}{who}: {noun(review.label).lower()}"


def local_time(moment: datetime) -> str:
    return moment.astimezone().strftime("%Y-%m-%d %H:%M")


def counted(count: int, thing: str = "call") -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def precise_clock(seconds: float) -> str:
    whole, hundredths = divmod(round(seconds * 100), 100)
    return f"{clock(whole)}.{hundredths:02}"
