"""Simulate people from each model, and fit every model to them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from moodkit.comparison.evidence import log_evidence, peak_evidence
from moodkit.comparison.ground import common_ground
from moodkit.data.study import Study
from moodkit.engine.problem import Problem, Screen, bind
from moodkit.engine.simulation import Played
from moodkit.engine.workers import Arrays, Workers
from moodkit.inference.methods import METHODS, Estimates, Gaussians, Settings
from moodkit.models.contract import Model
from moodkit.planning.conditions import Experiment
from moodkit.planning.people import Source
from moodkit.results import estimates

PEOPLE_AT_ONCE = 2000
"""Fitting many people at once is cheaper for each; smaller pieces spread better."""
SCATTER = ("noise", "precision", "persistence")
NUMBERS = ["truth", "estimate", "lower", "upper"]


@dataclass(frozen=True)
class Contenders:
    """Everything is by the model's label."""

    models: Mapping[str, Model]
    people: Mapping[str, Source]
    method: str = "map"
    """For a model's own people."""
    refine: bool = False
    """Integrate the evidence as `compare` does, instead of taking it from the curvature at the peak."""


@dataclass
class Recovered:
    """The people of one model in one experiment."""

    experiment: Experiment
    label: str
    estimates: pd.DataFrame
    """`person`, `question`, `parameter`, `derived` and the `NUMBERS`."""
    evidence: np.ndarray
    """(person, model); NaN for those who could not be fitted."""
    converged: bool
    notes: list[str]


def recover_all(
    experiments: Sequence[Experiment], contenders: Contenders, workers: Workers, progress: Callable[[str, float], None]
) -> list[Recovered]:
    labels, quick = list(contenders.models), contenders.method == "map" and not contenders.refine
    batches = [
        (experiment, labels[start : start + size])
        for experiment in experiments
        for size in [max(PEOPLE_AT_ONCE // experiment.n, 1) if quick else 1]
        for start in range(0, len(labels), size)
    ]
    pieces = [partial(_piece, experiment, contenders, some) for experiment, some in batches]
    # While one piece is being set up, which takes a single core, the other keeps the rest busy.
    found = workers.run(pieces, lambda count: progress("Simulating and refitting", count / len(pieces)), together=2)
    return [
        _unpack(experiment, label, {name.split()[1]: v for name, v in arrays.items() if name.split()[0] == str(k)})
        for (experiment, some), arrays in zip(batches, found, strict=True)
        for k, label in enumerate(some)
    ]


def _unpack(experiment: Experiment, label: str, arrays: Arrays) -> Recovered:
    table = pd.DataFrame({name: arrays[name] for name in ("person", "question", "parameter", "derived", *NUMBERS)})
    return Recovered(experiment, label, table, arrays["evidence"], bool(arrays["converged"]), arrays["notes"].tolist())


def _piece(experiment: Experiment, contenders: Contenders, generating: list[str]) -> Arrays:
    played = [experiment.run(contenders.models[label], contenders.people[label]) for label in generating]
    study, labels, n = _joined([one.study for one in played]), list(contenders.models), experiment.n
    if any(model.response != "gaussian" for model in contenders.models.values()):
        study.trials["rating"] = study.trials["rating"].clip(0, 1)  # Only a Gaussian can score one off the scale.
    ground = common_ground(dict(contenders.models), dict.fromkeys(labels, study), Screen())
    evidence, peaks = np.full((len(played) * n, len(labels)), np.nan), {}
    for k, (label, problem) in enumerate(ground.problems.items()):
        people = problem.study.sessions["participant"].to_numpy(int)[problem.fitted]
        if contenders.refine and len(labels) > 1:
            evidence[people, k] = log_evidence(problem, ground.scored, experiment.seed)[0]
        elif len(labels) > 1 or contenders.method == "map":
            evidence[people, k], peaks[label] = peak_evidence(problem, ground.scored)
    found: Arrays = {}
    for k, (label, one) in enumerate(zip(generating, played, strict=True)):
        problem, model = ground.problems[label], contenders.models[label]
        if contenders.method == "map" and label in peaks and problem.layout.model == model:
            problem, fit = _part(problem, peaks[label], k, n)
        else:
            problem = bind(study.take(study.owner // n == k), model, Screen(unaided=contenders.method == "ml"))
            fit = METHODS[contenders.method](problem.likelihood, Settings(experiment.seed))
        arrays = _against_truth(one, problem, fit, experiment.condition.reliability is not None)
        arrays |= {"evidence": evidence[k * n : k * n + n], "converged": np.array(fit.converged)}
        arrays["notes"] = np.array([note for note in ground.notes if "left out" not in note.lower()], str)
        found |= {f"{k} {name}": values for name, values in arrays.items()}
    return found


def _joined(studies: list[Study]) -> Study:
    """Everyone, named by their number from 0."""
    count = len(studies[0].sessions)
    names = np.arange(count * len(studies)).astype(str)
    owner = np.concatenate([k * count + study.owner for k, study in enumerate(studies)])
    trials = pd.concat([study.trials for study in studies], ignore_index=True)
    trials["participant"] = pd.array(names, "str").take(owner)
    return replace(studies[0], trials=trials, origin=pd.concat([study.origin for study in studies]))


def _part(problem: Problem, peaks: Gaussians, k: int, n: int) -> tuple[Problem, Estimates]:
    own = problem.study.sessions["participant"].to_numpy(int)[problem.fitted] // n == k
    peaks = Gaussians(peaks.peak[own], peaks.covariance[own])
    fit = Estimates(peaks.draws(np.random.default_rng(0)), True, np.zeros(own.sum(), bool), peaks=peaks)
    return replace(problem, fitted=problem.fitted[own]), fit


def _against_truth(played: Played, problem: Problem, fit: Estimates, contaminated: bool) -> Arrays:
    table = estimates.parameter_table(problem, fit, estimates.label(problem, fit))
    truth = played.layout.values(played.x)
    # Uniform contamination takes the place of the model's own noise, which then has no true value.
    truth = {key: values for key, values in truth.items() if not (contaminated and key[0] in SCATTER)}
    column = pd.MultiIndex.from_tuples(truth).get_indexer(pd.MultiIndex.from_frame(table[["parameter", "question"]]))
    table, column = table[column >= 0], column[column >= 0]
    person = table["participant"].to_numpy(int) % len(played.x)
    found = {"person": person, "truth": np.array(list(truth.values()))[column, person]}
    found["derived"] = ~table["parameter"].isin([one.name for one in problem.layout.parameters]).to_numpy()
    found |= {name: np.array(table[name], str) for name in ("question", "parameter")}
    return found | {name: table[name].to_numpy() for name in NUMBERS[1:]}
