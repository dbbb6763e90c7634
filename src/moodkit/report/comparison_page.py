"""What a comparison's report says and shows."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from moodkit.report.canvas import DATA, FAINT, MODEL, SECOND, name, rows
from moodkit.report.page import Picture, Section, Table
from moodkit.wording import counted, listed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Tables = Mapping[str, pd.DataFrame]
Run = Mapping[str, Any]
SURE, LIKELY, STRONG = 0.95, 0.75, 3
LEFT_OUT = {"rating": "one observation", "later": "the later part of each session", "person": "one person"}
SHOWN = ["model", "log_evidence", "frequency", "exceedance", "protected_exceedance", "best_for"]
REFERENCES = [
    "Rigoux, L., Stephan, K. E., Friston, K. J., & Daunizeau, J. (2014). Bayesian model selection for group studies - "
    "revisited. NeuroImage, 84, 971-985.",
    "Stephan, K. E., Penny, W. D., Daunizeau, J., Moran, R. J., & Friston, K. J. (2009). Bayesian model selection for "
    "group studies. NeuroImage, 46, 1004-1017.",
]


def _chance(value: float) -> str:
    return "over 0.999" if value > 0.999 else "under 0.001" if value < 0.001 else f"{value:.3f}"


def verdict(tables: Tables, run: Run) -> Section:
    ranking = tables["comparison"]
    top, people = ranking.set_index("model").loc[run["winner"]], tables["people"]
    sure = top["protected_exceedance"]
    claim = (
        "clearly wins" if sure > SURE else "probably wins" if sure > LIKELY else "leads, but there is no clear winner"
    )
    opening = (
        f"{'' if run['converged'] else 'NOT converged, so do not rely on this. '}'{run['winner']}' {claim}. The "
        f"probability that it is the most frequent model is {_chance(sure)}, allowing for the chance that all are "
        f"equally frequent ({_chance(run['risk'])}). It is the model of an estimated {top['frequency']:.0%} of people "
        f"({top['frequency_lower']:.0%} to {top['frequency_upper']:.0%})."
    )
    scored = f", scored on their {run['scored']}" if run["scored"] else ""
    whom = f"Of {counted(len(people), 'participant')}{scored}, it has the best evidence for {top['best_for']:,.0f}."
    others = people[(people["best"] != run["winner"]) & (people["margin"] > STRONG)].groupby("best")["participant"]
    whom += "".join(f" '{model}' is strongly best for {listed(list(names))}." for model, names in others)
    shown = ranking.sort_values("frequency", ascending=False, kind="stable")[SHOWN].round(3)
    parts = [
        opening,
        whom,
        *_rivals(tables, run),
        *_differences(run),
        *_predictions(tables),
        *run["notes"],
        Table(shown),
    ]
    return Section("Verdict", parts, "bad" if not run["converged"] else "good" if sure > SURE else "")


def _rivals(tables: Tables, run: Run) -> list[str]:
    factors, sentences = tables["bayes_factors"].set_index("rival"), []
    if run["control"] in factors.index:
        share = factors["share_favouring"][run["control"]]
        sentences.append(f"It beats the control, '{run['control']}', in {share:.0%} of people.")
    if (factors["mean"] < 0).any():
        sentences.append(
            f"Summed over people, the evidence favours '{factors['mean'].idxmin()}', which gains more where it wins."
        )
    return [" ".join(sentences)] * bool(sentences)


def _differences(run: Run) -> list[str]:
    sentences = []
    if test := run.get("between_groups"):
        chance = _chance(test["probability_same"])
        sentences.append(f"The probability that the groups in '{test['by']}' have the same frequencies is {chance}.")
    if test := run.get("between_sessions"):
        chance, count = _chance(test["exceedance_same"]), counted(test["n"], "participant")
        sentences.append(f"The probability that most people keep their model over the sessions is {chance} ({count}).")
    return sentences


def _predictions(tables: Tables) -> list[str]:
    sentences = []
    for (left_out, scored), scores in (
        tables["cross_validation"].groupby(["left_out", "scored"], sort=False) if "cross_validation" in tables else ()
    ):
        scores = scores.dropna(subset="elpd").sort_values("elpd", ascending=False)
        if len(scores) < 2:
            continue
        best, next_best = scores.iloc[0], scores.iloc[1]
        clear = "clearly " * bool(-next_best["difference"] > 2 * next_best["difference_se"])
        sentence = (
            f"Leaving out {LEFT_OUT[str(left_out)]}, '{best['model']}' predicts the {scored} {clear}best, by "
            f"{abs(next_best['difference']):,.1f} (standard error {next_best['difference_se']:,.1f})."
        )
        if worst := int(scores["unreliable"].max()):
            sentence += f" CAUTION: up to {worst:,} of {best['n']:,} terms have a Pareto k over 0.7, and may be off."
        sentences.append(sentence)
    return sentences


def sections(tables: Tables, run: Run) -> list[Section]:
    frequency = (
        "Bars are 95% intervals. Protected exceedance (dark) allows for the chance that the models do not differ."
    )
    whom = "Dots are people's log Bayes factors for the winner over each model. Blue: the mean's 95% BCa interval."
    factors = Table(
        tables["bayes_factors"].drop(columns="model"), "Log Bayes factors of the winner. Above 3 is strong."
    )
    found = [
        Section("Which model", [Picture(frequencies(tables), frequency)]),
        Section(
            "For whom",
            [Picture(by_person(tables, run), whom), factors, Table(tables["people"], "Every person", folded=True)],
        ),
    ]
    titles = {"families": "Families", "groups": "Groups and sessions", "cross_validation": "Cross-validation"}
    found += [Section(title, [Table(tables[key].round(4))]) for key, title in titles.items() if key in tables]
    return [*found, Section("Methods", [_methods(tables, run), *REFERENCES])]


def _methods(tables: Tables, run: Run) -> str:
    evidence = "The log evidence was read from a table, and taken to be for the same observations under every model."
    if "evidence_se" in tables:
        errors = tables["evidence_se"].iloc[:, 1:].to_numpy()
        evidence = (
            "Each participant's parameters were integrated out under each model's priors by importance sampling, "
            f"with a median error of {np.nanmedian(errors):.3f} in the log, and {np.nanmax(errors):.3f} at most."
        )
    sessions = " A participant's evidence is the sum over their sessions." * ("session_evidence" in tables)
    return (
        f"{evidence}{sessions} Models were compared by variational random-effects selection with a Dirichlet prior of "
        f"1/{len(tables['comparison'])} each (Stephan et al., 2009; Rigoux et al., 2014), "
        f"using moodkit {run['versions']['moodkit']}."
    )


def frequencies(tables: Tables) -> "Figure":
    ranking = tables["comparison"].sort_values("frequency", ascending=False, kind="stable")
    figure, (frequency, exceedance) = rows(list(ranking["model"]), 2)
    place = np.arange(len(ranking))
    frequency.hlines(place, ranking["frequency_lower"], ranking["frequency_upper"], color=FAINT, linewidth=2)
    frequency.plot(ranking["frequency"], place, "o", color=DATA, markersize=4)
    exceedance.barh(place, ranking["exceedance"], 0.7, color=FAINT)
    exceedance.barh(place, ranking["protected_exceedance"], 0.4, color=MODEL)
    for panel, title, x in ((frequency, "Frequency", "share of people"), (exceedance, "Exceedance", "probability")):
        panel.set_xlim(-0.02, 1.02)
        name(panel, title, x)
    return figure


def by_person(tables: Tables, run: Run) -> "Figure":
    evidence, factors = tables["evidence"].dropna(), tables["bayes_factors"].sort_values("mean")
    figure, (panel,) = rows(list(factors["rival"]), 1)
    scatter, size = (
        np.random.default_rng(0).uniform(-0.3, 0.3, len(evidence)),
        np.clip(40 / np.sqrt(len(evidence)), 1.5, 5),
    )
    for place, rival in enumerate(factors["rival"]):
        gaps = evidence[run["winner"]] - evidence[rival]
        for side, colour in ((gaps > 0, FAINT), (gaps <= 0, SECOND)):
            panel.plot(gaps[side], place + scatter[side], ".", color=colour, markersize=size)
    panel.hlines(range(len(factors)), factors["lower"], factors["upper"], color=MODEL, linewidth=3, zorder=3)
    panel.plot(factors["mean"], range(len(factors)), "|", color=MODEL, markersize=9)
    panel.axvline(0, color=DATA, linewidth=0.8)
    panel.set_xscale("symlog", linthresh=1)
    panel.xaxis.set_major_formatter("{x:g}")
    name(panel, f"Against {run['winner']}", "log Bayes factor; to the right, the winner is better")
    return figure
