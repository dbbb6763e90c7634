"""Fits that take too long for the validation suite."""

import pandas as pd

import moodkit as mk
from benchmarks.common import real, show, timed

BANDIT = "bandit:arms=2,feedback=full,rating_every=1"
RECOVERED = [
    ("bandit:rewards=gaussian,means=0+0.5,rating_every=1", "mood-bias"),
    ("bandit:arms=2,rating_every=1", "affect-control"),
    (BANDIT, "advantage"),
    ("bandit:arms=2,rating_every=1", "mood-bias"),
    ("slots", "mood-bias:published=true"),
    ("bandit:arms=2,rating_every=1", "mood-bias:bias=additive"),
    (BANDIT, "advantage:learning=momentum"),
    (BANDIT, "advantage:learning=mood"),
    ("selection:test=0", "rl-affect:published=true"),
    ("selection:test=0", "rl-affect:published=true,memory=lags"),
]


def recovery_of(simulation, model):
    fit = mk.fit(simulation.study, model, progress=False)
    both = fit.parameters.merge(simulation.truth, on=["participant", "session", "question", "parameter"])
    both["covered"] = both["value"].between(both["lower"], both["upper"])
    return fit, both.groupby(["parameter", "question"], sort=False).apply(
        lambda rows: pd.Series({"r": rows["estimate"].corr(rows["value"]), "coverage": rows["covered"].mean()})
    )


def recovery():
    for task, model in RECOVERED[2:]:
        fit, table = recovery_of(mk.simulate(task, model, 100, seed=1), model)
        show(model, converged=fit.converged, coverage=table["coverage"].mean())
        print(table.unstack().round(2).to_string())
        assert fit.converged
        assert 0.92 <= table["coverage"].mean() <= 0.98


def theories():
    for study in ("selection", "learning"):
        for model in ("mood-bias", "advantage", "affect-control"):
            with timed() as cost:
                fit = mk.fit(real(study), model, progress=False)
            flagged = int((fit.parameters.groupby("participant")["rhat"].max() > 1.05).sum())
            show(f"{study}, {model}", converged=fit.converged, flagged=flagged, **fit.run["sampler"], **vars(cost))
