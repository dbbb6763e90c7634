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


def lottery():
    problem = problem_of(real("lottery"), "rutledge")
    ours = _moodkit("lottery", "rutledge", problem, seeds=(1, 2, 3))
    _compare("lottery", ours, "Stan", _better_form(_stan, problem))
    _compare("lottery", ours, "NumPyro", _better_form(_numpyro, problem))


def doors_stan():
    _doors("Stan", 70, lambda few: _better_form(_stan, few))


def doors_numpyro():
    """On two full blocks of people. The centred form is much the better one for these data."""
    _doors("NumPyro", 256, lambda few: _numpyro(few, True, 400, 600))


def _doors(name, count, peer):
    """A peer fits the first `count` people and is charged in proportion. Its paths would really grow too."""
    study = real("doors")
    problem = problem_of(study, "leaky")
    ours = _moodkit("doors", "leaky", problem, seeds=(1,))
    few = problem_of(mk.read(study.trials[np.isin(study.owner, problem.fitted[:count])]), "leaky")
    some, share = peer(few), len(few.fitted) / len(problem.fitted)
    _compare("doors", ours, f"{name}, extrapolated", some | {"cpu": some["cpu"] / share})


def _better_form(peer, problem):
    """A peer tries the centred and the non-centred hierarchy, and pays only for the better."""
    runs = [peer(problem, centred, 400, 600) for centred in (True, False)]
    for run in runs:
        show(f"  {peer.__name__[1:]}, {len(problem.fitted)} people", **run)
    return max(runs, key=lambda run: run["ess"] / run["cpu"])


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
    return _peer(centred, states, cost, run.method_variables()["n_leapfrog__"])


def _numpyro(problem, centred, warm_up, draws):
    likelihood = replace(problem.likelihood, dtype=np.float32, width=64 if len(problem.fitted) <= 64 else 128)
    with timed() as cost:
        run = nuts(likelihood, centred, 1, warm_up, draws)
    return _peer(centred, np.concatenate([run["centre"], run["spread"]], axis=-1), cost, run["num_steps"])


def _peer(centred, states, cost, steps):
    return smallest_ess(states) | {"centred": centred, "cpu": cost.cpu, "steps_a_draw": float(steps.mean())}


def _compare(name, ours, peer, theirs):
    rate = theirs["ess"] / theirs["cpu"]
    show(f"{name}, {peer}", **theirs, ess_a_second=rate, **{f"{part}_ratio": v / rate for part, v in ours.items()})
