"""`reliability`, and the result that it returns."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from moodkit.clinical import retest
from moodkit.clinical.halves import halves
from moodkit.data.formula import Variable
from moodkit.data.participants import covariates
from moodkit.data.reading import Source
from moodkit.data.study import KEYS, Study
from moodkit.data.table import column_key
from moodkit.engine.workers import Workers
from moodkit.errors import InputError
from moodkit.inference.methods import HIERARCHICAL, Settings
from moodkit.models.contract import Model
from moodkit.models.overrides import Belief
from moodkit.models.registry import get_model
from moodkit.report import reliability_page
from moodkit.report.page import Section
from moodkit.results import estimates
from moodkit.verbs.arguments import as_study, claimed, several, whole
from moodkit.verbs.estimating import Job
from moodkit.verbs.fitting import FILES, Fit
from moodkit.verbs.opening import opened
from moodkit.verbs.progress import progress_bar
from moodkit.verbs.result import Folder
from moodkit.wording import listed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TABLES = ("reliability", "pairs", "split_half", "two_step", "comparisons", "changes")


class Reliability(Fit):
    """A fit that also has `reliability`, `pairs`, `split_half`, `two_step`, `comparisons` and `changes`."""

    kind = "reliability"

    def title(self) -> str:
        return f"Reliability of {self.run['model']}"

    def overview(self) -> Section:
        return reliability_page.verdict(self.tables, self.run)

    def sections(self) -> list[Section]:
        return [*reliability_page.sections(self.tables, self.run), *super().sections()]

    def plot_reliability(self) -> "Figure":
        """Each measure, with its interval."""
        return reliability_page.forest(self.reliability)

    def plot_retest(self) -> "Figure":
        """One session's estimates against another's."""
        return reliability_page.scatter(self.two_step)


def reliability(
    study: Study | Source,
    model: str | Model,
    *,
    method: str = "sample",
    two_step: str = "map",
    participants: Source | None = None,
    predictors: str | Sequence[str] | None = None,
    group: str | None = None,
    against: Reliability | Folder | Sequence[Reliability | Folder] = (),
    seed: int = 0,
    max_draws: int = Settings.max_draws,
    fix: Mapping[str, float | str] | None = None,
    priors: Mapping[str, Belief] | None = None,
    min_sd: float = 0.0,
    out: Folder | None = None,
    progress: bool = True,
) -> Reliability:
    """Say how stable each parameter, and each model-free measure, is within a person.

    Args:
        method: `sample` or `laplace`, for the fit in which sessions share a person's trait.
        two_step: the method for the fit in which they do not, whose estimates give the classical measures.
        predictors: as for `fit`. What they explain counts as neither trait nor state.
        group: a column of `participants` or of the trials, between whose groups the correlations are compared.
        against: results of `reliability` for other tasks, or their folders, to compare with in the same way.
        participants, max_draws, fix, priors, min_sd, out: as for `fit`.
    """
    study, model = as_study(study), get_model(model, fix, priors)
    if method not in HIERARCHICAL:
        raise InputError(f"The latent ICC needs the method sample or laplace, not '{method}'. See also two_step.")
    job = Job.of(study, model, method, min_sd, "nested", participants if predictors or not group else None, predictors)
    apart, fitted = Job.of(study, model, two_step, min_sd, "independent"), study.sessions.iloc[job.problem.fitted]
    sessions, notes = retest.visits(study.sessions)
    if group:
        sessions["group"] = _groups(study, participants, group, notes)
    others = {_name(one, k): opened(one, Reliability).reliability for k, one in enumerate(several(against, ()))}
    if (group or others) and job.grouping.person is None:
        raise InputError("Retest correlations can be compared only if people have two sessions.")
    workers = Workers(None, claimed(out, Reliability.kind, (*FILES, *TABLES), job.checksums))
    with progress_bar(progress, job.notes) as update:
        settings = Settings(whole("seed", seed, 0), None, whole("max_draws", max_draws, 10), progress=update)
        tables, run, posterior = job.results(Reliability.kind, settings, workers)
        update("Fitting each session and each half by itself", 0)
        alone = apart.estimates(replace(settings, progress=lambda activity, share: None), workers)
        own = estimates.parameter_table(apart.problem, alone, estimates.label(apart.problem, alone))
        values = pd.concat([own.rename(columns={"estimate": "value"}), retest.model_free(study)])
        values = values[[*KEYS, *retest.WHAT, "value"]].merge(fitted).merge(sessions)
        found = {"two_step": values, "split_half": retest.of_halves(halves(job.problem).merge(fitted))}
        found |= _over_sessions(values, tables.get("traits"), found["split_half"], others, seed)
        found["changes"] = retest.changes(posterior, tables["parameters"])
        notes += [f"The fit by {two_step} did not converge."] * (not alone.converged)
        run |= {"two_step": two_step, "group": group, "notes": list(dict.fromkeys([*run["notes"], *notes]))}
        run["converged"] &= alone.converged or two_step != "sample"
        result = Reliability(found | tables, run, posterior)
        result.model = job.problem.layout.model
        return result.saved(workers)


def _name(other: Reliability | Folder, number: int) -> str:
    return f"{number + 1}: {other.run['model'] if isinstance(other, Reliability) else Path(other).resolve().name}"


def _groups(study: Study, participants: Source | None, column: str, notes: list[str]) -> np.ndarray:
    known = covariates(study, participants, [variable := Variable(column_key(column), "C")])
    names, groups = study.sessions["participant"], pd.Series(known.values[variable])
    if len(mixed := names[groups.mask(groups == "").groupby(names).transform("nunique") > 1]):
        raise InputError(f"'{mixed.iloc[0]}' is in two groups. Analyse each task by itself, and use --against.")
    if (groups == "").any():
        notes.append(f"These are in no group: {listed(list(names[groups == '']))}.")
    notes += known.notes
    return groups.to_numpy()


def _over_sessions(
    values: pd.DataFrame, traits: pd.DataFrame | None, split: pd.DataFrame, others: dict[str, pd.DataFrame], seed: int
) -> dict[str, pd.DataFrame]:
    pairs = retest.by_pair(values, seed)
    if traits is None:
        return {"reliability": split, "pairs": pairs, "comparisons": retest.comparisons({})}
    table = retest.over_sessions(values, seed)
    latent = traits.query("statistic == 'latent_icc'").assign(measure="latent_icc", n=values["participant"].nunique())
    groups = values[values["group"] != ""].groupby("group") if "group" in values else ()
    within = retest.comparisons({name: retest.over_sessions(rows, seed) for name, rows in groups})
    between = [retest.comparisons({"this study": table, name: other}) for name, other in others.items()]
    table = pd.concat([table, latent[retest.COLUMNS]])
    table = table.iloc[np.argsort(table.groupby(retest.WHAT, sort=False).ngroup().to_numpy(), kind="stable")]
    filled = [one for one in (within, *between) if len(one)] or [within]
    return {"reliability": table, "pairs": pairs, "comparisons": pd.concat(filled)}
