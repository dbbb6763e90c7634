"""Carrillo et al.'s base grid against a SciPy loop, and optimised designs against random ones."""

import tempfile
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.signal import lfilter
from scipy.special import expit
from statsmodels.tools.numdiff import approx_hess1

import moodkit as mk
from benchmarks.common import command, problem_of, show, timed
from moodkit.inference.methods import brisk_evidence
from moodkit.inference.setup import person_prior
from moodkit.papers.carrillo import MODELS, RANGES, TASKS
from moodkit.planning.conditions import Condition, Experiment
from moodkit.planning.people import Source
from moodkit.tasks.registry import get_task

PEOPLE, REPEATS, SAMPLED, SAME = 200, 2, 2, 0.01
FITS = len(MODELS) ** 2 * PEOPLE * REPEATS


def cost_of(layout, outcome, expected, ratings):
    """Minus the log posterior. The recursion is linear, so a filter runs it."""
    names, units = [p.name for p in layout.parameters], np.array([p.unit for p in layout.parameters])
    prior, trial, wins = person_prior(layout), np.arange(1, len(outcome) + 1), np.maximum(outcome, 0)
    constant = 0.5 * (len(trial) * np.log(2 * np.pi) - np.log(prior.precision / (2 * np.pi)).sum())

    def cost(x):
        p = dict(zip(names, (units * x).tolist(), strict=True))
        weight, gamma = p.get("w_outcome", 0), expit(p["gamma"]) if "gamma" in p else 0
        drive, loop = weight * outcome, weight * p.get("delta", 0)
        if "asymmetry" in p:
            drive += weight * np.expm1(p["asymmetry"]) * wins
        if "w_expected" in p:
            drive += p["w_expected"] * expected
        if loop:
            drive += loop * (p["baseline"] + p["w_time"] * (trial - 1))
        miss = ratings - expit(2 * (p["baseline"] + lfilter([1], [1, -gamma - loop], drive) + p["w_time"] * trial))
        fit = 0.5 * (miss @ miss) * np.exp(-2 * p["noise"]) + len(trial) * p["noise"]
        return fit + 0.5 * prior.precision @ (x - prior.mean) ** 2 + constant

    return cost, prior


@np.errstate(all="ignore")
def scipy_fit(rng, cost, prior, starts):
    points = prior.mean + (np.arange(starts) > 0)[:, None] * rng.normal(
        0, prior.precision**-0.5, (starts, len(prior.mean))
    )
    best = min((minimize(cost, point, method="L-BFGS-B") for point in points), key=lambda found: found.fun)
    return best.fun, -best.fun - 0.5 * np.linalg.slogdet(approx_hess1(best.x, cost) / (2 * np.pi))[1]


def sample_of_fits(reliability):
    """For the first people of each model, under each model: the cost, the prior and moodkit's optimum and evidence."""
    experiment = Experiment(get_task(TASKS["binary"]), Condition(reliability=reliability), PEOPLE, 0)
    for generating in MODELS.values():
        study = experiment.run(generating, Source(RANGES["binary"])).study
        for model in MODELS.values():
            problem = problem_of(study, model)
            evidence, peaks = brisk_evidence(problem.likelihood)
            for person in range(SAMPLED):
                rows = study.trials.loc[study.owner == person, ["outcome", "expected", "rating"]].to_numpy(float).T
                cost, prior = cost_of(problem.layout, *rows)
                yield cost, prior, cost(peaks.peak[person]), evidence[person]


def grid(reliability=0.72):
    settings = {"space": "carrillo:published=true", "ranges": RANGES["binary"], "reliability": reliability}
    words = ["recover", "--task", TASKS["binary"], "--space", settings["space"], "--n", PEOPLE, "--repeats", REPEATS]
    words += ["--reliability", reliability, *(f"--range={name}={a}:{b}" for name, (a, b) in settings["ranges"].items())]
    with tempfile.TemporaryDirectory() as folder:
        costs = {
            f"command, {state} cache": command(*words, "--out", Path(folder, state), cache=Path(folder, "c"))[0]
            for state in ("cold", "warm")
        }
    for _ in range(2):
        with timed() as costs["mk.recover, compiled"]:
            mk.recover(TASKS["binary"], n=PEOPLE, repeats=REPEATS, progress=False, **settings)
    fits, rng = list(sample_of_fits(reliability)), np.random.default_rng(0)
    optimum, evidence = np.array([fit[2:] for fit in fits]).T
    for starts in (1, 2, 3, 5, 10):  # The loop pays for no more starts than it needs.
        with timed() as loop:
            found, own_evidence = np.array([scipy_fit(rng, *fit[:2], starts) for fit in fits]).T
        missed = {"missed": int((found > optimum + SAME).sum()), "moodkit_missed": int((found < optimum - SAME).sum())}
        gap, whole = float(np.median(abs(own_evidence - evidence))), FITS / len(fits)
        show("SciPy loop", starts=starts, sampled=len(fits), **missed, evidence_gap=gap, wall=loop.wall * whole)
        if not missed["missed"]:
            break
    for name, cost in costs.items():
        show(name, **vars(cost), wall_ratio=loop.wall * whole / cost.wall, cpu_ratio=loop.cpu * whole / cost.cpu)


def noiseless_grid():
    grid(1.0)


def designs():
    ranges = {name: RANGES["binary"][name] for name in ("baseline", "w_outcome", "gamma", "w_time")}
    settings = {
        "targets": "gamma",
        "trials": 60,
        "ranges": ranges,
        "reliability": 0.72,
        "rounds": 60,
        "progress": False,
    }
    for ratings, run in ((60, 8), (60, 15), (20, 8)):
        with timed() as cost:
            found = mk.design(
                "riven", "leaky:published=true", 4000, ratings=ratings, longest_run=run, **settings
            ).designs
        errors = dict(zip(found["design"], found["error"], strict=True))
        show("design", ratings=ratings, run=run, random_trials=found["random_trials"][0], **errors, **vars(cost))
