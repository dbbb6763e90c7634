"""Chains run in teams that share nothing, so each team can be on another machine."""

from dataclasses import replace
from functools import partial

import numpy as np

from moodkit.engine.problem import Problem
from moodkit.engine.workers import Arrays, Workers
from moodkit.inference.diagnostics import Convergence, rhat_and_ess
from moodkit.inference.methods import Estimates, Settings, sample

TEAM = 4


def sample_in_teams(problem: Problem, settings: Settings, workers: Workers) -> Estimates:
    """Each team warms up and converges by itself. If their pooled draws have not, all run twice as long."""
    count = max((settings.chains or TEAM) // TEAM, 1)
    if count == 1 and not workers.client:
        return sample(problem.likelihood, settings)
    while True:
        found = _pooled(problem, settings, workers, count)
        if found.converged or found.details["iterations"] >= settings.max_draws:
            return found
        settings = replace(settings, min_draws=2 * found.details["iterations"])


def _pooled(problem: Problem, settings: Settings, workers: Workers, count: int) -> Estimates:
    sizes = [settings.chains and len(team) for team in np.array_split(np.arange(settings.chains or 1), count)]
    seeds = [settings.seed, *np.random.SeedSequence(settings.seed).generate_state(count - 1).tolist()]
    away = replace(settings, checkpoints=None, progress=None)  # type: ignore[arg-type]
    pieces = [
        partial(_team, problem, replace(away, seed=seed, chains=size)) for seed, size in zip(seeds, sizes, strict=True)
    ]
    teams = workers.run(pieces, lambda done: settings.progress("Sampling in teams", done / count), here=settings)
    length = min(team["states"].shape[1] for team in teams)
    people, states = (
        np.concatenate([team[name][:, np.linspace(0, team[name].shape[1] - 1, length).astype(int)] for team in teams])
        for name in ("people", "states")
    )
    found = Convergence(*rhat_and_ess(states), *rhat_and_ess(people))
    details = {name: min(team[name].item() for team in teams) for name in teams[0] if not teams[0][name].ndim}
    details |= {"chains": len(states), "teams": count}
    return Estimates(people, found.converged, found.flagged, states, convergence=found, details=details)


def _team(problem: Problem, settings: Settings, here: Settings = Settings()) -> Arrays:  # noqa: B008
    found = sample(problem.likelihood, replace(settings, checkpoints=here.checkpoints, progress=here.progress))
    if found.checkpoint:
        found.checkpoint.unlink(missing_ok=True)
    return {
        name: np.asarray(v) for name, v in ({"people": found.people, "states": found.states} | found.details).items()
    }
