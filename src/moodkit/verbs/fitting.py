"""`fit`, and the result that it returns."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from moodkit.data.reading import Source
from moodkit.data.scale import Scale
from moodkit.data.study import Study
from moodkit.engine.workers import connected
from moodkit.errors import InputError, suggest
from moodkit.inference.methods import Settings
from moodkit.models.contract import Model
from moodkit.models.overrides import Belief
from moodkit.models.registry import MODELS, get_model
from moodkit.options import assignments
from moodkit.report import effects_page, fit_figures, fit_page
from moodkit.report.methods_text import methods
from moodkit.report.page import Section
from moodkit.results.trials import saved_study
from moodkit.verbs.arguments import as_study, claimed, whole
from moodkit.verbs.estimating import Job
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

    def plot_effects(self) -> "Figure":
        """The predictors' effects, as a forest plot."""
        if "effects" not in self.tables:
            raise InputError("This fit has no predictors.")
        return effects_page.forest(self.effects)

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
    participants: Source | None = None,
    predictors: str | Sequence[str] | None = None,
    sessions: str = "nested",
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
        participants: a table with a row for each `participant`, or for each `participant` and `session`.
        predictors: a formula such as `age + group`, or `gamma + w_rpe ~ drug * bdi` for chosen parameters; or several.
            It names columns of `participants` or of the trials.
        sessions: `nested` in people, who then have a trait; or `independent`, as if each were another person.
        chains: 4 or more. By default 4 to 6, depending on the size of the study.
        max_draws: the cap on draws in each chain. Sampling stops sooner once it has converged.
        draws: how many draws from the prior `importance` weighs for each person.
        fix: by parameter, a value for everyone, or the column that holds each session's.
        priors: by parameter, (typical, SD), (typical, SD, spread) or ("uniform", low, high), in its own units.
        min_sd: leave out ratings whose SD on 0-1 is below this.
        scheduler: the address of a Dask scheduler, or a Dask client. Every four chains go to a worker.
        out: a folder to save the fit in. A long run keeps a checkpoint there, and the same call resumes from it.
    """
    if method != "sample" and scheduler is not None:
        raise InputError("Only the method 'sample' has chains to spread over a cluster.")
    seed, max_draws = whole("seed", seed, 0), whole("max_draws", max_draws, 10)
    chains = None if chains is None else whole("chains", chains, 4, 64)
    draws, model = whole("draws", draws, 1000, 10**10), get_model(model, fix, priors)
    job = Job.of(as_study(study), model, method, min_sd, sessions, participants, predictors)
    optional = {"learning": model.labelled, "effects": predictors, "traits": job.grouping.person is not None}
    folder = claimed(out, Fit.kind, [*FILES, *filter(optional.get, optional)], job.checksums)
    with connected(scheduler, folder) as workers, progress_bar(progress, job.notes) as update:
        result = Fit(*job.results(Fit.kind, Settings(seed, chains, max_draws, None, update, draws), workers))
        result.model = job.problem.layout.model
        if folder:
            update("Writing the report", 1)
        return result.saved(workers)
