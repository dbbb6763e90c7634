"""`fit`, and the result that it returns."""

import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from moodkit.analysis.predictions import prediction_tables
from moodkit.data.reading import Source
from moodkit.data.scale import Scale
from moodkit.data.study import Study
from moodkit.engine.mistakes import explained, rehearse
from moodkit.engine.prediction import Replay
from moodkit.engine.problem import Problem, bind
from moodkit.engine.workers import connected
from moodkit.errors import InputError, suggest
from moodkit.inference.methods import METHODS, Estimates, Settings
from moodkit.inference.teams import sample_in_teams
from moodkit.models.contract import Model
from moodkit.models.overrides import Belief
from moodkit.models.registry import MODELS, get_model
from moodkit.options import assignments
from moodkit.report import fit_figures, fit_page
from moodkit.report.methods_text import methods
from moodkit.report.page import Section
from moodkit.results import estimates, record
from moodkit.results.trials import saved_study
from moodkit.verbs.arguments import as_study, claimed, method_of, screen_of, whole
from moodkit.verbs.progress import progress_bar
from moodkit.verbs.result import POSTERIOR, Folder, Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FILES = ("parameters.csv", "group.csv", "quality.csv", "trials.csv", "checks.csv", "report.html", POSTERIOR)


class Fit(Result):
    """A fitted model: `parameters`, `group`, `quality`, `trials` and `checks` are DataFrames."""

    kind = "fit"
    model: Model | None = None
    """Known until the fit is saved: files hold no code."""

    @property
    def converged(self) -> bool:
        return bool(self.run["converged"])

    @property
    def study(self) -> Study:
        """The trials that were fitted, with ratings on 0-1."""
        study = saved_study(self.trials, Scale(**self.run["scale"]).bin or None)
        study.checksums = {source["name"]: source["sha256"] for source in self.run["inputs"]}
        return study

    def rebuilt_model(self, own: Sequence[Model] = ()) -> Model:
        """The model that was fitted. If it is not built in, its class must be among `own`."""
        name, _, options = self.run["model"].partition(":")
        kinds = MODELS | {model.name: type(model) for model in (*own, self.model) if model}
        if name not in kinds:
            raise InputError(f"A saved fit holds no code, and '{name}' is not built in. Add --model file.py:{name}.")
        return kinds[name](**assignments(filter(None, options.split(",")), "option=value"))

    def title(self) -> str:
        return f"Fit of {self.run['model']}"

    def overview(self) -> Section:
        return fit_page.verdict(self.tables, self.run)

    def sections(self) -> list[Section]:
        return fit_page.sections(self.tables, self.run)

    def methods_text(self) -> str:
        """A paragraph for a paper's methods section."""
        return methods(self.tables, self.run)[0]

    def plot(self, question: str | None = None) -> "Figure":
        """Every person's estimates and intervals, in order, against the group's typical value."""
        return fit_figures.estimates(self.tables, self._question(question))

    def plot_ratings(self, participants: Sequence[str] = (), question: str | None = None) -> "Figure":
        """Ratings against predictions, for these people or for six who span the range of fit."""
        return fit_figures.ratings(self._rated(), self._question(question), participants)

    def plot_checks(self, question: str | None = None) -> "Figure":
        """The predictive checks."""
        return fit_figures.checks(self._rated(), self._question(question))

    def plot_course(self) -> "Figure":
        """Mean ratings and predictions over the session, beside the learning curves of a learning task."""
        return fit_figures.course(self.tables, self.run["questions"])

    def _rated(self) -> fit_figures.Tables:
        if "predicted" not in self.trials:
            raise InputError("This fit is of the choices alone, so it predicts no ratings.")
        return self.tables

    def _question(self, question: str | None) -> str:
        known = self.run["questions"]
        if question is not None and question not in known:
            raise InputError(f"There is no question '{question}'. {suggest(question, known)}")
        return known[0] if question is None else question


