from app.dialogs.settings_dialog import SettingsDialog
from app.settings import Settings
from engine.schema.queries import Query, Retention
from engine.schema.voices import Label, Sides
from engine.sources.telephony.config import PhoneConfig
from tests.review_support import library, store

__all__ = ["library"]


def test_a_new_limit_says_how_many_calls_it_deletes_and_goes_to_the_library(qtbot, library):
    for _ in range(3):
        store(library, Label.MALE)
    dialog = SettingsDialog(None, Settings(), lambda: None, library.location)
    qtbot.addWidget(dialog)
    qtbot.waitUntil(dialog.calls.call_days.isEnabled, timeout=60_000)
    dialog.calls.call_days.stepUp()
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
    dialog.words.fields["expected_languages"].setText("Polsh")
    dialog.save.click()
    assert dialog.problem.text().startswith("Polsh is not")
    dialog.words.fields["expected_languages"].setText("polish, ur")
    with qtbot.waitSignal(dialog.chosen, timeout=60_000) as chosen:
        dialog.save.click()
    chosen.args[0].save()
    assert (Settings.load().own_languages, Settings.load().expected_languages) == (("en",), ("pl", "ur"))


def test_a_desk_and_its_shared_library_are_saved_but_never_a_password(qtbot, library):
    dialog, url = SettingsDialog(None, Settings(), lambda: None, library.location), "postgresql://anna@db/centre"
    qtbot.addWidget(dialog)
    dialog.centre.fields["desk"].setText("4101")
    dialog.centre.fields["desks"].setText("4102, Front desk,")
    for field, words in (
        (dialog.centre.fields["library_url"], "hold no password"),
        (dialog.calls.fields["library_path"].text, "under Centre"),
    ):
        field.setText(url.replace("@", ":secret@"))
        dialog.save.click()
        assert words in dialog.problem.text() and "secret" not in dialog.problem.text()
        field.clear()
    dialog.centre.fields["library_url"].setText(url)
    with qtbot.waitSignal(dialog.chosen, timeout=60_000) as chosen:
        dialog.save.click()
    chosen.args[0].save()
    saved = Settings.load()
    assert (str(saved.library), saved.desk, saved.desks) == (url, "4101", ("4102", "Front desk"))


def test_every_field_is_saved_as_it_was_shown(qtbot, library, tmp_path):
    phone = PhoneConfig(
        siprec="127.0.0.1:5060", key=str(tmp_path / "key"), allow=("10.0.0.0/24", "10.1.0.1"), caller_stream=1
    )
    settings = Settings(
        "Unplugged",
        1,
        Sides.CALLER_ONLY,
        1,
        "Desk 9",
        45,
        hear_live=True,
        caller_channel=1,
        keep_audio=True,
        library_path=library.location,
        desks=("Front desk", "4102"),
        expected_languages=("pl",),
        phone=phone,
    )
    qtbot.addWidget(dialog := SettingsDialog(None, settings, lambda: None))
    with qtbot.waitSignal(dialog.chosen, timeout=60_000) as chosen:
        dialog.save.click()
    assert chosen.args == [settings]
