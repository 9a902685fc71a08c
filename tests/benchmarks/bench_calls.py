"""The whole calls in ../shared/bench, through the real command, and the diarization error beside a peer's.

The diarization error needs the `bench` extra, and fetches the peer from Hugging Face.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile
import soxr
from huggingface_hub import hf_hub_download
from pyannote.core import Annotation, Segment, Timeline
from pyannote.metrics.diarization import DiarizationErrorRate
from scipy.optimize import linear_sum_assignment

from engine.analysis.analyzer import CallAnalyzer
from engine.analysis.encoder_budget import Load
from engine.model_file import open_model
from engine.schema.voices import ANSWERS, CallSetup, Sides
from engine.units import RATE_HZ
from models.network import session_of
from tests.benchmarks.corpus import SPLIT
from tests.benchmarks.figure import Figure
from tests.support import SHARED

BARS = {
    "right": {"at_least": 85},
    "wrong": {"at_most": 3},
    "ever_wrong": {"at_most": 6},
    "operator_leaked": {"at_most": 5},
    "caller_found": {"at_least": 88},
    "right_in_2s": {"at_least": 70},
}
PEER, PEER_RATE_HZ, PEER_WINDOW, PEER_STEP = "onnx-community/pyannote-segmentation-3.0", 16000, 160_000, 270
PEER_SPEAKERS = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]])
PAUSE_SECONDS = 0.6  # a shorter pause lies within a turn, for the truth and for both systems


def calls(*words):
    command = [sys.executable, SHARED / "bench" / "calls.py", *words]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def annotation(turns_by_speaker):
    found = Annotation()
    for speaker, turns in enumerate(turns_by_speaker):
        for start, end in turns:
            found[Segment(start, end), speaker] = speaker
    return found.support(PAUSE_SECONDS)


def peer_turns(path, session):
    """The peer labels 10 s at a time. Each window's speakers are matched to those before by their overlap."""
    samples, rate_hz = soundfile.read(path, dtype="float32")
    samples = soxr.resample(samples, rate_hz, PEER_RATE_HZ)
    votes = np.zeros((len(samples) // PEER_STEP + PEER_WINDOW // PEER_STEP, 3))
    windows = np.zeros((len(votes), 1))
    for first in range(0, max(1, len(samples) - PEER_WINDOW * 3 // 4), PEER_WINDOW // 4):
        window = np.pad(samples[first:], (0, PEER_WINDOW))[None, None, :PEER_WINDOW]
        active = PEER_SPEAKERS[session.run(None, {"input_values": window})[0][0].argmax(axis=1)]
        span = slice(first // PEER_STEP, first // PEER_STEP + len(active))
        votes[span] += active[:, linear_sum_assignment(votes[span].T @ active, maximize=True)[1]]
        windows[span] += 1
    edges = (np.flatnonzero(np.diff(own, prepend=False, append=False)) for own in (votes > windows / 2).T)
    return [own.reshape(-1, 2) * PEER_STEP / PEER_RATE_HZ for own in edges]


def diarization_errors(folder, lines):
    session = session_of(np.fromfile(hf_hub_download(PEER, "onnx/model.onnx"), np.uint8))
    ours, peers = DiarizationErrorRate(collar=0.25), DiarizationErrorRate(collar=0.25)
    for truth in map(json.loads, (folder / "truth.jsonl").read_text().splitlines()):
        if truth["scene"] == "mixed":
            line, said = lines[truth["file"]], annotation(truth["speech"].values())
            whole = Timeline([Segment(0, line["seconds"])])
            ours(said, annotation(voice["turns"] for voice in line["voices"]), uem=whole)
            peers(said, annotation(peer_turns(folder / "mixed" / truth["file"], session)), uem=whole)
    yield Figure("mixed: diarization error", 100 * abs(ours), "%")
    yield Figure(f"mixed: diarization error of {PEER}", 100 * abs(peers), "%")


def under_load(folder):
    """What a busy server gives up: the final reading of calls on one channel, and with the caller's channel known."""
    model, truths = open_model(), list(map(json.loads, (folder / "truth.jsonl").read_text().splitlines()))
    for kind, scenes, setup in (
        ("one channel", {"mixed"}, CallSetup(RATE_HZ, sides=Sides.BOTH)),
        ("two channels", {"echo", "bystander"}, CallSetup(RATE_HZ, 2, caller_channel=1)),
    ):
        chosen = [truth for truth in truths if truth["scene"] in scenes]
        for load in Load:
            right = wrong = 0
            for truth in chosen:
                samples, _ = soundfile.read(folder / truth["scene"] / truth["file"], dtype="float32")
                analyzer = CallAnalyzer(model, setup)
                analyzer.load = load
                updates = [*map(analyzer.push, np.array_split(samples, len(samples) // RATE_HZ)), analyzer.finish()]
                label = [shown for update in updates for shown in update.readings][-1].reading.label
                right += label == truth["label"]
                wrong += label != truth["label"] and label in ANSWERS
            for name, count in (("right", right), ("wrong", wrong)):
                yield Figure(f"{len(chosen)} calls on {kind}, load {load.name}: {name}", 100 * count / len(chosen), "%")


def measure():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        calls("render", folder, "--split", SPLIT)
        results = calls("run", folder, "--as-live", "--program", Path(sys.executable).with_stem("callerscope"))
        (folder / "ours.jsonl").write_text(results)
        for scene, cells in json.loads(calls("score", folder, folder / "ours.jsonl", "--json")).items():
            for name, value in cells.items():
                bars = BARS[name] if scene == "all" else {"at_most": 5} if name == "wrong" else {}
                yield Figure(f"{scene}: {name}", value, "%", **bars)
        lines = {Path(line["path"]).name: line for line in map(json.loads, results.splitlines())}
        yield from diarization_errors(folder, lines)
        yield from under_load(folder)
