"""Importance sampling from a mixture that is tailored to each person, round by round.

The first mixture sits on the person's peaks. Each later one is fitted to a pool of earlier draws, picked by weight
without replacement, which keeps a few heavy draws from taking over. Given the shared parameters, each question is a
problem of its own, and is integrated out by itself.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from moodkit.engine.likelihood import Likelihood
from moodkit.engine.runtime import in_parallel
from moodkit.engine.sweep import Sweep
from moodkit.inference.mixture import Mixtures, fit_mixture, log_sum
from moodkit.inference.optimise import covariance, curvature, peaks_of
from moodkit.inference.setup import search_of
from moodkit.inference.tally import Tally
from moodkit.inference.target import Normal, copies, diagonal, on_eigenvalues, portions
from moodkit.inference.walkers import choose

FIRST_ROUND, LAST_ROUND = 512, 2**17
OWN_TRIES = 4
LARGEST_POOL = 3000
POINTS_AT_ONCE = 2**14
WIDER, WIDE_SHARE = 1.6, 0.15
PEAKS_IF_SEVERAL = 10
Measure = Callable[[np.ndarray], np.ndarray]
"""From (parameter, draw) to the values whose means are wanted."""


@dataclass
class Round:
    x: np.ndarray
    """(person, draw, parameter)"""
    log_weight: np.ndarray
    held_out: np.ndarray
    z: np.ndarray
    """(person, part, point, shared and own dimensions)"""
    log_share: np.ndarray
    """The weight of each of `z`."""


class Tailor:
    def __init__(self, likelihood: Likelihood, prior: Normal, tally: Tally, measure: Measure | None = None) -> None:
        self.likelihood, self.prior, self.tally, self.measure = likelihood, prior, tally, measure
        self.unrated = likelihood.program.response.family == "none"
        self.sweep = Sweep(likelihood, held_out=self.unrated)
        part = likelihood.structure.part
        part = part if part.max() > 0 else 0 * part
        self.shared = np.flatnonzero(part < 0)
        self.own = np.array([np.flatnonzero(part == k) for k in range(part.max() + 1)])
        self.dimensions = np.array([[*self.shared, *own] for own in self.own])
        self.tries = OWN_TRIES if len(self.shared) else 1

    def run(
        self, people: np.ndarray, seed: int, tolerance: float, done: Callable[[int], None] = lambda n: None
    ) -> None:
        """Tally these people afresh, until the error of their log evidence is within `tolerance` or effort runs out."""

        @np.errstate(all="ignore")
        def for_some(some: np.ndarray) -> None:
            rng, mixtures = np.random.default_rng([seed, 1, some[0]]), self._on_peaks(some)
            self._refine(rng, some, mixtures, None, FIRST_ROUND, tolerance)
            done(len(some))

        in_parallel(for_some, portions(people, 128))

    def _on_peaks(self, people: np.ndarray) -> Mixtures:
        several = self.likelihood.structure.searched.sum() > 1
        search = search_of(self.likelihood.layout, 4, *[PEAKS_IF_SEVERAL] * int(several))
        peaks = peaks_of(self.likelihood, people, search, self.prior, 30)
        lanes = self.likelihood.bind(copies(people, peaks.x.shape[1]))
        bend = curvature(lanes, peaks.x, self.likelihood.nudge, rough=True) / np.sqrt(self.prior.precision)
        # In the prior's units. Nothing is wider than the prior, even where a climb stopped short of a peak.
        bend = bend / np.sqrt(self.prior.precision)[:, None]
        spread = covariance(diagonal(np.ones(bend.shape[-1])) + _not_negative(bend))
        spread /= np.sqrt(np.outer(self.prior.precision, self.prior.precision))
        mass = np.nan_to_num(peaks.height + 0.5 * np.linalg.slogdet(spread)[1], nan=-1e9, neginf=-1e9)
        log_weight = np.maximum(0.5 * (mass - mass.max(axis=1, keepdims=True)), -2)
        at = self.dimensions
        lower = np.linalg.cholesky(spread[:, :, at[..., None], at[:, None]]).swapaxes(1, 2)
        log_weight = np.repeat((log_weight - log_sum(log_weight)[:, None])[:, None], len(at), axis=1)
        return Mixtures(log_weight, peaks.x[..., at].swapaxes(1, 2), 1.2 * lower, len(self.shared))

    def _refine(
        self,
        rng: np.random.Generator,
        people: np.ndarray,
        mixtures: Mixtures,
        pool: tuple[np.ndarray, np.ndarray] | None,
        count: int,
        tolerance: float,
    ) -> None:
        """One round of `count` draws for a few people at a time, and further rounds for those who need them."""
        step = max(POINTS_AT_ONCE // count, 1)
        for some in (slice(start, start + step) for start in range(0, len(people), step)):
            who, kept = people[some], pool and (pool[0][some], pool[1][some])
            self.tally.forget(who)
            for _ in range(max(count // POINTS_AT_ONCE, 1)):
                drawn = self._draw(rng, who, mixtures.take(some), min(count, POINTS_AT_ONCE))
                self._count(rng, who, drawn)
                kept = _pooled(rng, kept, drawn, min(count // 2, LARGEST_POOL))
            going_on = ~(self.tally.error[who] <= tolerance) | (count == FIRST_ROUND)
            if kept and going_on.any() and count < LAST_ROUND:
                kept = kept[0][going_on], kept[1][going_on]
                self._refine(rng, who[going_on], self._fitted(rng, kept[0]), kept, 2 * count, tolerance)

    def _fitted(self, rng: np.random.Generator, pool: np.ndarray) -> Mixtures:
        """A mixture for (person, part, point, dimension), and one wide component to reach what it has not seen."""
        log_weight, mean, lower = fit_mixture(rng, pool, steps=5, padded=False)
        centre = pool.mean(axis=-2, keepdims=True)
        scatter = (pool - centre).mT @ (pool - centre) / pool.shape[-2] + 1e-12 * np.eye(pool.shape[-1])
        wide = np.full((*pool.shape[:2], 1), np.log(WIDE_SHARE))
        return Mixtures(
            np.concatenate([log_weight + np.log(1 - WIDE_SHARE), wide], axis=2),
            np.concatenate([mean, centre], axis=2),
            np.concatenate([lower, WIDER * np.linalg.cholesky(scatter)[:, :, None]], axis=2),
            len(self.shared),
        )

    def _draw(self, rng: np.random.Generator, people: np.ndarray, mixtures: Mixtures, count: int) -> Round:
        n, tries, prior = len(people), self.tries, self.prior
        shared = mixtures.draw_shared(rng, count // tries)
        log_shared, log_chance = mixtures.given(shared)
        shared, log_chance = np.repeat(shared, tries, axis=-2), np.repeat(log_chance, tries, axis=-1)
        own = mixtures.draw_own(rng, shared, log_chance)
        x = np.empty((n, count, len(prior.mean)))
        x[..., self.shared], x[..., self.own] = shared[:, 0], own.swapaxes(1, 2)

        parts = self.sweep.parts(people, x.mT).astype(float)
        ratings, choices = parts[:, :-1], parts[:, -1]
        held_out = ratings.sum(axis=1)
        if len(self.own) == 1:
            ratings, choices = (choices + (0 if self.unrated else held_out))[:, None], 0 * choices.clip(0, 0)
        of_own = Normal(prior.mean[self.own][:, None], prior.precision[self.own][:, None]).log_density(own)
        of_own = (ratings + of_own - mixtures.log_own(shared, own, log_chance)).reshape(n, len(self.own), -1, tries)
        of_shared = Normal(prior.mean[self.shared], prior.precision[self.shared]).log_density(shared[:, 0]) + choices
        each = log_sum(of_own) if tries > 1 else of_own[..., 0]
        log_weight = of_shared[:, ::tries] - log_shared + (each - np.log(tries)).sum(axis=1)
        log_weight = np.nan_to_num(log_weight, nan=-np.inf, neginf=-np.inf)
        log_share = (log_weight[:, None, :, None] + of_own - each[..., None]).reshape(n, len(self.own), -1)

        z = np.concatenate([np.broadcast_to(shared, (*own.shape[:-1], len(self.shared))), own], axis=-1)
        if tries > 1:
            picked = choose(rng, of_own) + tries * np.arange(count // tries)
            x = x[:, ::tries].copy()
            x[..., self.own] = np.take_along_axis(own, picked[..., None], 2).swapaxes(1, 2)
        return Round(x, log_weight, held_out, z, np.nan_to_num(log_share, nan=-np.inf, neginf=-np.inf))

    def _count(self, rng: np.random.Generator, people: np.ndarray, drawn: Round) -> None:
        weights, shares = self.tally.add(people, drawn.log_weight)
        if self.unrated:
            self.tally.add_held_out(people, drawn.log_weight + drawn.held_out)
        if self.measure:
            for person, weight, share, x in zip(people, weights, shares, drawn.x.mT, strict=True):
                self.tally.describe(rng, person, weight, share, x, self.measure(x))


def _not_negative(matrix: np.ndarray) -> np.ndarray:
    return on_eigenvalues(np.nan_to_num(matrix), lambda values: values.clip(0))


def _pooled(
    rng: np.random.Generator, pool: tuple[np.ndarray, np.ndarray] | None, drawn: Round, size: int
) -> tuple[np.ndarray, np.ndarray]:
    """The points with the highest keys, and their keys. A key is a log weight plus Gumbel noise."""
    z, keys = drawn.z, drawn.log_share + rng.gumbel(size=drawn.log_share.shape[-1])
    if pool:
        z, keys = np.concatenate([pool[0], z], axis=2), np.concatenate([pool[1], keys], axis=2)
    best = np.argpartition(-keys, size - 1, axis=2)[..., :size]
    return np.take_along_axis(z, best[..., None], 2), np.take_along_axis(keys, best, 2)
