"""Traits, states and effects, on Gaussian likelihoods whose posteriors are known."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from moodkit.inference import atlas
from moodkit.inference.diagnostics import rhat_and_ess
from moodkit.inference.empirical import on_charts
from moodkit.inference.hierarchy import Grouping, Hierarchy
from moodkit.inference.sampler import Sampler
from moodkit.inference.transport import Transport
from tests.test_sampler import POPULATION, Bumps

PERSON = np.repeat(np.arange(12), [1, 2, 3] * 4)
SCORE = stats.zscore(np.random.default_rng(0).standard_normal((len(PERSON), 1)))
GROUPING = {"person": PERSON, "predictors": SCORE, "parameter": np.array([1])}


def test_the_transport_has_the_right_slopes_and_an_inverse():
    rng, hierarchy, everyone = np.random.default_rng(0), Hierarchy(POPULATION, 24, Grouping(**GROUPING)), np.arange(24)
    factor, pull = rng.standard_normal((24, 1, 2, 2)), rng.standard_normal((24, 1, 2))
    transport, state = Transport(factor @ factor.mT, pull, PERSON), rng.uniform(0.5, 1.5, (1, 7))
    place, trait_place = transport.place, transport.trait_place = rng.standard_normal(pull.shape), pull[:12]

    def field(state):
        transport.frame(hierarchy.belief(state))
        value, slope = on_charts(transport, x := transport.put())
        height, by_mean, by_precision = transport.terms(value + np.sin(x).sum(axis=-1), slope + np.cos(x))
        slopes = hierarchy.gradient(state, hierarchy.along_locations(everyone, by_mean), by_precision)
        return (height + hierarchy.log_prior(state))[0], slopes[0]

    differences = [(field(state + step)[0] - field(state - step)[0]) / 2e-6 for step in 1e-6 * np.eye(7)]
    assert_allclose(field(state)[1], differences, rtol=1e-5)
    transport.locate(transport.x, transport.prior)
    assert_allclose(transport.place, place)
    assert_allclose(transport.trait_place, trait_place)


def exact(seen, width, design):
    """Posterior means of one parameter's locations and two spreads, on a grid over the spreads."""
    grid = np.stack(np.meshgrid(*[np.linspace(0.02, 3.98, 100)] * 2), axis=-1).reshape(-1, 2)
    state, trait = grid.T[..., None, None] ** 2
    covariance = design @ design.T + trait * (PERSON[:, None] == PERSON) + (state + width**2) * np.eye(len(seen))
    solved = np.linalg.solve(covariance, seen)
    weight = np.exp(-0.5 * (solved @ seen + np.linalg.slogdet(covariance)[1] + (grid**2).sum(axis=1)))
    return weight @ np.hstack([solved @ design, grid]) / weight.sum()


@pytest.mark.parametrize("leaps", [False, True])
def test_the_sampler_finds_the_known_posterior(monkeypatch, leaps):
    monkeypatch.setattr(atlas, "RIDGED", 0 if leaps else 10**9)
    rng, width = np.random.default_rng(1), np.array([0.1, 0.8])
    seen = rng.standard_normal((12, 2))[PERSON] + rng.normal(0, [0.5, 0.8], (24, 2)) + SCORE * [0, 0.7]
    target = Bumps(seen[:, None], np.broadcast_to(width, (24, 1, 2)), np.ones((24, 1)))
    sampler = Sampler(target, Hierarchy(POPULATION, 24, Grouping(**GROUPING)), 0, 16)
    sampler.start(POPULATION.centre_prior)
    sampler.run(10)[0].next_check = 350
    draws, found = sampler.run(2000)
    states, ones = np.stack(draws.states, axis=1), np.ones((24, 1))
    known = np.empty(7)
    known[[0, 3, 5]], known[[1, 2, 4, 6]] = (
        exact(seen[:, 0], 0.1, ones),
        exact(seen[:, 1], 0.8, np.hstack([ones, SCORE])),
    )
    assert found.converged
    assert (
        np.abs(states.mean(axis=(0, 1)) - known) < 4 * states.std(axis=(0, 1)) / rhat_and_ess(states)[1] ** 0.5
    ).all()
