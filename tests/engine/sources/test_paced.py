import numpy as np
import pytest
import soundfile

from engine.schema.events import Notice
from engine.schema.voices import Label, Role
from engine.sources.files.options import FileOptions
from engine.sources.files.scan import CallFiles
from engine.sources.paced import Cue, PacedRecordings
from tests.engine.service.conftest import rig as rig
from tests.sound import eventually


def cue(path, **options):
    return Cue(CallFiles(path), path.name, options=FileOptions(**options))


@pytest.fixture
def play(rig, monkeypatch):
    monkeypatch.setattr(PacedRecordings, "_pause", lambda self, seconds: None)

    def play(*cues):
        rig.service.sources.play([cues])
        eventually(lambda: not rig.service.sources.status().playing)
        rig.close()
        return [notice.text for notice in rig.of_kind(Notice)]

    return play


def test_a_bad_file_is_named_and_the_next_plays_to_its_end(rig, play, tmp_path, man):
    (tmp_path / "notes.wav").write_text("not audio")
    soundfile.write(tmp_path / "man.wav", man[:24001], 8000)
    (message,) = play(cue(tmp_path / "notes.wav"), cue(tmp_path / "man.wav"))
    assert "notes.wav" in message
    assert [(call.sample_count, call.timeline.shown.reading.label) for call in rig.calls] == [(24001, Label.MALE)]


def test_the_callers_channel_applies_to_stereo_and_never_to_mono(rig, play, tmp_path, woman, man):
    silence = np.zeros(24000, np.float32)
    stereo = np.stack([np.concatenate([man[:24000], silence]), np.concatenate([silence, woman[:24000]])], axis=1)
    soundfile.write(tmp_path / "stereo.wav", stereo, 8000)
    soundfile.write(tmp_path / "mono.wav", woman[:24000], 8000)
    cues = [cue(tmp_path / name, usual_caller_channel=0) for name in ("stereo.wav", "mono.wav")]
    (message,) = play(*cues, cue(tmp_path / "stereo.wav", usual_caller_channel=2))
    assert rig.calls[0].timeline.shown.reading.label is Label.MALE
    assert [voice.role for voice in rig.calls[1].timeline.voices] == [Role.UNKNOWN]
    assert "no channel 3" in message
