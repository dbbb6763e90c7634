"""The sampler on made-up likelihoods whose posteriors are known."""

from dataclasses import dataclass, replace

import arviz_stats
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from scipy import special

from moodkit.engine.layout import Structure
from moodkit.inference.checkpoint import Checkpoint
from moodkit.inference.diagnostics import rhat_and_ess
from moodkit.inference.hierarchy import Grouping, Hierarchy
from moodkit.inference.population import Population, Yielding
from moodkit.inference.sampler import Sampler
from moodkit.inference.target import Normal

PRIOR = Normal(np.zeros(2), np.ones(2))
POPULATION = Population.of(PRIOR, np.ones(2), np.zeros(2, bool))


@dataclass
class Bumps:
    """Each person's likelihood is a sum of Gaussian bumps: (person, bump, parameter)."""

    peak: np.ndarray
    width: np.ndarray
    mass: np.ndarray
    nudge = 1e-5
    light = False
    structure = Structure(np.zeros(2, int), np.array([True, False]), np.empty((1, 0), int))

    @property
    def n_sessions(self):
        return len(self.peak)

    def bind(self, sessions):
        return Bumps(self.peak[sessions], self.width[sessions], self.mass[sessions])

    def value_and_gradient(self, x):
        z = (x[..., None, :] - self.peak) / self.width
        each = np.log(self.mass) - (0.5 * z**2 + np.log(self.width)).sum(axis=-1)
        return special.logsumexp(each, axis=-1), np.vecmat(special.softmax(each, axis=-1), -z / self.width)

    def parts(self, x):
        return self.value_and_gradient(x)[0][..., None] * [1, 0]


def two_modes():
    """Modes 10 to 30 widths apart. The last person's second mode is far outside the group."""
    rng = np.random.default_rng(0)
    peak = rng.normal(0, 0.3, (8, 2, 2)) + np.array([[-1, 0], [1, 0]])
    peak[-1, 1, 1] = 2.5
    mass = np.column_stack([np.ones(8), [0.1, 0.3, 1, 1, 3, 10, 0.03, 3000]])
    return Bumps(peak, np.broadcast_to([[0.05], [0.15]], peak.shape), mass)


def started(target, seed=0, **grouping):
    sampler = Sampler(target, Hierarchy(POPULATION, target.n_sessions, Grouping(**grouping)), seed, 4)
    sampler.start(PRIOR)
    return sampler


def treat_as_large(monkeypatch):
    for name, value in {"LARGE": 0, "LITTLE_TRAVEL": 9, "WINDING_A_TASK": 1}.items():
        monkeypatch.setattr(f"moodkit.inference.sampler.{name}", value)


def test_a_yielding_population_scores_the_joint_density_with_its_jacobian():
    rng, prior = np.random.default_rng(0), Normal(np.array([0.3, 0, 0]), np.array([2.0, 1, 1]))
    population = Population.of(prior, np.array([0.7, 2, 2]), np.array([False, True, True]), [None, "a", "a"])
    yielding = Yielding(population, np.array([[0.2, 0.8, 1.3]]), rng.standard_normal((5, 1, 3)))
    gaps = []
    for place in rng.normal(0, 2, (4, 1, 3)):
        claimed = yielding.log_density(2, place).sum()
        yielding.move(2, place)
        state = yielding.state
        joint = population.people_prior(state).log_density(yielding.x).sum() + Hierarchy(population, 5).log_prior(state)
        gaps.append(joint + np.log(state[0, 1] ** 2 * state[0, 2]) - claimed)
    assert np.ptp(gaps) < 1e-9


def test_a_checkpoint_of_another_run_or_a_damaged_one_is_not_used(tmp_path):
    sampler = started(two_modes())
    saved = Checkpoint(sampler, tmp_path)
    saved.save()
    other_data = replace(sampler.target, mass=2 * sampler.target.mass)
    assert not Checkpoint(Sampler(sampler.target, sampler.hierarchy, 1, 4), tmp_path).resume()
    assert not Checkpoint(Sampler(other_data, sampler.hierarchy, 0, 4), tmp_path).resume()
    saved.path.write_bytes(saved.path.read_bytes()[:5000])
    assert not saved.resume()


def test_stored_draws_are_bounded():
    sampler = started(two_modes())
    draws, _ = sampler.run(10)
    draws.capacity = 20
    sampler.run(100)
    assert (draws.iterations, draws.thin, len(draws.people)) == (100, 8, 12)


@pytest.mark.parametrize("length", [101, 400])
def test_diagnostics_equal_arviz(length):
    rng = np.random.default_rng(0)
    draws = rng.standard_normal((4, length, 4))
    for step in range(1, length):
        draws[:, step] += [0, 0.6, 0.95, -0.3] * draws[:, step - 1]
    draws[0, :, 0] *= 3
    draws[..., 1] = draws[..., 1].round()
    labelled = xr.Dataset({"x": (("chain", "draw", "k"), draws)})
    rhat, ess = rhat_and_ess(draws)
    assert_allclose(rhat, arviz_stats.rhat(labelled)["x"], rtol=1e-9)
    assert_allclose(ess, arviz_stats.ess(labelled)["x"], rtol=0.01)
