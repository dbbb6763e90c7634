"""Eldar & Niv's fit of 56 people with a million draws each, against NumPy."""

import tempfile
from pathlib import Path

import numpy as np

import moodkit as mk
from benchmarks.common import command, show, timed

MODEL, PEOPLE, DRAWS = "mood-bias:published=true", 56, 1_000_000
SAMPLED, BATCH = 4, 20_000


def log_likelihoods(rows, eta_value, eta_mood, log_f, beta):
    """Of one person's choices and z-scored ratings, vectorised over parameter values."""
    zero = np.zeros_like(beta)
    v, h, m, choices, moods = {}, zero, zero, zero.copy(), []
    for first, second, choice, outcome, rating in rows[
        ["option_1", "option_2", "choice", "outcome", "rating"]
    ].to_numpy():
        value = v.get(choice, zero)
        if choice:
            against = beta * (v.get(second if choice == first else first, zero) - value)
            choices -= np.log1p(np.exp(np.minimum(against, 80)))
        if not np.isnan(outcome):
            d = outcome * np.exp(log_f * m) - value if outcome else -value
            if choice:
                v[choice] = value + eta_value * d
            h = h + eta_mood * (d - h)
            m = np.tanh(h)
        if not np.isnan(rating):
            moods.append(m)
    moods, ratings = np.array(moods), rows["rating"].dropna()
    z = (moods - moods.mean(axis=0)) / (moods.std(axis=0, ddof=1) + 1e-15)
    misses = z - ((ratings - ratings.mean()) / ratings.std()).to_numpy(z.dtype)[:, None]
    return choices, -0.5 * (misses**2 + np.log(2 * np.pi)).sum(axis=0)


def numpy_fit(rng, rows, dtype):
    """In batches that fit the processor's cache, which is quicker than all draws at once."""
    draws = rng.uniform([0, 0, -np.log(10), 0], [1, 1, np.log(10), 20], (DRAWS, 4)).T.astype(dtype, order="C")
    scores = np.hstack([log_likelihoods(rows, *draws[:, k : k + BATCH]) for k in range(0, DRAWS, BATCH)])
    weight = np.exp(scores[0] - scores[0].max())
    return *(draws @ weight / weight.sum()), np.log(np.exp(scores.sum(axis=0, dtype=float)).mean())


def importance():
    simulation, rng = mk.simulate("slots", MODEL, PEOPLE, seed=1), np.random.default_rng(0)
    people, peers, costs = [rows for _, rows in simulation.trials.groupby("participant")][:SAMPLED], {}, {}
    for dtype in (np.float32, np.float64):
        with timed() as peers[dtype.__name__]:
            theirs = np.array([numpy_fit(rng, rows, dtype) for rows in people])
    with tempfile.TemporaryDirectory() as folder:
        data = simulation.save(Path(folder, "data")) / "trials.csv"
        words = "fit", data, "--model", MODEL, "--method", "importance", "--out", Path(folder, "out")
        costs["command, cold cache"], _, memory = command(*words, cache=Path(folder, "c"))
    with timed() as costs["mk.fit"]:
        fit = mk.fit(simulation.study, MODEL, method="importance", progress=False)
    ours = fit.parameters.pivot(index="participant", columns="parameter", values="estimate")
    ours = ours.assign(f=np.log(ours["f"]), evidence=fit.quality["log_evidence_with_ratings"].to_numpy())
    gap = np.abs(ours[["eta_value", "eta_mood", "f", "beta", "evidence"]][:SAMPLED] - theirs).max()
    show("largest gap from NumPy", gib=memory, **gap.to_dict())
    for kind, peer in peers.items():
        wall, cpu = peer.wall * PEOPLE / SAMPLED, peer.cpu * PEOPLE / SAMPLED
        show(f"NumPy, {kind}, scaled from {SAMPLED} people", wall=wall, cpu=cpu)
        for name, cost in costs.items():
            show(f"  {name}", **vars(cost), wall_ratio=wall / cost.wall, cpu_ratio=cpu / cost.cpu)
