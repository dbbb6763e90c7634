"""Find a design, then confirm it on fresh people."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from moodkit.engine.layout import Key, Layout
from moodkit.engine.problem import bind
from moodkit.engine.workers import Workers
from moodkit.errors import InputError, suggest
from moodkit.inference.methods import brisk_evidence
from moodkit.planning.arranged import Arranged
from moodkit.planning.conditions import Condition, Experiment
from moodkit.planning.information import Confusion, Criterion, Panel, Uncertainty
from moodkit.planning.recovery import SCATTER, Contenders, Recovered, recover_all
from moodkit.tasks.contract import Task, evenly
from moodkit.wording import names_of

PANEL, CROWD = 24, 2000
LONGER = (1.5, 2.0, 3.0)
OPTIMISED, USUAL = "optimised", "random"


@dataclass
class Brief:
    task: Task
    ratings: int
    contenders: Contenders
    reliability: float | None
    seed: int

    @property
    def even(self) -> np.ndarray:
        return evenly(self.task.length(), self.task.length() / self.ratings)

    def arranged(self, order: np.ndarray, marks: np.ndarray) -> Arranged:
        return Arranged(self.task, marks, order, self.seed)

    def good_feedback(self) -> np.ndarray | None:
        if not self.task.reorderable:
            return None
        schedule = self.task.schedule(np.random.default_rng(self.seed), 0)
        paid = np.mean([(schedule.shown | follows)["outcome"] for follows in schedule.consequences], axis=0)
        return (paid > paid.mean()).astype(int)

    def criterion(self, targets: Sequence[str]) -> tuple[Criterion, list[Key]]:
        """For the first model's `targets`; without them, for all its parameters or to tell models apart."""
        trials = self.task.length()
        pairs: list[tuple[Panel, list[Panel]]] = []
        base = self.arranged(np.arange(trials), np.ones(trials, bool))
        experiment = Experiment(base, Condition(reliability=self.reliability), PANEL, self.seed, repeat=1)
        for label, model in self.contenders.models.items():
            played = experiment.run(model, self.contenders.people[label])
            if played.study.trials["rating"].isna().any():
                raise InputError(f"With these parameter values, '{label}' blows up for some people.")
            true = Panel(bind(played.study, played.layout.model, layout=played.layout), played.x)
            if len(true.problem.rows.session) != PANEL * trials:
                raise InputError(f"'{label}' skips some of this task's trials, so they cannot be arranged for it.")
            if not pairs:
                crowd = self.contenders.people[label].draw([self.seed], CROWD, played.layout)
                keys = _targets(targets, played.layout, bind(played.study, model).layout, crowd)
            if targets or len(self.contenders.models) == 1:
                return Uncertainty(true, keys, crowd, self.reliability), keys
            rivals = [bind(played.study, other) for other in self.contenders.models.values() if other is not model]
            pairs.append((true, [Panel(one, brisk_evidence(one.likelihood)[1].peak) for one in rivals]))
        return Confusion(pairs, self.reliability), keys

    def confirm(
        self, best: Arranged, n: int, workers: Workers, progress: Callable[[str, float], None]
    ) -> dict[str, list[Recovered]]:
        """On people whom the search never saw. Longer random designs show what the search was worth."""
        designs = {OPTIMISED: best, USUAL: Arranged(self.task, self.even)}
        for factor in LONGER if "trials" in self.task.options and not self.task.options.get("sequence") else ():
            trials = round(factor * best.length())
            designs[f"{USUAL}, {trials} trials"] = Arranged(
                self.task.lasting(trials), evenly(trials, best.length() / self.ratings)
            )
        experiments = [
            Experiment(one, Condition(reliability=self.reliability), n, self.seed) for one in designs.values()
        ]
        found = recover_all(experiments, self.contenders, workers, progress)
        return {name: [one for one in found if one.experiment.trials is task] for name, task in designs.items()}


def _targets(names: Sequence[str], simulated: Layout, fitted: Layout, crowd: np.ndarray) -> list[Key]:
    values, estimated = simulated.values(crowd), fitted.values(np.zeros((1, len(fitted.slots))))
    known = [key for key in estimated if key[0] not in SCATTER and key in values and np.ptp(values[key]) > 0]
    for name in names:
        if not any(name in names_of(key) for key in known):
            listed = suggest(name, dict.fromkeys(key[0] for key in known))
            raise InputError(
                f"A target is a parameter that differs between people, other than noise; not '{name}'. {listed}"
            )
    own = {slot.key for slot in fitted.slots if not slot.parameter.deviation}
    found = [key for key in known if set(names_of(key)) & set(names) or (not names and key in own)]
    if not found:
        raise InputError("Everyone has the same parameters, so there is nothing to find out.")
    return found


def design_table(confirmed: Mapping[str, list[Recovered]], labels: Sequence[str], keys: Sequence[Key]) -> pd.DataFrame:
    rows = []
    for name, found in confirmed.items():
        marks = found[0].experiment.trials.marks  # type: ignore[union-attr]
        evidence = [one.evidence[np.isfinite(one.evidence).all(axis=1)] for one in found]
        right = np.mean([(own.argmax(axis=1) == k).mean() for k, own in enumerate(evidence)]) if labels[1:] else np.nan
        for (parameter, question), own in found[0].estimates.groupby(["parameter", "question"], sort=False):
            if (parameter, question) in keys:
                squares = (own["estimate"] - own["truth"]) ** 2
                error = np.sqrt(squares.mean())
                numbers = error, squares.sem() / (2 * error), own["estimate"].corr(own["truth"]), right
                rows.append((name, len(marks), marks.sum(), question, parameter, *numbers))
    names = ["design", "trials", "ratings", "question", "parameter", "error", "error_se", "correlation", "identified"]
    table = pd.DataFrame(rows, columns=names)
    return table.assign(random_trials=[_matching(table, row) for row in table.itertuples()])


def _matching(table: pd.DataFrame, row: tuple) -> float:
    """The trials in which a random design reaches the optimised one's error; NaN outside those that were tried."""
    design, _, _, question, parameter, error = row[1:7]
    others = table[(table["design"] != OPTIMISED) & (table["parameter"] == parameter) & (table["question"] == question)]
    if design != OPTIMISED or len(others) < 2:
        return np.nan
    errors, trials = np.log(others["error"].cummin().to_numpy()), np.log(others["trials"].to_numpy(float))
    return float(np.exp(np.interp(-np.log(error), -errors, trials, np.nan, np.nan)).round())
