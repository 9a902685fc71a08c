"""Prints 0.1.0/readings.json. Run it from a checkout of 2df17e1, whose resources/model.npz is 0.1.0/model.npz."""

import json

from engine.call.whole import read_span

from engine.model_file import open_model
from tests.support import speech

found = {}
for name, samples in (("woman", 8000), ("man", 12000), ("other_woman", 24000), ("other_man", 60000)):
    reading = read_span(speech(name)[:samples], 8000, open_model())
    found[name] = {"samples": samples, "label": reading.label, "probabilities": reading.probabilities}
print(json.dumps(found, indent=1))
