"""Real people with several modes: does every seed converge, and to the same place?"""

import numpy as np

from benchmarks.common import problem_of, real, show, timed
from moodkit.inference.methods import Settings, sample

SEEDS = range(1, 6)


def seeds_published():
    _agreement("rl-affect:published=true")


def seeds_default():
    _agreement("rl-affect")


def _agreement(model):
    likelihood, means, variances = problem_of(real("selection"), model).likelihood, [], []
    for seed in SEEDS:
        with timed() as cost:
            found = sample(likelihood, Settings(seed))
        rhat, ess = found.convergence.rhat, found.convergence.ess
        show(model, seed=seed, converged=found.converged, rhat=rhat.max(), ess=ess.min(), **vars(cost), **found.details)
        means.append(found.states.mean(axis=(0, 1)))
        variances.append(found.states.var(axis=(0, 1)) / ess)
    weights = 1 / np.array(variances)
    gaps = (means - np.average(means, axis=0, weights=weights)) / np.sqrt(variances - 1 / weights.sum(axis=0))
    show(f"{model}, gaps in Monte Carlo errors", rms=np.sqrt(np.mean(gaps**2)), largest=np.abs(gaps).max())
