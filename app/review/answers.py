"""What a reviewer says of the open call: who the caller is, the profile and the roles."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from app.review.call_review import CallReview
from engine.schema.languages import LANGUAGES, UNKNOWN_LANGUAGE, language_name
from engine.schema.record import Answers, CallRecord
from engine.schema.roles import caller_statements, swap_statements
from engine.schema.voices import Label
from engine.schema.wording import AGE_GROUPS, AROUSALS, CORRECTIONS
from widgets.controls import NamedActions, pop_up


class AnswerKeys:
    """Turns the call page's keys into this user's answers, and has a `CallReview` save them."""

    def __init__(self, review: CallReview) -> None:
        self._review, self._page = review, review.page
        self.usual_languages: tuple[str, ...] = ()
        """They come first in the menu."""
        review.commands |= {
            "Enter": self._answer,
            **{key: partial(self._answer, label) for key, label in CORRECTIONS.items()},
            "S": self._swap,
            "1": partial(self._name_caller, 0),
            "2": partial(self._name_caller, 1),
            "G": partial(self._offer, "G", "age_group", AGE_GROUPS),
            "D": partial(self._offer, "D", "arousal", AROUSALS),
            "T": self._offer_languages,
        }

    @property
    def _call(self) -> CallRecord:
        assert self._review.call
        return self._review.call

    @property
    def _mine(self) -> Answers:
        answers: Answers = getattr(self._call.review, self._page.answering)
        return answers

    def _as_mine(self, answers: Answers) -> dict[str, Any]:
        return {self._page.answering: answers}

    def _say(self, answers: Answers) -> None:
        checked, save = self._call.review.supervisor, partial(self._review.change, **self._as_mine(answers))
        if answers.roles != self._mine.roles and (checked.label or checked.roles):
            self._review.as_supervisor("change the roles in a call that a supervisor has checked", save)
        else:
            save()

    def _answer(self, label: Label | None = None) -> None:
        """With no label, it confirms the answer that stands."""
        label = label or self._call.standing_label
        self._say(replace(self._mine, label=label))

    def _offer(self, key: str, field: str, words: Mapping[Any, str], more: NamedActions | None = None) -> None:
        """A menu that corrects one of the profile's labels."""

        def state(value: Any) -> None:
            if self._review.call and self._call.id == call_id:
                self._say(replace(self._mine, **{field: value}))

        call_id = self._call.id
        if getattr(self._mine, field):
            words = {**words, None: "Withdraw my answer"}
        choices = {text: partial(self._review.when_saved, partial(state, value)) for value, text in words.items()}
        pop_up(self._page.buttons[key], {**choices, **(more or {})})

    def _offer_languages(self) -> None:
        codes = (*self._call.model_profile.languages, *self.usual_languages, UNKNOWN_LANGUAGE)
        others = {
            "Another language…": partial(self._review.when_saved, partial(self._offer, "T", "language", LANGUAGES))
        }
        self._offer("T", "language", {code: language_name(code) for code in codes}, others)

    def _swap(self) -> None:
        """An answer given before was about the other voice, so it goes."""
        call = self._call
        swapped = Answers(roles=swap_statements(call.reviewed.voices, call.reviewed.turns))
        reviews = (replace(call.review, **self._as_mine(answers)) for answers in (swapped, Answers()))
        with_swap, without = (replace(call, review=review) for review in reviews)
        back_again = [v.role for v in with_swap.reviewed.voices] == [v.role for v in without.reviewed.voices]
        self._say(Answers() if back_again else swapped)

    def _name_caller(self, place: int) -> None:
        result = self._call.reviewed
        if place < len(result.voices) and result.voices[place].id != result.voice:
            self._say(Answers(roles=caller_statements(result.voices[place].id, result.turns)))
