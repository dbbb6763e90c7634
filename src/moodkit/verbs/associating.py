"""`associate`, and the result that it returns."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from moodkit.clinical.plain import Units
from moodkit.data import formula
from moodkit.data.participants import covariates
from moodkit.data.reading import Source
from moodkit.data.study import KEYS
from moodkit.errors import InputError, suggest
from moodkit.report import effects_page
from moodkit.report.fit_figures import reported
from moodkit.report.page import Section
from moodkit.results import record
from moodkit.verbs.arguments import several, whole
from moodkit.verbs.fitting import Fit
from moodkit.verbs.opening import opened
from moodkit.verbs.result import Folder, Result
from moodkit.wording import headcount, listed, who

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ANALYSES = ("glm", "lag", "robust", "pls")
LOADING_COLUMNS = ["component", "side", "name", "estimate", "lower", "upper"]


class Association(Result):
    """`effects` of predictors on people's estimates, and the `loadings` of partial least squares."""

    kind = "association"

    def title(self) -> str:
        return f"Associations of {self.run['model']}"

    def overview(self) -> Section:
        return effects_page.verdict(self.tables, self.run)

    def sections(self) -> list[Section]:
        return effects_page.sections(self.tables)

    def plot(self, analysis: str | None = None) -> "Figure":
        """A forest plot of this analysis; by default the first."""
        analysis = analysis or self.run["analyses"][0]
        if analysis not in self.run["analyses"]:
            raise InputError(f"There is no analysis '{analysis}' here. {suggest(analysis, self.run['analyses'])}")
        if analysis == "pls":
            return effects_page.loadings(self.loadings)
        return effects_page.forest(self.effects[self.effects["analysis"] == analysis])


def associate(
    fit: Fit | Folder,
    participants: Source | None = None,
    predictors: str | Sequence[str] | None = None,
    *,
    analyses: str | Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
    resamples: int = 2000,
    seed: int = 0,
) -> Association:
    """Regress a fit's estimates on predictors, as the papers do. `fit(predictors=...)` is the sounder analysis.

    Args:
        participants, predictors: as for `fit`.
        analyses: any of `glm`, `lag`, `robust` and `pls`. By default `glm`, and `lag` for weights by lag.
        columns: our name for a column of `participants`, mapped to its name there.
        resamples: for `pls`, the number of permutations and of bootstrap samples.
    """
    from moodkit.clinical import twostep  # Its libraries take a second to load.

    fit, formulas, seed = opened(fit, Fit), formula.parse(predictors), whole("seed", seed, 0)
    if not formulas:
        raise InputError("Give a formula, such as --predictors 'age + group'.")
    study, variables = fit.study, [variable for one in formulas for variable in one.variables]
    study.renamed = fit.run["columns"]
    inside = {one.column for own in formula.parse(fit.run.get("predictors")) for one in own.variables}
    if twice := inside & {variable.column for variable in variables}:
        raise InputError(f"This fit's estimates already lean on '{min(twice)}'. Its own effects.csv has that effect.")
    known, rows = covariates(study, participants, variables, columns), reported(fit.parameters)
    values = rows.pivot(index=KEYS, columns=["parameter", "question"], values="estimate")
    values = values.reindex(pd.MultiIndex.from_frame(study.sessions))
    usable = values.notna().any(axis=1).to_numpy() & (known.lacking == "")
    names = list(dict.fromkeys(several(analyses, ()))) or ["glm", *["lag"] * bool(twostep.lag_families(values.columns))]
    for name in names:
        if name not in ANALYSES:
            raise InputError(f"There is no analysis '{name}'. {suggest(str(name), ANALYSES)}")
    rates = [
        name for name, own in fit.run["priors"].items() if own["scale"] in ("logit", "probit") and own["unit"] == 1
    ]
    run: dict[str, Any] = record.about_run(Association.kind) | {"model": fit.run["model"], "analyses": names}
    effects, loadings = [], pd.DataFrame(columns=LOADING_COLUMNS)
    for one in formulas:
        own = values.loc[usable, one.chosen(list(values))]
        regressions = twostep.Regressions.of(own, one.matrix(known.of(usable)), rates, _units(fit), seed)
        effects += [row for name in names if name != "pls" for row in getattr(regressions, name)()]
    if "pls" in names:
        loadings, run["pls"] = _pls(regressions, len(formulas), whole("resamples", resamples, 100), seed)
    table = pd.DataFrame(effects, columns=twostep.COLUMNS)
    if absent := set(names) - {"pls", *table["analysis"]}:
        raise InputError(
            f"'{min(absent)}' found nothing to analyse. It needs enough people; lag also needs memory=lags."
        )
    run |= {"predictors": [one.text for one in formulas], "seed": seed, "inputs": record.about_inputs(known.checksums)}
    run["notes"] = known.notes + _notes(fit, study.sessions.assign(reason=known.lacking), regressions.person)
    return Association({"effects": table, "loadings": loadings}, run)


def _units(fit: Fit) -> Units:
    try:
        link = fit.rebuilt_model().link
    except InputError:
        link = None
    baselines = fit.parameters.query("parameter == 'baseline'").groupby("question")["estimate"].median()
    return Units(link, fit.run["scale"]["high"] - fit.run["scale"]["low"], baselines.to_dict())


def _pls(regressions: Any, formulas: int, resamples: int, seed: int) -> tuple[pd.DataFrame, dict[str, Any]]:
    from moodkit.clinical import pls

    regressions.one_row_each("pls")
    if formulas > 1:
        raise InputError("Partial least squares takes one formula.")
    responses = regressions.values.loc[:, regressions.values.std() > 0]
    responses = responses.set_axis([".".join(filter(None, key[::-1])) for key in responses], axis=1).dropna()
    return pls.analyse(regressions.predictors.loc[responses.index], responses, resamples, seed)


def _notes(fit: Fit, sessions: pd.DataFrame, person: np.ndarray | None) -> list[str]:
    lacking = sessions[sessions["reason"] != ""].groupby("reason")
    notes = [f"Left out {headcount(rows)} ({reason}): {listed(who(rows))}." for reason, rows in lacking]
    notes += ["The fit did NOT converge, so do not rely on these effects."] * (not fit.converged)
    if person is not None:
        notes.append("A predictor differs between a person's sessions, so the intervals are cluster-robust ones.")
        if "traits" in fit.tables:
            notes.append("The fit drew each person's sessions together, which shrinks such effects further.")
    elif sessions["participant"].duplicated().any():
        notes.append("Each person's sessions were averaged.")
    return notes
