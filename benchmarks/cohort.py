"""The joint learning-and-affect model at the size of Dercon et al., in gradients of a Stan program."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import moodkit as mk
from benchmarks import stan_peer
from benchmarks.common import command, data_file, problem_of, show, timed

MODEL = "rl-affect:published=true"
ADVI_GRADIENTS = 3900
REPEATED_CAP = 300


def cohort():
    simulation = mk.simulate("selection:test=0", MODEL, 935, seed=1)
    problem = problem_of(simulation.study, MODEL)
    start = {"centre": np.zeros(21), "spread": np.full(21, 0.2), "z": np.zeros((21, 935))}
    stan = stan_peer.seconds_per_gradient("rl_affect", stan_peer.rl_affect_data(problem), start, 31)
    show("cohort, Stan", seconds_a_gradient=stan, budget=ADVI_GRADIENTS * stan)
    for dtype in (np.float32, np.float64):
        seconds = _gradient(replace(problem.likelihood, dtype=dtype))
        show(f"cohort, gradient in {dtype.__name__}", seconds=seconds, ratio=stan / seconds)
    cost = _fit("cohort", simulation.trials)
    show("cohort, share of the budget", share=cost.cpu / (ADVI_GRADIENTS * stan))


def repeated():
    """Twenty real people, 47 times over."""
    trials = pd.read_csv(data_file("selection"))
    copies = [trials.assign(participant=trials["participant"] + f"-{copy}") for copy in range(47)]
    _fit("repeated", pd.concat(copies), "--scale", "0:100", "--max-draws", REPEATED_CAP)


def _gradient(likelihood, repeats=50):
    lanes = likelihood.bind(np.arange(likelihood.n_sessions))
    x = np.random.default_rng(0).normal(0, 0.2, (likelihood.n_sessions, len(likelihood.layout.slots)))
    lanes.value_and_gradient(x)
    with timed() as cost:
        for _ in range(repeats):
            lanes.value_and_gradient(x)
    return cost.cpu / repeats


def _fit(name, trials, *options):
    with tempfile.TemporaryDirectory() as folder:
        data, out = Path(folder, "trials.csv"), Path(folder, "out")
        trials.to_csv(data, index=False)
        cost, status, memory = command("fit", data, "--model", MODEL, "--out", out, *options, cache=Path(folder, "c"))
        show(f"{name}, command", status=status, gib=memory, **vars(cost), **mk.load(out).run["sampler"])
    return cost
