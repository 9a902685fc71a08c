"""Runs the papers' experiments by name, on features that are extracted once for all of them."""

from collections.abc import Callable, Sequence

from engine.errors import InputError
from engine.evaluation.features import extract
from engine.evaluation.ivector_experiment import IVectorExperiment
from engine.evaluation.pitch_experiments import (
    ChildrenExperiment,
    CrossLingualExperiment,
    NearestMeanExperiment,
    StatisticsExperiment,
    TrajectoryExperiment,
)
from engine.evaluation.tables import Table
from engine.evaluation.trials import Experiment, TooLittleData
from engine.progress import Progress
from engine.training.corpus import Corpus
from engine.training.manifest import Clip

EXPERIMENTS: dict[str, Callable[[Sequence[Clip]], Experiment]] = {
    "rule": NearestMeanExperiment,
    "statistics": StatisticsExperiment,
    "trajectories": TrajectoryExperiment,
    "children": ChildrenExperiment,
    "cross-lingual": CrossLingualExperiment,
    "ivectors": IVectorExperiment,
}


def _planned(names: Sequence[str], clips: Sequence[Clip]) -> list[Experiment]:
    experiments = []
    for name in names:
        try:
            experiments.append(EXPERIMENTS[name](clips))
        except TooLittleData as error:
            raise InputError(f"the {name} experiment cannot run on this manifest: {error}") from error
    return experiments


def run_experiments(names: Sequence[str], clips: Sequence[Clip], corpus: Corpus, progress: Progress) -> list[Table]:
    experiments = _planned(names, clips)
    steps_ms: dict[Clip, set[int]] = {}
    for experiment in experiments:
        for clip in experiment.clips:
            steps_ms.setdefault(clip, set()).update(experiment.steps_ms)
    features = extract(corpus, steps_ms, progress)
    for split in {clip.split for clip in features} - {"dev"}:
        own = [clip for clip in features if clip.split == split]
        silent = [clip for clip in own if not len(features[clip].cepstra)]
        if 2 * len(silent) > len(own):
            raise InputError(f"most rows in {split} hold no speech, such as {silent[0].origin}")
    return [table for experiment in experiments for table in experiment.run(features, progress)]
