"""`prior_predictive`, and the result that it returns."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from moodkit.data.reading import Source
from moodkit.data.scale import Scale
from moodkit.data.study import Study
from moodkit.engine.arranging import copied
from moodkit.engine.layout import Layout
from moodkit.engine.mistakes import explained
from moodkit.engine.problem import Screen, bind
from moodkit.engine.simulation import Played, play, rate
from moodkit.errors import InputError
from moodkit.inference.setup import person_prior, population_of
from moodkit.models.contract import Model
from moodkit.models.overrides import Belief
from moodkit.models.registry import get_model
from moodkit.report import prior_figures
from moodkit.report.page import Picture, Section, Table
from moodkit.results import record
from moodkit.tasks.contract import Task
from moodkit.tasks.registry import get_task
from moodkit.verbs.arguments import as_study, whole
from moodkit.verbs.result import Result
from moodkit.verbs.simulating import truth_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class PriorPredictive(Result):
    """People drawn from the priors: `truth` holds their parameters, and `ratings` what they would say, on 0-1."""

    kind = "prior prediction"

    def title(self) -> str:
        return f"What the priors of {self.run['model']} expect"

    def overview(self) -> Section:
        rating = self.ratings["rating"]
        ends = ((rating <= 0.005) | (rating >= 0.995)).sum() / max(rating.count(), 1)
        text = (
            f"{self.run['n']:,} people were drawn from the priors. {ends:.0%} of their ratings are on an end or beyond."
        )
        each = self.truth.groupby("parameter", sort=False)["value"]
        table = pd.DataFrame({"median": each.median(), "lower": each.quantile(0.025), "upper": each.quantile(0.975)})
        return Section("Priors", [text, *self.run["notes"], Table(table.reset_index(), "Where 95% of people lie.")])

    def sections(self) -> list[Section]:
        return [
            Section("Ratings", [Picture(self.plot(), prior_figures.CAPTION)]),
            Section("Parameters", [Picture(self.plot_parameters(), "The middle 98% of people.")]),
        ]

    def plot(self) -> "Figure":
        """The ratings that the priors lead to."""
        return prior_figures.ratings(self.ratings)

    def plot_parameters(self) -> "Figure":
        """Each prior, in the parameter's own units."""
        return prior_figures.parameters(self.truth)


def prior_predictive(
    model: str | Model,
    study: Study | Source | None = None,
    *,
    task: str | Task | None = None,
    n: int = 400,
    alone: bool = False,
    fix: Mapping[str, float | str] | None = None,
    priors: Mapping[str, Belief] | None = None,
    seed: int = 0,
) -> PriorPredictive:
    """Draw people from the priors, and let them rate a study's own trials or play a task.

    Args:
        alone: use the priors of a person fitted alone (`map`, `importance`), without the spread between people.
        fix, priors: as for `fit`.
    """
    model, n, seed = get_model(model, fix, priors), whole("n", n, 10), whole("seed", seed, 0)
    if (study is None) == (task is None):
        raise InputError("Give either data or a task, for the people to play.")
    rng = np.random.default_rng(seed)
    people = partial(_from_priors, rng, n, alone)
    with explained(model):
        if study is None:
            played = play(rng, get_task(task or ""), model, n, Scale(), people)
        else:
            played = _on_own_trials(rng, as_study(study), model.for_simulation(()), n, people)
    trials = played.study.trials
    ratings = trials.loc[played.asked, ["participant", "trial", "question", "rating"]]
    blown_up = ratings["participant"][ratings["rating"].isna()].nunique()
    run: dict[str, Any] = record.about_run(PriorPredictive.kind) | record.about_model(played.layout)
    run |= {"n": n, "seed": seed, "alone": alone, "task": task and str(get_task(task))}
    run["notes"] = [f"For {blown_up:,} of them mood blows up, so they give no ratings."] * bool(blown_up)
    return PriorPredictive({"ratings": ratings, "truth": truth_table(played)}, run)


def _from_priors(rng: np.random.Generator, n: int, alone: bool, layout: Layout) -> np.ndarray:
    """Each person comes from a population of their own."""
    population, prior = population_of(layout), person_prior(layout)
    if not alone:
        shape, centres = (n, len(population.spread_scale)), population.centre_prior
        spread = np.where(population.exponential, rng.standard_exponential(shape), rng.standard_normal(shape))
        centre = rng.normal(centres.mean, centres.precision**-0.5, (n, len(centres.mean)))
        prior = population.people_prior(np.hstack([centre, spread * population.spread_scale]))
    return rng.normal(prior.mean, prior.precision**-0.5, (n, len(layout.slots)))


def _on_own_trials(rng: np.random.Generator, study: Study, model: Model, n: int, people: Any) -> Played:
    """The study's sessions in turn, with their real choices and outcomes."""
    problem = bind(study, model, Screen())
    return rate(
        rng, bind(copied(study, np.resize(problem.fitted, n)), model, layout=problem.layout), people(problem.layout)
    )
