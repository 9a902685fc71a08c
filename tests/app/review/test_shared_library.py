"""Review on a library in PostgreSQL."""

from engine.library import Library
from engine.schema.record import Answers
from engine.schema.voices import Label
from tests.review_support import answer, store

WOMAN, MAN, CHILD = Label.FEMALE, Label.MALE, Label.CHILD


def said(desk):
    return desk.workspace.message.label.text()


def test_an_operator_corrects_their_own_calls_and_is_told_what_else_is_a_supervisors(open_desk, postgres, database_url):
    with Library(database_url) as centre:
        own, _ = (store(centre, WOMAN, MAN, line=line) for line in ("4101", "4102"))
        desk = open_desk(postgres.user(database_url, "operator", ["4101"], name="anna"))
        assert desk.listed == [own] and not desk.workspace.page.delete_button.isVisible()
        for key, words in (("Del", "delete calls"), ("Ctrl+I", "import"), ("Ctrl+R", "analyse calls again")):
            desk.press(key)
            assert said(desk) == f"An operator may not {words}: ask a supervisor."
        desk.press("Return", "S", "C", "A")
        assert "write notes" in said(desk)
        call = centre.call(own)
        assert (call.review.operator.label, call.label, call.review.supervisor) == (CHILD, WOMAN, Answers())
        assert {entry.user for entry in centre.audit(own)} == {"anna"}
        desk.press("Ctrl+Z")
        assert centre.call(own).review.operator.label is None
        answer(centre, own, WOMAN)
        desk.until(lambda: desk.workspace.review.call.review.supervisor.label)
        desk.press("S")
        assert "a supervisor has checked" in said(desk)


def test_the_list_says_when_the_database_is_away_and_comes_back_with_it(open_desk, postgres, database_url):
    with Library(database_url) as centre:
        first = store(centre, MAN)
        desk = open_desk(postgres.user(database_url, "supervisor"))
        with postgres.stopped():
            desk.until(lambda: "cannot be read" in desk.table.placeholder)
            assert desk.listed == []
        second = store(centre, WOMAN)
        desk.until(lambda: desk.listed == [second, first])
        desk.press("Del")
        desk.workspace.message.buttons["Delete"].click()
        desk.until(lambda: desk.listed == [first])
