"""The sampler on made-up likelihoods whose posteriors are known."""

import numpy as np
import pytest
from scipy import stats

from moodkit.inference import atlas
from moodkit.inference.diagnostics import rhat_and_ess
from moodkit.inference.hierarchy import Grouping, Hierarchy
from moodkit.inference.sampler import Sampler
from tests.test_hierarchy import GROUPING, PERSON, SCORE
from tests.test_sampler import POPULATION, Bumps, started, treat_as_large, two_modes


def exact(target):
    """Given who is in which mode, the parameters are independent: sum over the 256 ways, on a grid for each."""
    centre, spread = np.meshgrid(np.linspace(-3, 3, 121), np.linspace(0.01, 4, 200))
    ways = np.indices([2] * 8).reshape(8, -1).T
    width = np.hypot(spread, target.width[..., None, None])
    each = stats.norm.logpdf(target.peak[..., None, None], centre, width)
    grid = np.exp(np.array([each[np.arange(8), way].sum(axis=0) for way in ways]) - 0.5 * (centre**2 + spread**2))
    evidence = grid.sum(axis=(2, 3))
    chance = evidence.prod(axis=1) * target.mass[np.arange(8), ways].prod(axis=1)
    chance /= chance.sum()
    means = [chance @ ((grid * values).sum(axis=(2, 3)) / evidence) for values in (centre, spread)]
    return chance @ ways, np.concatenate(means)


@pytest.mark.parametrize("moves", ["leaps", "jumps", "long paths"])
def test_modes_get_their_known_weights(monkeypatch, moves):
    monkeypatch.setattr(atlas, "RIDGED", 0 if moves == "leaps" else 10**9)
    if moves == "long paths":
        treat_as_large(monkeypatch)
    target = two_modes()
    sampler = started(target)
    sampler.run(10)[0].next_check = 2000
    assert any(one.winding for one in sampler.chains.atlases) == (moves == "long paths")
    draws, found = sampler.run(4000)
    people, states = np.stack(draws.people, axis=1), np.stack(draws.states, axis=1)
    second = np.linalg.norm(people[..., None, :] - target.peak, axis=-1).argmin(axis=-1).astype(float)
    assert found.converged
    for values, expected in zip((second, states), exact(target), strict=True):
        error = values.std(axis=(0, 1)) / np.sqrt(rhat_and_ess(values)[1])
        assert (np.abs(values.mean(axis=(0, 1)) - expected) < 4 * error).all()
        assert error.max() < 0.03


def exact_nested(seen, width, design):
    """Posterior means of one parameter's locations and two spreads, on a grid over the spreads."""
    grid = np.stack(np.meshgrid(*[np.linspace(0.02, 3.98, 100)] * 2), axis=-1).reshape(-1, 2)
    state, trait = grid.T[..., None, None] ** 2
    covariance = design @ design.T + trait * (PERSON[:, None] == PERSON) + (state + width**2) * np.eye(len(seen))
    solved = np.linalg.solve(covariance, seen)
    weight = np.exp(-0.5 * (solved @ seen + np.linalg.slogdet(covariance)[1] + (grid**2).sum(axis=1)))
    return weight @ np.hstack([solved @ design, grid]) / weight.sum()


@pytest.mark.parametrize("leaps", [False, True])
def test_traits_states_and_effects(monkeypatch, leaps):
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
        exact_nested(seen[:, 0], 0.1, ones),
        exact_nested(seen[:, 1], 0.8, np.hstack([ones, SCORE])),
    )
    assert found.converged
    assert (
        np.abs(states.mean(axis=(0, 1)) - known) < 4 * states.std(axis=(0, 1)) / rhat_and_ess(states)[1] ** 0.5
    ).all()
