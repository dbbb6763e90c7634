"""`score`, and the result that it returns."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import ndtr

from moodkit.clinical.retest import WHAT, changes
from moodkit.data.reading import Source
from moodkit.data.study import KEYS, Study
from moodkit.engine.layout import Layout
from moodkit.engine.mistakes import explained
from moodkit.engine.problem import Screen, bind
from moodkit.engine.workers import Workers
from moodkit.errors import InputError
from moodkit.inference.grouping import people_of
from moodkit.inference.hierarchy import Grouping
from moodkit.inference.methods import Settings
from moodkit.inference.setup import population_of
from moodkit.models.contract import Model
from moodkit.models.registry import get_model
from moodkit.report import fit_page, reliability_page
from moodkit.report.page import Section
from moodkit.results.draws import centre_draws, spread_draws
from moodkit.verbs.arguments import as_study, claimed, whole
from moodkit.verbs.estimating import Job
from moodkit.verbs.fitting import FILES, Fit
from moodkit.verbs.opening import opened
from moodkit.verbs.progress import progress_bar
from moodkit.verbs.result import Folder

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Scores(Fit):
    """A fit of new people, whose `scores` place them in a reference sample, with their `changes` between sessions."""

    kind = "score"

    def title(self) -> str:
        return f"Scores on {self.run['model']}"

    def overview(self) -> Section:
        return reliability_page.standing(self.tables, self.run)

    def sections(self) -> list[Section]:
        return [*reliability_page.score_sections(self.tables), *fit_page.adequacy(self.tables, self.run)]

    def plot_percentiles(self) -> "Figure":
        """Where each session stands in the reference sample."""
        return reliability_page.percentiles(self.scores)


def score(
    study: Study | Source,
    reference: Fit | Folder,
    *,
    model: str | Model | None = None,
    seed: int = 0,
    max_draws: int = Settings.max_draws,
    out: Folder | None = None,
    progress: bool = True,
) -> Scores:
    """Estimate new people's parameters with a reference sample as the prior, and give their percentiles in it.

    Args:
        reference: a fit by `sample` or `laplace` without predictors, or its folder. It is not refitted.
        model: if the model is your own: a saved fit holds no code.
        max_draws, out: as for `fit`.
    """
    study, reference = as_study(study), opened(reference, Fit)
    if reference.group.empty or reference.run.get("predictors") or not reference.converged:
        raise InputError("A reference is a converged fit by sample or laplace, without predictors.")
    if list(study.questions) != reference.run["questions"]:
        raise InputError(f"The reference has the questions {reference.run['questions']}, not {list(study.questions)}.")
    own, screen = reference.rebuilt_model([] if model is None else [get_model(model)]), Screen(reference.run["min_sd"])
    with explained(own):
        layout = bind(reference.study, own, screen).layout
        problem = bind(study, own, screen, layout)
    assert reference.posterior is not None
    person = people_of(problem) if "traits" in reference.tables else None
    centre, variances = _population(reference.posterior, layout, person is not None)
    population = population_of(layout)
    spreads = np.sqrt(variances @ population.spread_of.T / population.spread_of.sum(axis=1))
    grouping = Grouping(person, held=np.append(population.centre_of @ centre, spreads))
    about = {"people": reference.parameters["participant"].nunique(), "inputs": reference.run["inputs"]}
    job = Job(problem, "sample", grouping, {"min_sd": screen.min_sd, "reference": about}, study.checksums)
    job.notes += [*study.notes, *problem.encoded.notes]
    workers = Workers(None, claimed(out, Scores.kind, (*FILES, "scores", "changes"), study.checksums))
    with progress_bar(progress, job.notes) as update:
        settings = Settings(whole("seed", seed, 0), None, whole("max_draws", max_draws, 10))
        tables, run, posterior = job.results(Scores.kind, replace(settings, progress=update), workers)
    scores = _scores(tables["parameters"], layout, centre, np.sqrt(variances.sum(axis=0)))
    result = Scores({"scores": scores, "changes": changes(posterior, tables["parameters"])} | tables, run, posterior)
    result.model = own
    return result.saved(workers)


def _population(posterior: xr.DataTree, layout: Layout, nested: bool) -> tuple[np.ndarray, np.ndarray]:
    """Of a new person: the centres, and (level, parameter) variances. What is unknown of a centre joins the last."""
    centres = centre_draws(posterior, layout)
    levels = ("state_spread", "trait_spread") if nested else ("spread",)
    variances = np.array([(spread_draws(posterior, layout, level) ** 2).mean(axis=(0, 1)) for level in levels])
    variances[-1] += centres.var(axis=(0, 1))
    return centres.mean(axis=(0, 1)), variances


def _scores(table: pd.DataFrame, layout: Layout, centre: np.ndarray, sd: np.ndarray) -> pd.DataFrame:
    found = []
    for k, slot in enumerate(layout.slots):
        rows = table[(table["parameter"] == slot.parameter.name) & (table["question"] == slot.question)]
        shares = 100 * ndtr(
            (slot.parameter.position(rows[["estimate", "lower", "upper"]].to_numpy()) - centre[k]) / sd[k]
        )
        named = dict(zip(("percentile", "percentile_lower", "percentile_upper"), shares.T, strict=True))
        found.append(rows[[*KEYS, *WHAT, "estimate", "lower", "upper"]].assign(**named))
    return pd.concat(found).sort_index()
