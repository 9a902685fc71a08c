from app.settings import Settings
from app.settings_dialog import SettingsDialog
from engine.schema.queries import Query, Retention
from engine.schema.voices import Label
from tests.review_support import library, store

__all__ = ["library"]


def test_a_new_limit_says_how_many_calls_it_deletes_and_goes_to_the_library(qtbot, library):
    for _ in range(3):
        store(library, Label.MALE)
    dialog = SettingsDialog(None, Settings(), lambda: None, library.location)
    qtbot.addWidget(dialog)
    qtbot.waitUntil(dialog.call_days.isEnabled, timeout=60_000)
    dialog.call_days.stepUp()
    dialog.save.click()
    qtbot.waitUntil(dialog.save.isEnabled, timeout=60_000)
    assert dialog.problem.text().startswith("This deletes 3 calls, for good") and library.retention() == Retention()
    with qtbot.waitSignal(dialog.chosen, timeout=60_000):
        dialog.save.click()
    assert library.retention() == Retention(1)
    qtbot.waitUntil(lambda: library.count(Query()) == 0, timeout=60_000)


def test_languages_are_typed_by_name_and_a_misspelt_one_is_named(qtbot, library):
    dialog = SettingsDialog(None, Settings(), lambda: None, library.location)
    qtbot.addWidget(dialog)
    dialog.expected_languages.setText("Polsh")
    dialog.save.click()
    assert dialog.problem.text().startswith("Polsh is not")
    dialog.expected_languages.setText("polish, ur")
    with qtbot.waitSignal(dialog.chosen, timeout=60_000) as chosen:
        dialog.save.click()
    chosen.args[0].save()
    assert (Settings.load().own_languages, Settings.load().expected_languages) == (("en",), ("pl", "ur"))
