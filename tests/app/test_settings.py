import json
from contextlib import suppress
from dataclasses import fields
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.settings import Settings, ThemeName, settings_path
from engine.errors import InputError
from engine.schema.queries import InheritedRetention, Retention
from engine.schema.voices import Sides
from engine.sources.telephony.config import PhoneConfig
from tests.support import ROOT


def write(content):
    settings_path().parent.mkdir(parents=True, exist_ok=True)
    settings_path().write_bytes(content)


def test_the_defaults_capture_keep_and_delete_nothing():
    settings = Settings.load()
    assert settings.input_device is None and settings.input_sides is Sides.BOTH and not settings.phone.enabled
    assert not (settings.keep_audio or settings.inherited_retention)


def test_they_come_back_as_saved():
    phone = PhoneConfig(siprec="5060", allow=("10.0.0.0/8",), sides=Sides.BOTH)
    settings = Settings("Kopfhörer", None, theme=ThemeName.LIGHT, library_path=Path("a/ü.db"), phone=phone)
    settings.save()
    assert Settings.load() == settings


def test_those_of_0_1_0_open_whole_and_are_left_as_they_are():
    write(content := (ROOT / "tests" / "stored" / "0.1.0" / "settings.json").read_bytes())
    phone = PhoneConfig(siprec="5060", allow=("10.0.0.0/24",), operators=("41??",), sides=Sides.BOTH)
    limits = InheritedRetention(None, Retention(365, 30))
    expected = Settings("Kopfhörer", None, theme=ThemeName.LIGHT, inherited_retention=limits, phone=phone)
    assert Settings.load() == expected and settings_path().read_bytes() == content
    expected.save()
    assert Settings.load() == expected


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_by_notepad_reads_the_same(encoding):
    write('{"line_name": "Süd"}'.encode(encoding))
    assert Settings.load() == Settings(line_name="Süd")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b'{"format_version": 3, "unheard_of": 1}', "newer Callerscope"),
        (b'{"retain_call_days": 30}', "no setting called retain_call_days"),
        (b'{"retain_calls_days": 0}', ">= 1 .*call_days"),
        (b'{"keep_audio": "false"}', "Expected `bool`.*keep_audio"),
        (b'{"phone": {"allow": "10.0.0.1"}}', "Expected `array`.*phone.allow"),
        (b'{"theme": "dark",}', "line 1"),
        (b'{"phone": {"alow": []}}', "no setting called alow"),
        (b'{"format_version": 2, "retain_calls_days": 30}', "no setting called retain_calls_days"),
        (b"[]", "not a JSON object"),
    ],
)
def test_a_bad_file_is_refused_by_name_and_left_alone(content, words):
    write(content)
    with pytest.raises(InputError, match=words):
        Settings.load()
    assert settings_path().read_bytes() == content


NAMES = st.sampled_from([each.name for each in fields(Settings) + fields(PhoneConfig)])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 30) | st.sampled_from(["", "both", "light"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner, max_size=2),
    max_leaves=3,
)


@given(st.dictionaries(NAMES, VALUES, max_size=2))
def test_any_json_is_refused_clearly_or_survives_saving(stored):
    write(json.dumps(stored).encode())
    settings = Settings()
    with suppress(InputError):
        settings = Settings.load()
    settings.save()
    assert Settings.load() == settings
