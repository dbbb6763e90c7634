"""Traits and effects: their calibration beside the two-step method, their cost, and real studies."""

from dataclasses import replace

import numpy as np
import pandas as pd

import moodkit as mk
from benchmarks.common import data_file, real, show, timed
from moodkit.inference.sampler import Sampler
from moodkit.inference.setup import hierarchy_of, person_prior
from moodkit.models.registry import get_model
from moodkit.verbs.estimating import Job

MODEL, TASK, PEOPLE, STUDIES = "leaky:published=true", "riven:trials=40", 50, 60
SPREADS = {
    "baseline": (0.1, 0.3),
    "w_outcome": (0.15, 0.06),
    "gamma": (0.5, 0.7),
    "w_time": (0, 0.004),
    "noise": (0.1, 0.3),
}
EFFECTS = {name: 0.35 * spread for name, (_, spread) in SPREADS.items()}


def one_study(seed):
    """Each interval beside its truth. `score` has an effect on every parameter, and `other` on none."""
    rng = np.random.default_rng(seed)
    icc = rng.uniform(0.2, 0.9)
    people = mk.simulate(TASK, MODEL, PEOPLE, seed=seed, parameters=SPREADS, sessions=2, icc=icc, effects=EFFECTS)
    table = people.participants.assign(other=rng.standard_normal(PEOPLE))
    fit = mk.fit(people.study, MODEL, participants=table, predictors="score + other", seed=seed, progress=False)
    alone = mk.fit(people.study, MODEL, method="map", progress=False)
    steps = mk.associate(alone, table, "score + other").effects
    rows = {"joint": fit.effects, "two-step": steps}
    for name, own in rows.items():
        rows[name] = own.assign(truth=own["parameter"].map(EFFECTS) * (own["term"] == "score"))
    # The two-step effects on gamma and noise are on other scales, so theirs is what the true values would give.
    exact = mk.Fit(alone.tables | {"parameters": people.truth.rename(columns={"value": "estimate"})}, alone.run)
    rows["two-step"]["truth"] = mk.associate(exact, table, "score + other").effects["estimate"] * (
        steps["term"] == "score"
    )
    wide = alone.parameters.pivot(index="participant", columns=["parameter", "session"], values="estimate")
    residual = wide - np.outer(table["score"], np.polyfit(table["score"], wide, 1)[0])
    retest = [(name, residual[name].corr().iloc[0, 1]) for name in SPREADS]
    rows["joint"] = pd.concat(
        [rows["joint"], fit.traits.query("statistic == 'latent_icc'").assign(term="icc", truth=icc)]
    )
    rows["two-step"] = pd.concat(
        [rows["two-step"], pd.DataFrame(retest, columns=["parameter", "estimate"]).assign(term="icc", truth=icc)]
    )
    return (
        pd.concat(rows, names=["method"]).reset_index("method").assign(converged=fit.converged).reset_index(drop=True)
    )


def summarised(studies):
    rows = pd.concat(studies, ignore_index=True)
    rows["covered"] = rows["truth"].between(rows["lower"], rows["upper"]).where(rows["lower"].notna()).astype(float)
    rows["flagged"] = (rows["lower"] * rows["upper"] > 0).astype(float)
    return rows


def calibration():
    rows = summarised(map(one_study, range(STUDIES)))
    print(rows.groupby(["method", "term"])[["covered", "flagged", "converged"]].mean().round(3).to_string())
    each = rows.groupby(["term", "method", "parameter"], sort=False)[["truth", "estimate", "covered", "flagged"]].mean()
    print(each.assign(bias=each["estimate"] / each["truth"] - 1).round(3).to_string())


def _sampler(people, **settings):
    job = Job.of(people.study, get_model("rutledge"), "sample", 0, **settings)
    likelihood = replace(job.problem.likelihood, dtype=np.float32)
    sampler = Sampler(likelihood, hierarchy_of(likelihood, job.grouping), 0, 4)
    sampler.start(person_prior(likelihood.layout))
    sampler.run(10)
    return sampler


def nesting():
    once, twice = (mk.simulate("lottery", "rutledge", 400 // count, seed=1, sessions=count) for count in (1, 2))
    table = once.study.sessions[["participant"]].assign(
        **dict(zip("abc", np.random.default_rng(0).standard_normal((3, 400)), strict=True))
    )
    samplers = {
        "400 x 1": _sampler(once),
        "with 3 predictors": _sampler(once, participants=table, predictors="a + b + c"),
    }
    samplers["200 x 2"] = _sampler(twice)
    seconds = dict.fromkeys(samplers, 0.0)
    for step in range(100):
        for name, sampler in samplers.items():
            with timed() as cost:
                sampler.chains.advance(np.random.default_rng(step))
            seconds[name] += cost.wall / 100
    for name, each in seconds.items():
        show(name, iteration=each, ratio=each / seconds["400 x 1"])
    for name, people in {"400 x 1": once, "200 x 2": twice}.items():
        with timed() as cost:
            fit = mk.fit(people.study, "rutledge", progress=False)
        show(name, converged=fit.converged, iterations=fit.run["sampler"]["iterations"], **vars(cost))


def real_effects():
    for name, model, predictors in (
        ("selection", "rl-affect:published=true", "distanced"),
        ("learning", "rl-affect", "scale(bdi)"),
    ):
        participants = data_file(name, "participants.csv")
        with timed() as cost:
            fit = mk.fit(real(name), model, participants=participants, predictors=predictors, progress=False)
        show(name, converged=fit.converged, **fit.run["sampler"], **vars(cost))
        print(fit)
