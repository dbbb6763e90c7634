"""Empirical Bayes: the population's peak, with each session's likelihood taken as Gaussian around its own."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import minimize

from moodkit.inference.hierarchy import Hierarchy
from moodkit.inference.optimise import covariance
from moodkit.inference.transport import Transport


def with_spreads(hierarchy: Hierarchy, position: np.ndarray) -> np.ndarray:
    """A state, from centres, effects and the logarithms of spreads."""
    location, log_spread = hierarchy.split(position)
    return np.concatenate([location, np.exp(log_spread)], axis=-1)


def on_charts(transport: Transport, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The stand-in for the log-likelihood, and its slope."""
    slope = transport.pull - np.matvec(transport.curvature, x)
    return np.vecdot(transport.pull + slope, x) / 2, slope


def population_peak(hierarchy: Hierarchy, transport: Transport, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The peak over locations and log spreads, sought from `state`, and the covariance there."""
    (location, spread), everyone = hierarchy.split(state), np.arange(hierarchy.count)
    start = np.concatenate([location, np.log(spread)])
    width = hierarchy.widths(state) / np.append(np.ones(len(location)), spread)

    def cost(shift: np.ndarray) -> tuple[float, np.ndarray]:
        state = with_spreads(hierarchy, start + width * shift)[None]
        transport.frame(hierarchy.belief(state))
        height, by_mean, by_precision = transport.terms(*on_charts(transport, transport.put()))
        slope = hierarchy.gradient(state, hierarchy.along_locations(everyone, by_mean), by_precision)[0]
        spread = hierarchy.split(state[0])[1]
        slope[len(location) :] = slope[len(location) :] * spread + 1
        return -(height + hierarchy.log_prior(state) + np.log(spread).sum())[0], -slope * width

    reach = [(-limit, limit) for limit in 5 / width]
    best = minimize(cost, np.zeros(len(start)), jac=True, method="L-BFGS-B", bounds=reach, options={"ftol": 1e-13})
    bend = np.array([cost(best.x + 1e-3 * unit)[1] - best.jac for unit in np.eye(len(start))]) / 1e-3
    return start + width * best.x, covariance((bend + bend.T) / 2, rough=True) * np.outer(width, width)


@dataclass
class Shifted:
    """A target, or its lanes, whose parameters are counted from each session's own origin."""

    inner: Any
    origin: np.ndarray

    def __getattr__(self, name: str) -> Any:
        return getattr(self.inner, name)

    def bind(self, sessions: np.ndarray) -> "Shifted":
        return replace(self, inner=self.inner.bind(sessions), origin=self.origin[sessions])

    def value_and_gradient(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.inner.value_and_gradient(x + self.origin)
