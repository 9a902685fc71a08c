import pytest

from engine.sources.soundcard.devices import find_device, list_devices, open_stream
from tests.sound import fake_portaudio

APIS = ["ALSA", "MME", "Windows WDM-KS", "Windows DirectSound"]


@pytest.fixture
def plug():
    """Makes these devices, each a name and a sound system, the ones that are connected. Returns the inputs."""
    with fake_portaudio() as fake:
        (info,) = fake.query_devices()
        fake.query_hostapis = lambda: [{"name": name} for name in APIS]

        def plug(*devices):
            fake.query_devices = lambda: [info | {"name": name, "hostapi": APIS.index(api)} for name, api in devices]
            return list_devices("input")

        yield plug


def card(number, model="Headset", device=0):
    return f"{model}: USB Audio (hw:{number},{device})", "ALSA"


def test_devices_with_one_name_stay_apart(plug):
    devices = plug(("Line", "MME"), ("Mic", "MME"), ("Line", "MME"))
    assert [each.name for each in devices] == ["Line (MME), 1 of 2", "Mic (MME)", "Line (MME), 2 of 2"]
    assert [find_device(each.name, devices) for each in devices] == devices
    assert find_device("Line (MME)", devices).index == 0  # as it was saved before they had places


def test_an_unplugged_device_is_not_replaced_by_its_twin(plug):
    for twins in ([("Line", "MME")] * 2, [card(1), card(2)]):
        saved = plug(*twins)[0].name
        assert find_device(saved, plug(twins[1])) is None


def test_a_card_is_found_under_its_new_number(plug):
    saved = "Headset: USB Audio (hw:1,0) (ALSA)"
    assert find_device(saved, plug(card(1, "Camera"), card(2, device=1), card(2))).index == 2
    with open_stream("input", saved, 1, 0.02, callback=print) as stream:
        assert stream.samplerate == 8000
    assert find_device(saved, plug(card(0), card(1))).index == 1
    assert find_device(saved, plug(card(2), card(3))) is None


def test_one_of_two_cards_is_found_after_the_other_has_gone(plug):
    saved = plug(card(1), card(2))[1].name
    assert find_device(saved, plug(card(2))).index == 0


def test_outputs_that_cannot_be_written_to_are_not_offered(plug):
    inputs = plug(*(("Headset", api) for api in APIS[1:]))
    assert len(inputs) == 3 and [each.name for each in list_devices("output")] == ["Headset (MME)"]
