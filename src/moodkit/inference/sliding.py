"""Slide along a ridge: step in the searched parameters, and let the weights follow.

Given rates and forgetting factors, a mood model is close to a regression. So the weights' conditional posterior is
worked out afresh at each proposal, and the walker keeps its standardised place within it. No chart is needed, which
makes this the move that works in corners that the scouts never saw.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from moodkit.inference.atlas import Atlas
from moodkit.inference.target import Normal, Target, copies, diagonal

SAMPLES, GUIDES = 256, 32
SHORT_NUDGE, LONG_NUDGE = 2e-4, 0.03
USUAL_NOISE, LEAST_SLOPE = 0.1, 0.02


@dataclass
class Footing:
    """A point, with a Gaussian for each part's weights that depends only on the point's other parameters."""

    x: np.ndarray
    centre: np.ndarray
    lower: np.ndarray
    """Cholesky factor of the precision."""
    height: np.ndarray
    """Log density of the standardised point, for each part and then for what is shared."""


class Slider:
    def __init__(self, target: Target, people: np.ndarray, rows: np.ndarray, samples: np.ndarray, walkers: int) -> None:
        self.rows, self.samples, self.structure = rows, samples, target.structure
        self.lanes = target.bind(copies(people[rows], walkers))
        count = self.structure.weights.shape[1]
        self.probes = target.bind(np.broadcast_to(people[rows, None], (count + 1, len(rows), walkers)))
        parts = len(self.structure.weights)
        self.members = (self.structure.part[:, None] % (parts + 1) == np.arange(parts + 1)).astype(float)
        self.others = ~np.isin(np.arange(samples.shape[-1]), self.structure.weights)
        self.guides = _far_apart(samples, self.others)
        # A part's guide may not depend on any weight, nor on another part.
        heeded = self.others[:, None] * (self.members[:, :-1] + self.members[:, -1:])
        self.nearness = (heeded / (samples.var(axis=1)[..., None] + 1e-12))[:, None]
        # In pieces, to bound memory.
        nearest = np.hstack([self._nearest(some) for some in np.split(samples, 16, axis=1)])
        followers = nearest[:, None] == np.arange(GUIDES)[:, None, None]
        shares = followers / np.maximum(followers.sum(axis=2, keepdims=True), 1)
        moods = target.bind(copies(people[rows], SAMPLES)).rated_moods(samples)
        self.usual_moods, self.usual_weights = (
            np.einsum("pgsq,psqn->pgqn", shares, of_samples, optimize=True)
            for of_samples in (moods, samples[..., self.structure.weights])
        )
        self.sway = np.hypot(target.link_slope(self.usual_moods), LEAST_SLOPE) / USUAL_NOISE

    @classmethod
    def for_ridged(cls, target: Target, people: np.ndarray, atlases: Sequence[Atlas], walkers: int) -> "Slider | None":
        rows = np.flatnonzero([atlas.ridged for atlas in atlases])
        if not (len(rows) and target.structure.searched.any() and target.structure.weights.size):
            return None
        return cls(
            target,
            people,
            rows,
            np.array(
                [
                    every[np.linspace(0, len(every) - 1, SAMPLES).astype(int)]
                    for every in (atlases[row].samples for row in rows.tolist())
                ],
                float,
            ),
            walkers,
        )

    def slide(self, rng: np.random.Generator, everyone: np.ndarray, prior: Normal) -> np.ndarray:
        x, structure, prior = everyone[self.rows], self.structure, prior.of(self.rows)
        centre, lower = self._conditional(x, prior)
        here = Footing(x, centre, lower, self._height(x, lower, prior))
        own, others = structure.part >= 0, self.others
        here = self._reweigh(rng, here, prior)
        for by_part, kind in ((False, ~own), (True, own), (False, ~own)):
            if (others & kind).any():
                wider, bolder = rng.random((2, *x.shape[:2], 1)) < 0.5
                moved = (kind & (structure.searched | others & wider)) | (structure.searched & own & bolder)
                here = self._try(rng, here, moved * self._step(rng, x.shape, prior), prior, by_part)
        everyone = everyone.copy()
        everyone[self.rows] = here.x
        return everyone

    def _step(self, rng: np.random.Generator, shape: tuple[int, ...], prior: Normal) -> np.ndarray:
        """A symmetric step: mostly a share of the difference of two samples, which at full length links modes."""
        person = np.arange(shape[0])[:, None]
        first, second = self.samples[person, rng.integers(self.samples.shape[1], size=(2, *shape[:2]))]
        share, kind = rng.random((2, *shape[:2], 1))
        anywhere = rng.standard_normal(shape) / np.sqrt(prior.precision) * 0.05**share
        return np.where(kind < 0.2, anywhere, (first - second) * np.minimum(1, 1.8 * 0.2**share))

    def _try(self, rng: np.random.Generator, here: Footing, step: np.ndarray, prior: Normal, by_part: bool) -> Footing:
        weights = self.structure.weights
        x = here.x + step
        centre, lower = self._conditional(x, prior)
        place = np.vecmat(here.x[..., weights] - here.centre, here.lower)
        x[..., weights] = centre + _back_substitute(lower, place)
        there = Footing(x, centre, lower, self._height(x, lower, prior))
        gain = there.height - here.height
        return self._decide(rng, here, there, gain if by_part else gain.sum(axis=-1, keepdims=True))

    def _reweigh(self, rng: np.random.Generator, here: Footing, prior: Normal) -> Footing:
        """Propose fresh weights from their Gaussian."""
        weights, x = self.structure.weights, here.x.copy()
        old, new = np.vecmat(x[..., weights] - here.centre, here.lower), rng.standard_normal(here.centre.shape)
        x[..., weights] = here.centre + _back_substitute(here.lower, new)
        there = Footing(x, here.centre, here.lower, self._height(x, here.lower, prior))
        gain = there.height - here.height
        gain[..., :-1] += 0.5 * (np.vecdot(new, new) - np.vecdot(old, old))
        return self._decide(rng, here, there, gain)

    def _decide(self, rng: np.random.Generator, here: Footing, there: Footing, gain: np.ndarray) -> Footing:
        accept = np.broadcast_to(gain > -rng.standard_exponential(gain.shape), here.height.shape)
        return Footing(
            np.where(accept[..., self.structure.part], there.x, here.x),
            np.where(accept[..., :-1, None], there.centre, here.centre),
            np.where(accept[..., :-1, None, None], there.lower, here.lower),
            np.where(accept, there.height, here.height),
        )

    def _height(self, x: np.ndarray, lower: np.ndarray, prior: Normal) -> np.ndarray:
        height = self.lanes.parts(x) - 0.5 * (prior.precision * (x - prior.mean) ** 2) @ self.members
        height[..., :-1] -= np.log(lower.diagonal(axis1=-2, axis2=-1)).sum(axis=-1)
        return height

    def _conditional(self, x: np.ndarray, prior: Normal) -> tuple[np.ndarray, np.ndarray]:
        """One Newton step, from a start that ignores the present weights."""
        weights, start = self.structure.weights, self._start(x, prior)
        mean, precision = prior.mean[..., weights], prior.precision[..., weights]
        slopes = self.probes.parts_and_gradient(self._around(x, start, SHORT_NUDGE))[1][..., weights]
        bend = np.moveaxis(slopes[0] - slopes[1:], 0, -1) / SHORT_NUDGE
        lower = _cholesky((bend + bend.mT) / 2 + diagonal(precision), precision)
        return start + _solve(lower, slopes[0] + precision * (mean - start)), lower

    def _start(self, x: np.ndarray, prior: Normal) -> np.ndarray:
        """Regress onto the usual predictions near x. They differ between modes, most of all when noise lingers."""
        weights = self.structure.weights
        mean, precision = prior.mean[..., weights], prior.precision[..., weights]
        guide = np.arange(len(x))[:, None, None], self._nearest(x), np.arange(len(weights))
        origin, sway = self.usual_weights[guide], self.sway[guide]
        moods = self.probes.rated_moods(self._around(x, origin, LONG_NUDGE))
        design = np.moveaxis((moods[1:] - moods[0]) * (sway / LONG_NUDGE), 0, -2).astype(float)
        pull = np.matvec(design, sway * (self.usual_moods[guide] - moods[0])) + precision * (mean - origin)
        return origin + _solve(_cholesky(design @ design.mT + diagonal(precision), precision), pull)

    def _nearest(self, x: np.ndarray) -> np.ndarray:
        """The guide for each (person, point, part)."""
        return ((x[:, :, None] - self.guides[:, None]) ** 2 @ self.nearness).argmin(axis=2)

    def _around(self, x: np.ndarray, weights: np.ndarray, nudge: float) -> np.ndarray:
        """Points at `weights`, then with each one nudged. Parts do not interact, so one probe serves them all."""
        count = weights.shape[-1]
        probes = np.repeat(x[None], count + 1, axis=0)
        probes[..., self.structure.weights] = weights + nudge * np.eye(count + 1, count, -1)[:, None, None, None, :]
        return probes


def _far_apart(samples: np.ndarray, heeded: np.ndarray) -> np.ndarray:
    """Each pick is the sample farthest from those before, so that a slight mode gets one too."""
    z, person = (samples / (samples.std(axis=1, keepdims=True) + 1e-12))[..., heeded], np.arange(len(samples))
    picks, distance = [], np.full(z.shape[:2], np.inf)
    for _ in range(GUIDES):
        picks.append(distance.argmax(axis=1))
        distance = np.minimum(distance, ((z - z[person, picks[-1], None]) ** 2).sum(axis=-1))
    return samples[person[:, None], np.transpose(picks)]


def _solve(lower: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Solve lower lower' x = right."""
    return _back_substitute(lower, _back_substitute(lower.mT[..., ::-1, ::-1], right[..., ::-1])[..., ::-1])


def _back_substitute(lower: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Solve lower' x = right. Unlike NumPy's solver, this lets one overflowing walker fail without the rest."""
    x = np.zeros_like(right)
    for j in reversed(range(right.shape[-1])):
        x[..., j] = (right[..., j] - np.vecdot(lower[..., j], x)) / lower[..., j, j]
    return x


def _cholesky(matrix: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """A Cholesky factor that exists for any matrix: a pivot is taken by its size, and is at least `floor`."""
    lower = np.zeros_like(matrix)
    for j in range(matrix.shape[-1]):
        column = matrix[..., j:, j] - np.matvec(lower[..., j:, :j], lower[..., j, :j])
        column[..., 0] = np.maximum(np.abs(column[..., 0]), np.maximum(floor[..., j], 1e-6 * np.abs(matrix[..., j, j])))
        lower[..., j:, j] = column / np.sqrt(column[..., :1])
    return lower
