"""Maximum likelihood for 1,000 people, against a SciPy loop with ten starts for each."""

import tempfile
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.signal import lfilter

import moodkit as mk
from benchmarks.common import command, problem_of, show, timed
from moodkit.inference.methods import Settings, maximum_likelihood

MODEL, PEOPLE, STARTS = "rutledge:published=true", 1000, 10


def people_of(trials):
    """For each person: the events as (event, trial) in stakes of 100, the rated trials, and the ratings."""
    for _, rows in trials.groupby("participant"):
        gambled, rated = rows["chose_gamble"], np.flatnonzero(rows["rating"].notna())
        ev = gambled * (rows["gamble_win"] + rows["gamble_loss"]) / 2
        events = np.array([(1 - gambled) * rows["certain"], ev, gambled * (rows["outcome"] - ev)]) / 100
        yield events, rated, rows["rating"].to_numpy()[rated]


def scipy_r2(rng, events, rated, ratings):
    def squares(p):
        miss = ratings - p[0] - lfilter([1], [1, -p[4]], p[1:4] @ events)[rated]
        return miss @ miss

    starts = rng.uniform([0.3, 0, 0, 0, 0], [0.7, 0.2, 0.2, 0.2, 1], (STARTS, 5))
    bounds = [(None, None)] * 4 + [(0, 1)]
    best = min(minimize(squares, start, method="L-BFGS-B", bounds=bounds).fun for start in starts)
    return 1 - best / (len(ratings) * ratings.var())


def grid_r2(events, rated, ratings):
    """Given gamma, the model is a regression."""
    gammas = np.concatenate([np.linspace(0, 0.95, 96), np.linspace(0.952, 1, 25)])
    summed = np.array([lfilter([1], [1, -gamma], events)[:, rated] for gamma in gammas])
    design, centred = summed - summed.mean(axis=-1, keepdims=True), ratings - ratings.mean()
    explained = np.vecdot(design @ centred, np.matvec(np.linalg.pinv(design @ design.mT), design @ centred))
    return explained.max() / (centred @ centred)


def optimiser():
    simulation, rng = mk.simulate("lottery", "rutledge", PEOPLE, seed=1), np.random.default_rng(0)
    people, study = list(people_of(simulation.trials)), simulation.study
    with timed() as loop:
        looped = np.array([scipy_r2(rng, *person) for person in people])
    grid = np.array([grid_r2(*person) for person in people])
    show("SciPy loop", missed=int((looped < grid - 1e-5).sum()), **vars(loop))

    found = mk.fit(study, MODEL, method="ml", progress=False).quality["r2"].to_numpy()
    show("ml", missed=int((found < grid - 1e-5).sum()), largest_shortfall=float((grid - found).max()))
    with tempfile.TemporaryDirectory() as folder:
        data = simulation.save(Path(folder, "data")) / "trials.csv"
        words = "fit", data, "--model", MODEL, "--method", "ml", "--out", Path(folder, "out")
        costs = {f"command, {state} cache": command(*words, cache=Path(folder, "c"))[0] for state in ("cold", "warm")}
    with timed() as costs["mk.fit, compiled"]:
        mk.fit(study, MODEL, method="ml", progress=False)
    with timed() as costs["optimiser, compiled"]:
        maximum_likelihood(problem_of(study, MODEL).likelihood, Settings())
    for name, cost in costs.items():
        show(f"ml, {name}", **vars(cost), wall_ratio=loop.wall / cost.wall, cpu_ratio=loop.cpu / cost.cpu)
