"""Heavy-tailed mixtures over (shared, own) parameters, from which either the shared ones or the rest can be drawn."""

from dataclasses import dataclass
from math import lgamma, log, pi
from typing import Any

import numpy as np

from moodkit.inference.atlas import softmax
from moodkit.inference.walkers import choose

COMPONENTS = 10
DRAWS_A_DIMENSION = 12
EM_STEPS = 12
FREEDOM = 8.0


def log_sum(log_values: np.ndarray, axis: int = -1) -> np.ndarray:
    top = log_values.max(axis=axis, keepdims=True)
    # Smaller terms would be denormal numbers, which are very slow.
    terms = np.maximum(log_values - np.maximum(top, -1e30), -60)
    return np.log(np.exp(terms, out=terms).sum(axis=axis)) + top.squeeze(axis)


def _log_t(squares: np.ndarray, size: int) -> np.ndarray:
    constant = lgamma((FREEDOM + size) / 2) - lgamma(FREEDOM / 2) - size / 2 * log(pi) + FREEDOM / 2 * log(FREEDOM)
    return constant - (FREEDOM + size) / 2 * np.log(FREEDOM + squares)


def _whitened(z: np.ndarray, mean: np.ndarray, inverse: np.ndarray) -> np.ndarray:
    """(..., component, dimension, point), for points (..., point, dimension)."""
    affine = np.concatenate([inverse, -np.matvec(inverse, mean)[..., None]], axis=-1)
    points = np.concatenate([z.mT, np.ones_like(z.mT[..., :1, :])], axis=-2)
    return (affine.reshape(*affine.shape[:-3], -1, affine.shape[-1]) @ points).reshape(*inverse.shape[:-1], -1)


def _log_determinant(triangle: np.ndarray) -> np.ndarray:
    return np.log(triangle.diagonal(axis1=-2, axis2=-1)).sum(axis=-1)


