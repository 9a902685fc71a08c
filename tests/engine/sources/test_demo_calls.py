import pytest

from engine.analysis.offline import analyze_blocks
from engine.schema.voices import Arousal, Role
from engine.schema.words import captions, languages_of
from engine.sources.demo import demo_calls


@pytest.mark.parametrize("call", demo_calls(), ids=lambda call: call.name)
def test_each_reads_as_its_script_says(model, call):
    timeline = analyze_blocks([call.samples()], model, call.setup)
    result, heard = timeline.result(), call.script[-1][1]
    assert result.reading.label is call.caller
    assert [voice.role for voice in result.voices] == [Role.OPERATOR] + [Role.CALLER] * (call.voices - 1)
    assert all(shown.voice != result.voices[0].id for shown in timeline.readings)
    assert any(shown.reading.arousal is Arousal.RAISED for shown in timeline.readings) == call.raised
    assert [caption.text for caption in captions(heard.phrases, result.turns)] == [line.text for line in call.lines]
    if call.voices > 1:
        assert languages_of(result.voice, heard.languages, result.turns) == (call.lines[-1].language,)
