"""Heavy-tailed mixtures over (shared, own) parameters, from which either the shared ones or the rest can be drawn."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from moodkit.inference.atlas import softmax
from moodkit.inference.walkers import choose

COMPONENTS = 10
DRAWS_A_DIMENSION = 12
EM_STEPS = 12
FREEDOM = 8.0


def log_sum(log_values: np.ndarray, axis: int = -1) -> np.ndarray:
    top = np.maximum(log_values.max(axis=axis, keepdims=True), -1e300)
    return np.log(np.exp(log_values - top).sum(axis=axis)) + top.squeeze(axis)


def _log_t(squares: np.ndarray, size: int) -> np.ndarray:
    constant = gammaln((FREEDOM + size) / 2) - gammaln(FREEDOM / 2) - size / 2 * np.log(FREEDOM * np.pi)
    return constant - (FREEDOM + size) / 2 * np.log1p(squares / FREEDOM)


def _whitened(z: np.ndarray, mean: np.ndarray, inverse: np.ndarray) -> np.ndarray:
    """(..., component, dimension, point), for points (..., point, dimension)."""
    stacked = inverse.reshape(*inverse.shape[:-3], -1, inverse.shape[-1]) @ z.mT
    return stacked.reshape(*inverse.shape[:-1], -1) - np.matvec(inverse, mean)[..., None]


def _log_determinant(triangle: np.ndarray) -> np.ndarray:
    return np.log(triangle.diagonal(axis1=-2, axis2=-1)).sum(axis=-1)


def fit_mixture(
    rng: np.random.Generator, draws: np.ndarray, steps: int = EM_STEPS, padded: bool = True
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Log weights, means and Cholesky factors for (..., draw, dimension), by EM; `padded` to `COMPONENTS`.

    Weights are flattened, so that slight modes are still tried.
    """
    origin, scale = draws.mean(axis=-2, keepdims=True), draws.std(axis=-2, keepdims=True) + 1e-9
    z, (*batch, length, size) = (draws - origin) / scale, draws.shape
    count = int(np.clip(length // (DRAWS_A_DIMENSION * size), 1, COMPONENTS))
    distance = np.empty((*batch, count, length))
    for k in range(count):
        seed = (
            choose(rng, np.log(distance[..., :k, :].min(axis=-2) + 1e-300)) if k else rng.integers(length, size=batch)
        )
        offset = z - np.take_along_axis(z, seed[..., None, None], -2)
        distance[..., k, :] = np.vecdot(offset, offset)
    shares = softmax(-distance, axis=-2)
    products = (z[..., None] * z[..., None, :]).reshape(*batch, length, -1)
    for step in range(steps):
        total = shares.sum(axis=-1) + 1e-9
        mean = shares @ z / total[..., None]
        scatter = (shares @ products).reshape(*batch, count, size, size)
        scatter -= total[..., None, None] * mean[..., None] * mean[..., None, :]
        pooled = scatter.sum(axis=-3, keepdims=True) / length + 1e-6 * np.eye(size)
        lower = np.linalg.cholesky((scatter + 2 * pooled) / (total + 2)[..., None, None])
        if step < steps - 1:
            squares = _squares(_whitened(z, mean, np.linalg.inv(lower)))
            shares = softmax((np.log(total) - _log_determinant(lower))[..., None] - 0.5 * squares, axis=-2)
    every = np.arange(COMPONENTS if padded else count)
    log_weight = np.where(every < count, np.log(softmax(0.5 * np.log(total)))[..., every % count], -np.inf)
    return (
        log_weight,
        (origin + scale * mean)[..., every % count, :],
        (scale[..., None] * lower)[..., every % count, :, :],
    )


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

    def take(self, people: slice) -> "Mixtures":
        return Mixtures(self.log_weight[people], self.mean[people], self.lower[people], self.n_shared)

    def draw_shared(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """From the average of the parts' mixtures."""
        people, n = len(self.mean), self.n_shared
        if not n:
            return np.empty((people, 1, count, 0))
        odds = np.broadcast_to(self.log_weight.reshape(people, 1, 1, -1), (people, 1, count, self.log_weight[0].size))
        at = (self._person, *np.divmod(choose(rng, odds), self.mean.shape[2]))
        return self.mean[..., :n][at] + np.matvec(self.lower[..., :n, :n][at], _noise(rng, (people, 1, count, n)))

    def given(self, shared: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log density of the shared parameters, and each component's log chance as (..., component, point)."""
        n = self.n_shared
        white = _whitened(shared, self.mean[..., :n], self.inverse[..., :n, :n]) if n else shared.mT[:, :, None]
        height = (self.log_weight - _log_determinant(self.lower[..., :n, :n]))[..., None]
        joint = height + _log_t((white**2).sum(axis=-2), n)
        each = log_sum(joint, axis=-2)
        return log_sum(each, axis=1) - np.log(each.shape[1]), joint - each[..., None, :]

    def draw_own(self, rng: np.random.Generator, shared: np.ndarray, log_chance: np.ndarray) -> np.ndarray:
        n, ladder = self.n_shared, np.exp(log_chance).cumsum(axis=-2)
        at = (
            self._person,
            self._part,
            (ladder < ladder[..., -1:, :] * rng.random(ladder[..., :1, :].shape)).sum(axis=-2),
        )
        mean = self.mean[at]
        white = np.matvec(self.inverse[..., :n, :n][at], shared - mean[..., :n])
        white = np.concatenate([white, _noise(rng, mean[..., n:].shape)], axis=-1)
        return mean[..., n:] + np.matvec(self.lower[..., n:, :][at], white)

    def log_own(self, shared: np.ndarray, own: np.ndarray, log_chance: np.ndarray) -> np.ndarray:
        n = self.n_shared
        z = np.concatenate([np.broadcast_to(shared, (*own.shape[:-1], n)), own], axis=-1)
        white = _whitened(z, self.mean, self.inverse[..., n:, :])
        height = _log_t(_squares(white), own.shape[-1])
        return log_sum(log_chance + height - _log_determinant(self.lower[..., n:, n:])[..., None], axis=-2)


def _noise(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    return rng.standard_normal(shape) / np.sqrt(rng.chisquare(FREEDOM, (*shape[:-1], 1)) / FREEDOM)