def fit(
    study: Study | Source,
    model: str | Model,
    *,
    method: str = "sample",
    seed: int = 0,
    chains: int | None = None,
    max_draws: int = Settings.max_draws,
    draws: int = Settings.draws,
    fix: Mapping[str, float | str] | None = None,
    priors: Mapping[str, Belief] | None = None,
    min_sd: float = 0.0,
    scheduler: Any = None,
    out: Folder | None = None,
    progress: bool = True,
) -> Fit:
    """Estimate every person's parameters.

    Args:
        study: from `read`, or anything that `read` takes with its defaults.
        model: `name`, `name:option=value,...`, `file.py:Name` or a Model.
        method: `sample`, `laplace`, `map`, `ml` or `importance`.
        chains: 4 or more. By default 4 to 6, depending on the size of the study.
        max_draws: the cap on draws in each chain. Sampling stops sooner once it has converged.
        draws: how many draws from the prior `importance` weighs for each person.
        fix: by parameter, a value for everyone, or the column that holds each session's.
        priors: by parameter, (typical, SD), (typical, SD, spread) or ("uniform", low, high), in its own units.
        min_sd: leave out ratings whose SD on 0-1 is below this.
        scheduler: the address of a Dask scheduler, or a Dask client. Every four chains go to a worker.
        out: a folder to save the fit in. A long run keeps a checkpoint there, and the same call resumes from it.
    """
    began, model, study = time.perf_counter(), get_model(model, fix, priors), as_study(study)
    if method_of(method) != "sample" and scheduler is not None:
        raise InputError("Only the method 'sample' has chains to spread over a cluster.")
    seed, max_draws = whole("seed", seed, 0), whole("max_draws", max_draws, 10)
    chains = None if chains is None else whole("chains", chains, 4, 64)
    draws = whole("draws", draws, 1000, 10**10)
    with explained(model):
        problem = bind(study, model, screen_of(min_sd, unaided=method == "ml"))
        rehearse(problem)
    folder = claimed(out, Fit.kind, [*FILES, *["learning"] * model.labelled], study.checksums)
    with connected(scheduler, folder) as workers, progress_bar(progress, problem.encoded.notes) as update:
        settings = Settings(seed, chains, max_draws, folder, update, draws)
        if method == "sample":
            found = sample_in_teams(problem, settings, workers)
        else:
            found = METHODS[method](problem.likelihood, settings)
        update("Summarising", 1)
        labelled, replay = estimates.label(problem, found), Replay(problem)
        tables = {
            "parameters": estimates.parameter_table(problem, found, labelled),
            "group": estimates.group_table(found, labelled),
            **prediction_tables(replay, found, seed),
        }
        run = _record(problem, found) | {"method": method, "seed": seed, "min_sd": min_sd}
        if "onset" in study.trials:
            asked = [f"_{question}" for question in study.questions]
            run["signals"] = [name + end for name, own in replay.latent.items() for end in (asked if own else [""])]
        run["seconds"] = round(time.perf_counter() - began, 1)
        result = Fit(tables, run, estimates.posterior(problem, labelled))
        result.model = problem.layout.model
        if folder:
            update("Writing the report", 1)
            result.saved(workers)
    if found.checkpoint and found.converged:
        for path in (found.checkpoint, found.checkpoint.with_suffix(".partial")):
            path.unlink(missing_ok=True)
    return result


def _record(problem: Problem, found: Estimates) -> dict[str, Any]:
    run = record.about_run(Fit.kind) | record.about_model(problem.layout) | record.about_study(problem.study)
    run |= {"questions": list(problem.layout.questions), "notes": [*problem.study.notes, *problem.encoded.notes]}
    run |= {"fits_choices": bool(problem.layout.model.choice_column), "converged": found.converged}
    if found.weighing:
        run["importance"] = found.details
    if convergence := found.convergence:
        worst = np.nan_to_num([convergence.rhat.max(), convergence.ess.min()], nan=0, posinf=1e9)
        run["sampler"] = found.details | {"largest_rhat": float(worst[0]), "smallest_ess": float(worst[1])}
    return run
