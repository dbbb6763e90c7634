"""An atlas covers a person's posterior with charts: Gaussian stand-ins for the likelihood, each good in one region.

A chart is kept apart from the prior, so that it follows the population as that moves. A gate, a softmax that is
linear in the parameters, shares every point out among the charts. A poor atlas slows the sampler but cannot bias it.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace

import jax
import jax.numpy as jnp
import numpy as np

from moodkit.engine.runtime import compiled
from moodkit.inference.target import Normal, diagonal, on_eigenvalues

BENT_DIRECTIONS = 6
GATE_SHARPNESS = 0.6
RIDGED = 25
MOST_SAMPLES = 6000


@dataclass
class Atlas:
    """One person's charts, on the first axis. A chart's log-likelihood is `pull . x - x . curvature . x / 2`."""

    curvature: np.ndarray
    pull: np.ndarray
    gate_slope: np.ndarray
    gate_offset: np.ndarray
    samples: np.ndarray
    """Some of the points that were charted, from all modes."""
    ridged: bool = False
    """The posterior bends too much for charts alone."""
    winding: bool = False
    """It takes long paths of short steps to cross."""

    @classmethod
    def at_peak(cls, x: np.ndarray, curvature: np.ndarray, prior: Normal) -> "Atlas":
        chart = with_prior_removed(x[None], (curvature + diagonal(prior.precision))[None], prior)
        return cls(*chart, np.zeros((1, len(x))), np.zeros(1), x[None])

    def remembering(self, rng: np.random.Generator, places: np.ndarray) -> "Atlas":
        samples = rng.permutation(np.concatenate([self.samples, places]))[:MOST_SAMPLES]
        return replace(self, samples=samples, ridged=True)

    def __len__(self) -> int:
        return len(self.pull)


@functools.cache
def _inverse_cholesky() -> Callable[[np.ndarray, np.ndarray], jax.Array]:
    def invert(curvature: jax.Array, precision: jax.Array) -> jax.Array:
        matrix = curvature + precision[..., None] * jnp.eye(curvature.shape[-1])
        lower = jax.lax.linalg.cholesky(matrix, symmetrize_input=False)
        identity = jnp.broadcast_to(jnp.eye(matrix.shape[-1]), matrix.shape)
        return jax.lax.linalg.triangular_solve(lower, identity, left_side=True, lower=True)

    return compiled(invert)


def gaussian(curvature: np.ndarray, pull: np.ndarray, prior: Normal) -> tuple[np.ndarray, np.ndarray]:
    """Charts times a prior, as (centre, root). The root is lower triangular, and the covariance is root' root."""
    with jax.enable_x64(True):
        root = np.asarray(_inverse_cholesky()(curvature, prior.precision))
    return np.vecmat(np.matvec(root, pull + prior.precision * prior.mean), root), root


def softmax(logits: np.ndarray) -> np.ndarray:
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def _power(matrix: np.ndarray, exponent: float) -> np.ndarray:
    return on_eigenvalues(matrix, lambda values: np.maximum(values, 1e-14 * values[..., -1:]) ** exponent)


def _moments(values: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Means and covariances of (chart, draw, parameter) under weights (chart, draw) that sum to 1."""
    mean = np.vecmat(weights, values)
    centred = values - mean[:, None]
    return mean, (centred * weights[..., None]).mT @ centred


def _precision(of_x: np.ndarray, of_score: np.ndarray) -> np.ndarray:
    """The P with P of_x P = of_score. For a Gaussian this is exact, however few the draws."""
    lower = np.linalg.cholesky(of_x)
    inverse = np.linalg.inv(lower)
    return inverse.mT @ _power(lower.mT @ of_score @ lower, 0.5) @ inverse


def draw_atlas(rng: np.random.Generator, x: np.ndarray, slope: np.ndarray, prior: Normal, most: int) -> Atlas:
    """Fit up to `most` charts to one person's draws and the log-likelihood's slope at each."""
    score = slope + prior.gradient(x)
    size = x.shape[1]
    joint = np.cov(np.hstack([x, score]), rowvar=False)
    of_x = joint[:size, :size] + diagonal(1e-9 / prior.precision)
    of_score = joint[size:, size:] + diagonal(1e-9 * prior.precision + 1e-12 * joint.diagonal()[size:])
    projection, needed = _bends(of_x, of_score, joint[:size, size:])
    gate_slope, gate_offset = _gate(rng, x, projection, min(most, needed))

    shares = softmax(x @ gate_slope.T + gate_offset)
    chart_score = score + gate_slope[:, None] - shares @ gate_slope
    count = shares.sum(axis=0) + 1e-9
    weights = shares.T / count[:, None]
    mean, chart_of_x = _moments(np.broadcast_to(x, chart_score.shape), weights)
    mean_score, chart_of_score = _moments(chart_score, weights)
    # A few imaginary draws from the overall shape steady charts that have few real ones.
    overall = _precision(of_x, of_score)
    borrowed = (0.1 * size / count).clip(max=1e3)[:, None, None]
    precision = _precision(chart_of_x + borrowed * np.linalg.inv(overall), chart_of_score + borrowed * overall)
    shift = np.linalg.solve(precision, mean_score[..., None])[..., 0]
    distance = np.sqrt(np.abs(np.vecdot(shift, mean_score)))
    charts = with_prior_removed(mean + shift / np.maximum(distance, 1)[:, None], precision, prior)
    return Atlas(*charts, gate_slope, gate_offset, x.astype(np.float32), needed >= RIDGED)


def with_prior_removed(centre: np.ndarray, precision: np.ndarray, prior: Normal) -> tuple[np.ndarray, np.ndarray]:
    both = np.sqrt(np.outer(prior.precision, prior.precision))
    curvature = on_eigenvalues(precision / both, lambda values: np.clip(values - 1, 0, 1e12)) * both
    return curvature, np.matvec(curvature, centre) - prior.gradient(centre)


def _bends(of_x: np.ndarray, of_score: np.ndarray, cross: np.ndarray) -> tuple[np.ndarray, int]:
    """The directions in which the posterior is far from Gaussian, and roughly how many charts would cover it.

    A Gaussian's score is linear in x. So these are where x, in local widths, varies in ways the score does not explain.
    """
    whiten = np.linalg.cholesky(of_score)
    unexplained = whiten.T @ (of_x - cross @ np.linalg.solve(of_score, cross.T)) @ whiten
    bend, directions = (part[..., -BENT_DIRECTIONS:] for part in np.linalg.eigh(unexplained))
    bent = bend > 1.5
    return whiten @ directions[:, bent], round(float(np.sqrt(bend[bent]).prod()))


def _gate(rng: np.random.Generator, x: np.ndarray, projection: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Cluster the draws along the bent directions."""
    origin = x.mean(axis=0)
    z = (x - origin) @ projection
    count = min(count, len(np.unique(z[:, :1])) // 8)
    if count < 2:
        return np.zeros((1, x.shape[1])), np.zeros(1)
    from scipy.cluster.vq import kmeans, vq  # Slow to import, and seldom needed.

    centres, _ = kmeans(z, count, iter=2, thresh=1e-2, rng=rng, check_finite=False)
    within = np.atleast_2d(np.cov(z - centres[vq(z, centres)[0]], rowvar=False)) + 0.5 * np.eye(z.shape[1])
    slope = GATE_SHARPNESS * np.linalg.solve(within, centres.T).T
    gate_slope = slope @ projection.T
    return gate_slope, -0.5 * np.vecdot(slope, centres) - gate_slope @ origin
