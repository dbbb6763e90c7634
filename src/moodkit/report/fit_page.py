"""What a fit's report says."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from moodkit.data.study import KEYS
from moodkit.inference.diagnostics import PEOPLE_SHARE, PERSON_RHAT, POPULATION_ESS, POPULATION_RHAT
from moodkit.report import effects_page, fit_figures
from moodkit.report.fit_figures import Tables
from moodkit.report.methods_text import TAILORED, methods, was_fitted
from moodkit.report.page import MOST_ROWS, Picture, Section, Table, number
from moodkit.wording import headcount, left_out, listed, who

Run = Mapping[str, Any]
MOST_QUESTIONS = 6
TRUSTED = 0.7
EXAMPLES = "Ratings (dots) and predictions (lines), for people from the best fit to the worst."
MEANS = "Dots are people's means, and lines the model's."
SUBJECTS = {
    "after a win": "the response to wins",
    "after a loss": "the response to losses",
    "drift": "the drift",
    "residual autocorrelation": "the residuals' autocorrelation",
    "share on an end": "the share on the scale's ends",
}
APPROXIMATE = "These estimates are peaks with approximate intervals; the default method, sample, is exact."


def verdict(tables: Tables, run: Run) -> Section:
    quality = tables["quality"]
    fitted = quality[was_fitted(quality)]
    flagged = [
        f"Do not rely on the estimates of {headcount(rows)} ({reason}): {listed(who(rows))}."
        for reason, rows in fitted[fitted["status"] != "ok"].groupby("status")
    ]
    size = f"Fitted the choices of {headcount(fitted)}, and no ratings."
    if "predicted" in tables["trials"]:
        r2 = fitted["r2"].median()
        size = f"Fitted {headcount(fitted)} with {fitted['n_ratings'].sum():,} ratings. The median r² is {r2:.2f}."
    absent = left_out(quality[~was_fitted(quality)], "were") or ["Nobody was left out."]
    parts: list[str | Table] = [_outcome(run), size, *absent, *flagged, *run["notes"], _group(tables)]
    parts[-1:-1] = effects_page.summary(tables["effects"]) if "effects" in tables else []
    return Section("Verdict", parts, "good" if run["converged"] else "bad")


def _outcome(run: Run) -> str:
    if run["method"] == "importance":
        weighed = run["importance"]
        return (
            f"{'Converged' if run['converged'] else 'NOT converged'}. People have {weighed['fewest_effective']:,} "
            f"effective draws at least, and {weighed['median_effective']:,} at the median."
        ) + f" {TAILORED.format(**weighed)}" * bool(weighed["tailored"])
    if run["method"] != "sample":
        return ("Converged. " if run["converged"] else "NOT converged: the optimiser did not settle. ") + APPROXIMATE
    measured = (
        "Over the {whose} parameters, the largest R-hat is {largest_rhat:.3f} and the smallest effective sample "
        "size is {smallest_ess:,.0f}, from {chains} chains of {iterations:,} draws."
    ).format(**run["sampler"], whose="people's" if "reference" in run else "population's")
    if run["converged"]:
        return f"Converged. {measured}"
    return (
        f"NOT converged, so do not report these estimates. {measured} Convergence needs {POPULATION_RHAT} and "
        f"{POPULATION_ESS}, and an R-hat of at most {PERSON_RHAT} for {PEOPLE_SHARE:.0%} of people. "
        "Run again with a higher --max-draws."
    )


def _group(tables: Tables) -> Table:
    people = fit_figures.reported(tables["parameters"])
    keys = ["question", "parameter"]
    each = people.assign(error=people["sd"] ** 2).groupby(keys, sort=False)
    if tables["group"].empty:
        quartiles = each["estimate"].quantile([0.5, 0.25, 0.75]).unstack()[[0.5, 0.25, 0.75]]
        table = quartiles.set_axis(["median", "lower quartile", "upper quartile"], axis=1).loc[each.size().index]
        return Table(table.reset_index(), "People's estimates.")
    typical, spread = (rows.set_index(keys) for _, rows in reversed(list(tables["group"].groupby("statistic"))))
    between = each["estimate"].var()
    table = typical[["estimate", "lower", "upper"]].rename(columns={"estimate": "typical"})
    table = table.assign(spread=spread["estimate"], reliability=between / (between + each["error"].mean()))
    caption = (
        "The group's typical values with 95% intervals, and the spread between people on the unconstrained scale. "
        f"Reliability is the share of that variation which the data resolve: below {TRUSTED}, do not compare "
        "individuals on that parameter."
    )
    if "traits" in tables:
        table["latent_icc"] = tables["traits"].query("statistic == 'latent_icc'").set_index(keys)["estimate"]
        caption += " The latent ICC is the share that lasts from one session to the next."
    return Table(table.reset_index(), caption)


def _shown(tables: Tables, run: Run) -> list[str]:
    return run["questions"][: MOST_QUESTIONS if "predicted" in tables["trials"] else 1]


def adequacy(tables: Tables, run: Run) -> list[Section]:
    """How well the model describes the data."""
    if "predicted" in tables["trials"]:
        return [_predictions(tables, _shown(tables, run)), _checks(tables, _shown(tables, run))]
    return [Section("Choices", [Picture(fit_figures.course(tables, []), MEANS)])] if "learning" in tables else []


def sections(tables: Tables, run: Run) -> list[Section]:
    found = [effects_page.section(tables["effects"])] if "effects" in tables else []
    found += [_estimates(tables, run, _shown(tables, run)), *adequacy(tables, run)]
    if "truth" in tables:
        caption = "Estimates and 95% intervals against the values that the people were simulated with."
        found.append(
            Section(
                "Recovery", [Picture(fit_figures.against_truth(tables["parameters"].merge(tables["truth"])), caption)]
            )
        )
    text, references = methods(tables, run)
    priors = [] if run["method"] == "ml" else [_priors(run)]
    return [*found, Section("Methods", [text, *priors]), Section("References", references)]


def _about(question: str) -> str:
    return f"Question '{question}'. " if question else ""


def _estimates(tables: Tables, run: Run, questions: list[str]) -> Section:
    caption = "Each person's estimate and 95% interval." + " Blue: the group's typical value." * len(
        tables["group"][:1]
    )
    pictures = [Picture(fit_figures.estimates(tables, question), _about(question) + caption) for question in questions]
    meanings = [(name, prior["meaning"]) for name, prior in run["priors"].items() if not prior["tied"]]
    people = fit_figures.reported(tables["parameters"])
    rows = people.groupby([*KEYS, "question"], sort=False).ngroup()
    people, rows = people[rows < MOST_ROWS], rows[rows < MOST_ROWS]
    cells = ["{} [{}, {}]".format(*map(number, row)) for row in people[["estimate", "lower", "upper"]].to_numpy()]
    wide = people.assign(cell=cells, row=rows).pivot(
        index=["row", *KEYS, "question"], columns="parameter", values="cell"
    )
    wide = wide[people["parameter"].unique()].reset_index().drop(columns="row")
    folded = [Table(wide, f"Estimates for each person (up to {MOST_ROWS:,} rows)", folded=True)]
    if "traits" in tables:
        folded.append(Table(tables["traits"], "Traits and states", folded=True))
    if len(tables["group"]):
        folded.append(Table(tables["group"], "The group's parameters, with diagnostics", folded=True))
    return Section("Estimates", [*pictures, Table(pd.DataFrame(meanings, columns=["parameter", "meaning"])), *folded])


def _predictions(tables: Tables, questions: list[str]) -> Section:
    measures = tables["quality"].dropna(subset="r2").groupby("question")[["r2", "pseudo_r2"]].agg(["median", "mean"])
    measures.columns = [
        f"{statistic} {name.replace('_', '-').replace('r2', 'r²')}" for name, statistic in measures.columns
    ]
    explained = "Predictions use task events alone. Pseudo-r² is their squared correlation with the ratings."
    course = Picture(fit_figures.course(tables, questions), MEANS)
    examples = [Picture(fit_figures.ratings(tables, question), _about(question) + EXAMPLES) for question in questions]
    return Section("Ratings against predictions", [Table(measures.reset_index(), explained), course, *examples])


def _checks(tables: Tables, questions: list[str]) -> Section:
    parts: list[str | Picture] = []
    for question in questions:
        rows = tables["checks"].query("question == @question")
        # A dot outside its band is expected one time in twenty, so only clear misses are named.
        missed = rows[(rows["observed"] - rows["predicted"]).abs() > 0.75 * (rows["upper"] - rows["lower"]) + 0.005]
        subjects = ", ".join(SUBJECTS[check] for check in missed["check"].unique())
        parts.append(_about(question) + (f"The model misses {subjects}." if subjects else "There is no clear miss."))
        caption = "Dots are the data. Bands hold 95% of the studies that the fitted model makes up for the same events."
        parts.append(Picture(fit_figures.checks(tables, question), caption))
    return Section("Predictive checks", parts)


def _priors(run: Run) -> Table:
    alone = run["method"] in ("map", "importance")
    rows = [
        {
            "parameter": name,
            "scale": prior["scale"],
            "unit": prior["unit"],
            "prior" if alone else "centre": "Normal({mean:.3g}, {sd:.3g})".format(**prior)
            if not prior["tied"] or alone
            else "0",
            "spread": "" if alone else "{spread_family}, scale {spread:.3g}".format(**prior),
        }
        for name, prior in run["priors"].items()
    ]
    return Table(pd.DataFrame(rows), "Priors. They apply to the parameter divided by its unit, on the scale named.")
