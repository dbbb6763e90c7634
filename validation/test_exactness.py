"""The sampler draws from the posterior: by another sampler's word, and by calibration."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import moodkit as mk
from benchmarks.common import problem_of, real
from benchmarks.numpyro_peer import nuts
from moodkit.data.scale import Scale
from moodkit.engine.problem import bind
from moodkit.engine.simulation import play
from moodkit.inference.diagnostics import rhat_and_ess
from moodkit.inference.methods import Settings, sample
from moodkit.inference.setup import population_of
from moodkit.tasks.registry import get_task

STUDIES, PEOPLE = 80, 6


@pytest.mark.slow
def test_ranks_of_the_truth_are_uniform(note):
    """Simulation-based calibration (Talts et al., 2018), over the whole prior and with no study left out."""
    ranks = np.array([_ranks(seed) for seed in range(STUDIES)])
    each = stats.kstest(ranks, "uniform", axis=0).pvalue
    extreme = np.mean(np.abs(ranks - 0.5) > 0.45)
    note(f"{ranks.shape[1]} quantities, smallest p {each.min():.3f}, {extreme:.1%} of ranks in the outer 10%")
    assert each.min() > 0.01 / len(each)
    assert 0.075 < extreme < 0.125


def _ranks(seed):
    rng, model, truth = np.random.default_rng(seed), mk.Leaky(), []

    def from_the_prior(layout):
        population = population_of(layout)
        centre = rng.normal(population.centre_prior.mean, population.centre_prior.precision**-0.5)
        spread = np.abs(rng.normal(0, population.spread_scale))
        truth.extend([*centre, *spread])
        return rng.normal(centre, spread, (PEOPLE, len(centre)))

    played = play(rng, get_task("lottery:trials=30,rating_every=1.5"), model, PEOPLE, Scale(), from_the_prior)
    likelihood = bind(played.study, model, layout=played.layout).likelihood
    found = sample(likelihood, Settings(seed, chains=4, max_draws=100))
    people = np.concatenate([played.x[None], *found.people])
    # The likelihood's own rank shows up a sampler that heeds the data too much or too little.
    fit = likelihood.bind(np.broadcast_to(np.arange(PEOPLE), people.shape[:2])).parts(people).sum(axis=(1, 2))
    every = np.column_stack([np.concatenate([[truth], *found.states]), people[:, 0], fit])
    return ((every[1:] < every[0]).sum(axis=0) + rng.random(every.shape[1])) / len(every)


@pytest.mark.slow
def test_agrees_with_a_long_nuts_run(note):
    study = real("lottery")
    likelihood = problem_of(mk.read(study.trials[study.owner < 8]), "rutledge").likelihood
    found = sample(likelihood, Settings())
    run = nuts(replace(likelihood, width=8), False, 4, 500, 2500, target_accept_prob=0.9)
    ours = np.concatenate([found.states, found.people.reshape(*found.states.shape[:2], -1)], axis=-1)
    theirs = np.concatenate([run["centre"], run["spread"], run["x"].reshape(4, 2500, -1)], axis=-1)
    assert found.converged
    assert rhat_and_ess(theirs)[0].max() < 1.02

    gaps = []
    for cut in np.quantile(theirs, [0.1, 0.5, 0.9], axis=(0, 1)):
        below = [(draws < cut).astype(float) for draws in (ours, theirs)]
        error = np.sqrt(sum(below[1].var(axis=(0, 1)) / rhat_and_ess(each)[1] for each in below))
        gaps.append((below[0].mean(axis=(0, 1)) - below[1].mean(axis=(0, 1))) / error)
    largest, usual = np.abs(gaps).max(), np.sqrt(np.mean(np.square(gaps)))
    note(f"{np.size(gaps)} quantiles differ by {usual:.2f} Monte Carlo errors (RMS), {largest:.1f} at most")
    assert largest < 4.5
    assert usual < 1.4
