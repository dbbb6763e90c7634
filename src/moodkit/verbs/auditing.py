"""`check_model`, and the result that it returns."""

from functools import partial

import numpy as np
import pandas as pd

from moodkit.analysis import audit
from moodkit.data.reading import Source, read
from moodkit.data.scale import Scale
from moodkit.data.study import Study
from moodkit.engine.cohort import draw_people
from moodkit.engine.layout import Layout
from moodkit.engine.mistakes import explained, rehearse
from moodkit.engine.problem import Screen, bind
from moodkit.engine.simulation import play, suits
from moodkit.errors import InputError
from moodkit.models.contract import Model
from moodkit.models.registry import get_model
from moodkit.report.page import Section
from moodkit.results import record
from moodkit.tasks.contract import Task
from moodkit.tasks.registry import TASKS, get_task
from moodkit.verbs.arguments import as_study
from moodkit.verbs.result import Result

SESSIONS, TRIALS, SIMULATED = 3, 40, 600
CALM = {"baseline": 0.5, "noise": 0.05, "precision": 60, "w_time": 0}
"""Keeps ratings off the scale's ends, for responses that cannot hold them."""


class ModelCheck(Result):
    """In `tests`, each `test` has a `result` of passed, FAILED or skipped, and `advice`."""

    kind = "model check"

    @property
    def passed(self) -> bool:
        return not (self.tests["result"] == "FAILED").any()

    def title(self) -> str:
        return f"Check of the model {self.run['model']}"

    def overview(self) -> Section:
        verdict = "The model passed." if self.passed else "The model FAILED, so do not rely on its fits."
        lines = [f"{result}: {test}. {advice}".strip() for test, result, advice in self.tests.to_numpy()]
        return Section("Verdict", [verdict, *lines], "good" if self.passed else "bad")

    def sections(self) -> list[Section]:
        return []


def check_model(
    model: str | Model | type[Model], study: Study | Source | None = None, *, task: str | Task | None = None
) -> ModelCheck:
    """Run the tests that every built-in model passes.

    Args:
        study: its first sessions are used. Otherwise the trials come from a task, or are made up.
        task: for simulation. By default the first built-in task that has the model's columns.
    """
    model, rows = get_model(model), []

    def note(test: object, fault: str | None, reason: str = "") -> bool:
        title = test if isinstance(test, str) else test.__doc__
        rows.append((title, "skipped" if fault is None else "FAILED" if fault else "passed", fault or reason))
        return not fault

    with explained(model):
        task = get_task(task) if task else next((kind() for kind in TASKS.values() if suits(kind(), model)), None)
        study = _made_up(model, task) if study is None else as_study(study)
        problem = bind(study.take(study.owner < SESSIONS), model, Screen())
    try:
        with explained(model):
            rehearse(problem)
    except InputError as error:
        note("The model runs", str(error))
    else:
        x, (first, *others) = audit.some_people(problem), audit.TESTS
        if note("The model runs", "") and note(first, first(problem, x)):
            for test in others:
                note(test, test(problem, x))
            fault = simulation_fault(model, task) if task else None
            note(audit.faithful, fault, "" if task else "No task has its columns.")
    run = record.about_run(ModelCheck.kind) | record.about_model(problem.layout)
    return ModelCheck({"tests": pd.DataFrame(rows, columns=["test", "result", "advice"])}, run)


def simulation_fault(model: Model, task: Task, scale: Scale | None = None) -> str:
    def people(rng: np.random.Generator, layout: Layout) -> np.ndarray:
        names = {parameter.name for parameter in layout.parameters if layout.model.response != "censored"}
        return draw_people(rng, SIMULATED, {name: value for name, value in CALM.items() if name in names}, layout)

    for_people, for_task = np.random.default_rng(2).spawn(2)
    try:
        played = play(for_task, task, model, SIMULATED, scale or Scale(), partial(people, for_people))
    except InputError as error:
        return str(error)
    problem, truth = bind(played.study, model), played.layout.values(played.x)
    return audit.faithful(problem, problem.layout.vectors(truth))


def _made_up(model: Model, task: Task | None) -> Study:
    """Sessions of unequal length with some cells empty, from random choices on the task or from coin flips."""
    rng = np.random.default_rng(0)
    if task:
        trials = play(rng, task, get_model("leaky"), SESSIONS, Scale(), partial(draw_people, rng, SESSIONS, {})).study
        trials = trials.trials.drop(columns="session")
    else:
        trials = pd.DataFrame({"participant": np.repeat(range(SESSIONS), TRIALS), "block": 1})
        trials["trial"] = trials.groupby("participant").cumcount() + 1
        trials = trials.assign(time=trials["trial"] / 400, rating=rng.random(len(trials)), option_1="A", option_2="B")
        trials["choice"] = rng.choice(["A", "B"], len(trials))
        trials = trials.assign(**{name: rng.integers(2, size=len(trials)) for name in model.missing(set(trials))})
    early = trials["trial"] <= 0.6 * trials["trial"].max()
    trials = trials[early | (trials["participant"] != trials["participant"].iloc[0])]
    for name in {"choice", "chose_gamble", "outcome", "rating"} & set(trials):
        trials[name] = trials[name].mask(trials["trial"] == 12)
    return read(trials)
