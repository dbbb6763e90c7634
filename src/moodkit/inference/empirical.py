"""Empirical Bayes: the population's peak, with each person's likelihood taken as Gaussian around their own."""

import numpy as np
from scipy.optimize import minimize

from moodkit.inference.atlas import gaussian
from moodkit.inference.optimise import covariance
from moodkit.inference.population import Population


def with_spreads(population: Population, position: np.ndarray) -> np.ndarray:
    """A state, from centres and the logarithms of spreads."""
    centre, log_spread = population.split(position)
    return np.concatenate([centre, np.exp(log_spread)], axis=-1)


def population_peak(
    population: Population, curvature: np.ndarray, pull: np.ndarray, state: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The peak over centres and log spreads, sought from `state`, and the covariance there."""
    centre, spread = population.split(state)
    start = np.concatenate([centre, np.log(spread)])
    width = np.concatenate([population.centre_of @ (spread @ population.spread_of), np.ones(len(spread))])
    width /= np.sqrt(len(pull))

    def cost(shift: np.ndarray) -> tuple[float, np.ndarray]:
        state = with_spreads(population, start + width * shift)
        prior, spread = population.people_prior(state), population.split(state)[1]
        peak, root = gaussian(curvature, pull, prior)
        volume = np.log(root.diagonal(axis1=-2, axis2=-1)).sum(axis=-1)
        marginal = np.vecdot(pull - 0.5 * np.matvec(curvature, peak), peak) + prior.log_density(peak) + volume
        by_precision = 0.5 * (1 / prior.precision - (peak - prior.mean) ** 2 - (root**2).sum(axis=-2))
        slope = population.gradient(state, -prior.gradient(peak).sum(axis=0), by_precision.sum(axis=0))
        slope[len(centre) :] = slope[len(centre) :] * spread + 1
        return -(marginal.sum() + population.log_prior(state) + np.log(spread).sum()), -slope * width

    reach = [(-limit, limit) for limit in 5 / width]
    best = minimize(cost, np.zeros(len(start)), jac=True, method="L-BFGS-B", bounds=reach, options={"ftol": 1e-13})
    bend = np.array([cost(best.x + 1e-3 * unit)[1] - best.jac for unit in np.eye(len(start))]) / 1e-3
    return start + width * best.x, covariance((bend + bend.T) / 2, rough=True) * np.outer(width, width)
