"""The smallest effective sample size among the population's parameters, per CPU second, warm-up included."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import moodkit as mk
from benchmarks import stan_peer
from benchmarks.common import command, data_file, problem_of, real, show, smallest_ess, timed
from benchmarks.numpyro_peer import nuts
from moodkit.inference.methods import Settings, sample

STAN_PEOPLE = 70


def lottery():
    problem = problem_of(real("lottery"), "rutledge")
    ours = _moodkit("lottery", "rutledge", problem, seeds=(1, 2, 3))
    _compare("lottery", ours, "Stan", _stan(problem, centred=False, warm_up=400, draws=600))
    _compare("lottery", ours, "NumPyro", _numpyro(problem, centred=False, warm_up=500, draws=1000))


def doors():
    study = real("doors")
    problem = problem_of(study, "leaky")
    ours = _moodkit("doors", "leaky", problem, seeds=(1,))
    # Stan would take hours, so it fits a few people and is charged in proportion. Its paths would really grow too.
    few = study.trials[study.owner < STAN_PEOPLE]
    some = _stan(problem_of(mk.read(few), "leaky"), centred=True, warm_up=400, draws=600)
    _compare("doors", ours, "Stan, extrapolated", some | {"cpu": some["cpu"] * len(study.trials) / len(few)})
    _compare("doors", ours, "NumPyro", _numpyro(problem, centred=True, warm_up=300, draws=500))


def _moodkit(name, model, problem, seeds):
    """ESS per CPU second of the sampler, and of the whole command with nothing compiled yet."""
    found = {"sampler": [], "command": []}
    for seed in seeds:
        with tempfile.TemporaryDirectory() as folder:
            out = Path(folder, "out")
            cost, status, memory = command(
                "fit", data_file(name), "--model", model, "--seed", seed, "--out", out, cache=Path(folder, "cache")
            )
            ess = json.loads((out / "run.json").read_text())["sampler"]["smallest_ess"]
        show(f"{name}, command", seed=seed, status=status, ess=ess, gib=memory, **vars(cost))
        found["command"].append((ess, cost.cpu))
        with timed() as cost:
            ess = float(sample(problem.likelihood, Settings(seed)).convergence.ess.min())
        show(f"{name}, sampler", seed=seed, ess=ess, **vars(cost))
        found["sampler"].append((ess, cost.cpu))
    return {part: float(np.divide(*np.sum(runs, axis=0))) for part, runs in found.items()}


def _stan(problem, centred, warm_up, draws):
    """One chain, so that it pays for one warm-up. Building the program is not counted."""
    program, data = stan_peer.program("accumulator"), stan_peer.accumulator_data(problem, centred)
    with timed() as cost:
        run = program.sample(
            data, chains=1, seed=1, inits=0.3, iter_warmup=warm_up, iter_sampling=draws, show_progress=False
        )
    states = np.hstack([run.stan_variable("centre"), run.stan_variable("spread")])[None]
    return _peer(states, cost, run.method_variables()["n_leapfrog__"])


def _numpyro(problem, centred, warm_up, draws):
    likelihood = replace(problem.likelihood, dtype=np.float32, width=64 if len(problem.fitted) <= 64 else 128)
    with timed() as cost:
        run = nuts(likelihood, centred, 1, warm_up, draws)
    return _peer(np.concatenate([run["centre"], run["spread"]], axis=-1), cost, run["num_steps"])


def _peer(states, cost, steps):
    return smallest_ess(states) | {"cpu": cost.cpu, "steps_a_draw": float(steps.mean())}


def _compare(name, ours, peer, theirs):
    rate = theirs["ess"] / theirs["cpu"]
    show(f"{name}, {peer}", **theirs, ess_a_second=rate, **{f"{part}_ratio": v / rate for part, v in ours.items()})
