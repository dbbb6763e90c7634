"""Evidence by brute force: a grid over gamma and persistence, and importance sampling of the rest at each node."""

import numpy as np
from scipy import stats
from scipy.special import logsumexp

from moodkit.engine.runtime import in_parallel
from moodkit.engine.sweep import Sweep
from moodkit.inference.optimise import climb, covariance, curvature
from moodkit.inference.setup import person_prior

GAMMA, PERSISTENCE = np.linspace(-7.5, 7.5, 76), np.linspace(-6, 6, 25)
DRAWS = 128


def brute_force(likelihood):
    """For each person, the log evidence in each stretch of gamma."""
    prior, names = person_prior(likelihood.layout), [slot.parameter.name for slot in likelihood.layout.slots]
    gridded = [names.index("gamma"), names.index("persistence")]
    free, sweep = ~np.isin(np.arange(len(names)), gridded), Sweep(likelihood)
    nodes = np.tile(prior.mean, (len(GAMMA) * len(PERSISTENCE), 1))
    nodes[:, gridded] = np.stack(np.meshgrid(GAMMA, PERSISTENCE, indexing="ij"), axis=-1).reshape(-1, 2)

    def for_person(person):
        same = np.full(len(nodes), person)
        peaks = climb(likelihood, same, nodes, prior, 40, 1.0 * free)[0]
        bend = curvature(likelihood.bind(same), peaks, likelihood.nudge, rough=True) + np.diag(prior.precision)
        lower = np.linalg.cholesky(covariance(bend[:, free][:, :, free]))
        heavy = stats.multivariate_t(np.zeros(free.sum()), df=10, seed=person)
        noise = heavy.rvs((len(nodes), DRAWS))
        x = np.repeat(peaks[:, None], DRAWS, axis=1)
        x[..., free] += noise @ lower.mT
        fit = sweep.parts(np.array([person]), x.reshape(1, -1, len(names)).mT).sum(axis=1).reshape(len(nodes), DRAWS)
        weights = fit + prior.log_density(x) - heavy.logpdf(noise) + np.linalg.slogdet(lower)[1][:, None]
        cell = np.diff(GAMMA)[0] * np.diff(PERSISTENCE)[0] / DRAWS
        return logsumexp(weights.reshape(len(GAMMA), -1), axis=1) + np.log(cell)

    return np.array(in_parallel(for_person, range(likelihood.n_sessions)))


def two_peaked(by_gamma):
    """Marks people with a second peak in gamma that is at least 1% as high as the first."""
    dips = np.minimum(
        np.maximum.accumulate(by_gamma, axis=1), np.maximum.accumulate(by_gamma[:, ::-1], axis=1)[:, ::-1]
    )
    valley = (dips - by_gamma > 0.15) & (dips > by_gamma.max(axis=1, keepdims=True) + np.log(0.01))
    return valley.any(axis=1)