def fit_mixture(rng: np.random.Generator, draws: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Log weights, means and Cholesky factors, by EM. Weights are flattened, so that slight modes are still tried."""
    origin, scale = draws.mean(axis=0), draws.std(axis=0) + 1e-9
    z, size = (draws - origin) / scale, draws.shape[1]
    count = int(np.clip(len(z) // (DRAWS_A_DIMENSION * size), 1, COMPONENTS))
    distance = np.empty((count, len(z)))
    for k in range(count):
        seed = choose(rng, np.log(distance[:k].min(axis=0) + 1e-300)) if k else rng.integers(len(z))
        distance[k] = ((z - z[seed]) ** 2).sum(axis=1)
    shares = softmax(-distance.T).T
    products = (z[:, :, None] * z[:, None, :]).reshape(len(z), -1)
    for _ in range(EM_STEPS):
        total = shares.sum(axis=1) + 1e-9
        mean = shares @ z / total[:, None]
        scatter = (shares @ products).reshape(count, size, size) - total[:, None, None] * mean[:, :, None] * mean[
            :, None
        ]
        pooled = scatter.sum(axis=0) / len(z) + 1e-6 * np.eye(size)
        lower = np.linalg.cholesky((scatter + 2 * pooled) / (total + 2)[:, None, None])
        white = _whitened(z, mean, np.linalg.inv(lower))
        shares = softmax(np.log(total) - _log_determinant(lower) - 0.5 * np.einsum("kdn,kdn->nk", white, white)).T
    log_weight = np.full(COMPONENTS, -np.inf)
    log_weight[:count] = np.log(softmax(0.5 * np.log(total)))
    every = np.arange(COMPONENTS) % count
    return log_weight, (origin + scale * mean)[every], (scale[:, None] * lower)[every]


def _squares(white: np.ndarray) -> np.ndarray:
    return np.einsum("...dn,...dn->...n", white, white)


@dataclass
class Mixtures:
    """Arrays are (person, part, component, ...); points are (person, part or 1, point, dimension)."""

    log_weight: np.ndarray
    mean: np.ndarray
    lower: np.ndarray
    n_shared: int

    def __post_init__(self) -> None:
        self.inverse = np.linalg.inv(self.lower)
        people, parts = self.mean.shape[:2]
        self._person, self._part = np.arange(people)[:, None, None], np.arange(parts)[:, None]

    def draw_shared(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """From the average of the parts' mixtures."""
        people, n = len(self.mean), self.n_shared
        if not n:
            return np.empty((people, 1, count, 0), self.mean.dtype)
        odds = np.broadcast_to(self.log_weight.reshape(people, 1, 1, -1), (people, 1, count, self.log_weight[0].size))
        at = (self._person, *np.divmod(choose(rng, odds), self.mean.shape[2]))
        return self.mean[..., :n][at] + np.matvec(
            self.lower[..., :n, :n][at], _noise(rng, (people, 1, count, n), self.mean.dtype)
        )

    def given(self, shared: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log density of the shared parameters, and each component's log chance as (..., component, point)."""
        n = self.n_shared
        if not n:
            each = log_sum(self.log_weight)[..., None, None]
            return np.zeros(shared.shape[::2], shared.dtype), self.log_weight[..., None] - each
        white = _whitened(shared, self.mean[..., :n], self.inverse[..., :n, :n])
        height = (self.log_weight - _log_determinant(self.lower[..., :n, :n]))[..., None]
        joint = height + _log_t(_squares(white), n)
        each = log_sum(joint, axis=-2)
        return log_sum(each, axis=1) - log(each.shape[1]), joint - each[..., None, :]

    def repeated(self, shared: np.ndarray, log_chance: np.ndarray, times: int) -> tuple[np.ndarray, np.ndarray]:
        """For several tries of the own parameters under each shared point."""
        return np.repeat(shared, times, axis=-2), np.repeat(log_chance, times, axis=-1) if self.n_shared else log_chance

    def draw_own(self, rng: np.random.Generator, shared: np.ndarray, log_chance: np.ndarray) -> np.ndarray:
        # A product with a triangle of ones is several times as quick as a cumulative sum along this axis.
        n, triangle = self.n_shared, np.tri(log_chance.shape[-2], dtype=log_chance.dtype)
        ladder = triangle @ np.exp(np.maximum(log_chance, -60))
        uniform = rng.random((*ladder.shape[:2], 1, shared.shape[-2]), ladder.dtype)
        at = self._person, self._part, (ladder < ladder[..., -1:, :] * uniform).sum(axis=-2, dtype=np.uint8)
        mean = self.mean[at]
        white = np.matvec(self.inverse[..., :n, :n][at], shared - mean[..., :n])
        white = np.concatenate([white, _noise(rng, mean[..., n:].shape, mean.dtype)], axis=-1)
        return mean[..., n:] + np.einsum("...ij,...j->...i", self.lower[..., n:, :][at], white)

    def log_own(self, shared: np.ndarray, own: np.ndarray, log_chance: np.ndarray) -> np.ndarray:
        return log_sum(self.log_own_by_component(shared, own, log_chance), axis=-2)

    def log_own_by_component(self, shared: np.ndarray, own: np.ndarray, log_chance: np.ndarray) -> np.ndarray:
        n = self.n_shared
        z = np.concatenate([np.broadcast_to(shared, (*own.shape[:-1], n)), own], axis=-1)
        white = _whitened(z, self.mean, self.inverse[..., n:, :])
        height = _log_t(_squares(white), own.shape[-1])
        return height + (log_chance - _log_determinant(self.lower[..., n:, n:])[..., None])


def _noise(rng: np.random.Generator, shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    noise = rng.standard_normal(shape, dtype)
    return noise / np.sqrt(rng.standard_gamma(FREEDOM / 2, (*shape[:-1], 1), dtype) / (FREEDOM / 2))
