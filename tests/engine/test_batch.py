import gc
import multiprocessing
import os
import sys
from itertools import pairwise

import numpy as np
import pytest

from engine import batch, workers
from engine.batch import AnalysedFile, FailedFile, analyze_calls
from engine.schema.voices import Label, Role
from engine.sources.files.options import FileOptions
from engine.sources.files.scan import CallFiles
from tests.calls import conversation
from tests.review_support import save, save_many


def analysed(paths, model, jobs=1, **options):
    return list(analyze_calls(map(CallFiles, paths), model, FileOptions(**options), jobs))


def test_the_same_speech_reads_the_same_however_it_was_saved(tmp_path, model, man):
    man, nothing = man[:32_000], np.zeros(32_000)
    variants = {
        "clean": man,
        "quiet": man / 300,
        "offset": man / 2 + 0.3,
        "left": np.stack([man, nothing], axis=1),
        "right": np.stack([nothing, man], axis=1),
        "both": np.stack([man, man], axis=1),
        "opposed": np.stack([man, -man], axis=1),
    }
    paths = [save(tmp_path / f"{name}.wav", samples, subtype="PCM_24") for name, samples in variants.items()]
    results = {each.path.stem: each.timeline.result() for each in analysed(paths, model)}
    assert {name: (r.reading.label, len(r.voices)) for name, r in results.items()} == dict.fromkeys(
        variants, (Label.MALE, 1)
    )


@pytest.mark.parametrize("fork", [True, False] if sys.platform == "linux" else [False])
def test_workers_give_the_same_results_in_the_same_order(tmp_path, model, woman, monkeypatch, fork):
    monkeypatch.setattr(workers, "_CAN_FORK", fork)
    paths = save_many(tmp_path, woman[:12_000], 4)
    paths.insert(2, tmp_path / "absent.wav")
    steps, children = [], set(multiprocessing.active_children())
    pooled = list(analyze_calls(map(CallFiles, paths), model, FileOptions(), 2, lambda *step: steps.append(step), 5))
    assert steps[-1] == ("analysing", 5, 5) and all(b[1] > a[1] - 1e-9 for a, b in pairwise(steps))
    assert [type(each) for each in pooled] == [AnalysedFile, AnalysedFile, FailedFile, AnalysedFile, AnalysedFile]
    for ours, alone in zip(pooled, analysed(paths, model), strict=True):
        assert ours == alone if isinstance(ours, FailedFile) else ours.timeline.result() == alone.timeline.result()
    assert set(multiprocessing.active_children()) <= children


@pytest.mark.skipif(sys.platform != "linux", reason="only a forked worker inherits the fault")
def test_a_crash_costs_only_the_file_that_caused_it(tmp_path, model, woman, monkeypatch):
    paths, real = save_many(tmp_path, woman[:4000], 5), batch.Recording

    def crashing(path, *given, **named):
        if path == paths[2]:
            os._exit(9)
        return real(path, *given, **named)

    monkeypatch.setattr(batch, "Recording", crashing)
    found = analysed(paths, model, jobs=2)
    assert [each.path for each in found] == paths
    assert [each for each in found if isinstance(each, FailedFile)] == [FailedFile(paths[2], "the analysis crashed")]


def test_the_callers_channel(tmp_path, model, woman, man):
    stereo, mono = save(tmp_path / "2.wav", conversation(man, woman, turns=2)), save(tmp_path / "1.wav", man[:24_000])
    assert analysed([stereo], model)[0].timeline.result().reading.label is Label.FEMALE
    assert analysed([stereo], model, caller_channel=0)[0].timeline.result().reading.label is Label.MALE
    assert "no channel 3" in analysed([stereo], model, caller_channel=2)[0].cause
    by_setting = analysed([stereo, mono], model, usual_caller_channel=0)
    assert by_setting[0].timeline.result().reading.label is Label.MALE
    assert by_setting[1].timeline.voices[0].role is Role.UNKNOWN


@pytest.mark.skipif(sys.platform != "linux", reason="only a forked worker inherits garbage")
def test_a_worker_never_collects_what_it_inherited(tmp_path, model, woman, monkeypatch):
    paths, real = save_many(tmp_path, woman[:4000], 2), batch.Recording
    monkeypatch.setattr(batch, "Recording", lambda path, *_, **__: real(path) if gc.get_freeze_count() else os._exit(9))
    assert [type(each) for each in analysed(paths, model, jobs=2)] == [AnalysedFile, AnalysedFile]


def test_audio_in_memory_stands_in_for_a_file(tmp_path, model, woman):
    call = CallFiles(tmp_path / "absent", content=save(tmp_path / "a.flac", woman[:32_000]).read_bytes())
    (analysis,) = analyze_calls([call], model, FileOptions(), 1)
    assert (analysis.timeline.result().reading.label, analysis.setup.rate_hz) == (Label.FEMALE, 8000)
