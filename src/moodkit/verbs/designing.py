"""`design`, and the result that it returns."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from moodkit.engine.cohort import Wanted
from moodkit.engine.workers import connected
from moodkit.errors import InputError
from moodkit.planning.conditions import Condition, Experiment
from moodkit.planning.design import OPTIMISED, USUAL, Brief, design_table
from moodkit.planning.people import Ranges
from moodkit.planning.power import power_tables
from moodkit.planning.recovery import Contenders
from moodkit.planning.search import Limits, search
from moodkit.report import design_page
from moodkit.report.page import Section
from moodkit.results import record
from moodkit.tasks.contract import Task, conditions
from moodkit.tasks.registry import get_task
from moodkit.verbs import generating
from moodkit.verbs.arguments import claimed, several, whole
from moodkit.verbs.generating import Fits, Models
from moodkit.verbs.progress import progress_bar
from moodkit.verbs.result import Folder, Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_TRIALS = 2000


class Design(Result):
    """`schedule` is the design to run, `designs` how it did on fresh people, and `power` what it could detect."""

    kind = "design"

    def title(self) -> str:
        return f"Design of {self.run['task']}"

    def overview(self) -> Section:
        return design_page.verdict(self.tables, self.run)

    def sections(self) -> list[Section]:
        return design_page.sections(self.tables)

    def plot(self) -> "Figure":
        """The schedule."""
        return design_page.schedule(self.tables)

    def plot_errors(self) -> "Figure":
        """Its errors, beside those of random designs."""
        return design_page.errors(self.tables)

    def plot_power(self) -> "Figure":
        """Power by sample size."""
        return design_page.power(self.tables)


def design(
    task: str | Task,
    models: Models = (),
    n: int = 1000,
    *,
    targets: str | Sequence[str] = (),
    trials: int | None = None,
    ratings: int | None = None,
    longest_run: int = 8,
    longest_gap: int | None = None,
    ranges: Ranges | None = None,
    parameters: Mapping[str, Wanted] | None = None,
    fits: Fits | None = None,
    reliability: float | str | None = None,
    difference: float = 0.5,
    correlation: float = 0.3,
    retest: float = 0.7,
    rounds: int = 100,
    seed: int = 0,
    scheduler: Any = None,
    out: Folder | None = None,
    progress: bool = True,
) -> Design:
    """Search for the order of trials and the places of ratings that tell most, and confirm it on `n` fresh people.

    Args:
        targets: the first model's parameters to measure well. Without them: all of one model's, or which of several
            models is true.
        trials, ratings: how many there may be. By default as many as the task has.
        longest_run: the most trials in a row with good feedback, or with bad.
        longest_gap: the most trials from one rating to the next. By default three times the mean.
        ranges, parameters, fits, reliability: the people and their noise, as for `recover`.
        difference, correlation, retest: the effects to give power for: Cohen's d, and two correlations.
        rounds: the length of the search.
        scheduler, out: as for `recover`.
    """
    task, n, seed, saved = get_task(task), whole("n", n, 20), whole("seed", seed, 0), generating.saved_fits(fits)
    labelled = generating.labelled(models, None, saved)
    people, notes = generating.sources(labelled, saved, ranges, parameters)
    level = generating.reliability_level(reliability, saved[0].study if saved else None, notes)
    if trials is not None and (task := task.lasting(whole("trials", trials, 5))).length() != trials:
        raise InputError(f"Set the length of '{task}' with its own options. See: moodkit tasks {task.name}")
    length = whole("trials", task.length(), 5, MOST_TRIALS)
    one_person = generating.rehearse(Experiment(task, Condition(reliability=level), 1, seed), labelled, people)
    ratings = whole("ratings", int(one_person.trials["rating"].count()) if ratings is None else ratings, 3, length)
    brief, effects = (
        Brief(task, ratings, Contenders(labelled, people), level, seed),
        _effects(difference, correlation, retest),
    )
    gap = -(-3 * length // ratings) if longest_gap is None else whole("longest_gap", longest_gap, -(-length // ratings))
    limits = Limits(brief.good_feedback(), whole("longest_run", longest_run, 1), gap)
    folder = claimed(out, Design.kind, ("designs", "schedule", "power", "sample_sizes", "search"), {})
    with connected(scheduler, folder) as workers, progress_bar(progress, notes) as update:
        (criterion, keys), rng = brief.criterion(several(targets, ())), np.random.default_rng(seed)
        order, marks, course = search(rng, criterion, brief.even, limits, whole("rounds", rounds, 1), update)
        best = brief.arranged(order, marks)
        designs = design_table(brief.confirm(best, n, workers, update), list(labelled), keys)
    tables = {"designs": designs, "schedule": conditions(best.schedule(rng, 0), length)}
    tables["power"], tables["sample_sizes"] = power_tables(designs[designs["design"].isin([OPTIMISED, USUAL])], effects)
    tables["search"] = pd.DataFrame({"round": np.arange(len(course)) + 1, "cost": course})
    if not task.reorderable:
        notes.append("Here feedback follows from what people do, so only the ratings were placed.")
    run: dict[str, Any] = record.about_run(Design.kind) | {"task": str(task), "models": list(labelled), "n": n}
    run |= {"seed": seed, "reordered": task.reorderable, "reliability": level, "targets": several(targets, ())}
    run |= {"longest_run": longest_run, "longest_gap": gap, "rounds": rounds, "notes": notes}
    run |= {"ranges": record.about_values(ranges), "parameters": record.about_values(parameters)}
    return Design(tables, run).saved(workers)


def _effects(difference: float, correlation: float, retest: float) -> dict[str, float]:
    effects = {"difference": difference, "correlation": correlation, "retest": retest}
    for (name, effect), most in zip(effects.items(), (10, 1, 1), strict=True):
        if not (isinstance(effect, Real) and abs(effect) <= most):
            raise InputError(f"{name} lies between -{most} and {most}, not {effect!r}.")
    return effects
