"""Importance sampling from a mixture that is tailored to each person, round by round.

Each component has the posterior's curvature at one point. The first points are the person's peaks and lie along their
ridges; later ones are draws picked by weight, which favours the places that the mixture serves worst. Given the shared
parameters, each question is a problem of its own, and is integrated out by itself.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from moodkit.engine.likelihood import Likelihood
from moodkit.engine.runtime import in_parallel
from moodkit.engine.sweep import Sweep
from moodkit.inference.mixture import Mixtures, log_sum
from moodkit.inference.optimise import climb, curvature, screen
from moodkit.inference.setup import search_of
from moodkit.inference.tally import Tally
from moodkit.inference.target import Normal, copies, diagonal, on_eigenvalues, portions
from moodkit.inference.walkers import choose

ROUNDS = (512, 1024, 1024, 2048, 4096, 8192, 16384, 32768, 65536)
OWN_TRIES = 8
POINTS_AT_ONCE = 8192
ALONG_RIDGES, ADDED, MOST_COMPONENTS = 10, 12, 64
LOCALITY = 6.0
"""Keeps a component near its point in the parameters that bend the posterior, in units of the prior's precision."""
INFLATE, WIDER, WIDE_SHARE = 1.2, 2.0, 0.05
"""A proposal that is too wide costs a little; one that is too narrow is wrong without showing it."""
FLATTEN, NEW_SHARE, SHARPEN = 0.75, 0.5, 2.0
"""The power of their usage that components are weighted by, the share of new ones, and the power that picks those."""
DISCARD = 0.1
Measure = Callable[[np.ndarray], np.ndarray]
"""From (parameter, draw) to the values whose means are wanted."""


@dataclass
class Components:
    """Arrays are (person, part, component, ...), over the shared parameters and then the part's own."""

    log_weight: np.ndarray
    mean: np.ndarray
    lower: np.ndarray

    def __getitem__(self, people: slice | np.ndarray) -> "Components":
        return Components(*(values[people] for values in vars(self).values()))

    def __add__(self, other: "Components") -> "Components":
        return Components(
            *(np.concatenate(pair, 2) for pair in zip(vars(self).values(), vars(other).values(), strict=True))
        )

    def weighing(self, share: float) -> "Components":
        return Components(self.log_weight - log_sum(self.log_weight)[..., None] + np.log(share), self.mean, self.lower)

    def heaviest(self, count: int) -> "Components":
        at = *np.indices(self.mean.shape[:2])[..., None], np.argsort(-self.log_weight)[..., :count]
        return Components(*(values[at] for values in vars(self).values()))


@dataclass
class Round:
    x: np.ndarray
    """(person, draw, parameter)"""
    log_weight: np.ndarray
    held_out: np.ndarray
    log_usage: np.ndarray
    """(person, part, component): the sum of the weights that each component accounts for."""


@dataclass
class Tailor:
    likelihood: Likelihood
    prior: Normal
    tally: Tally
    measure: Measure | None = None
    with_held_out: bool = False
    """Ratings that a model does not fit are part of what is integrated."""

    def __post_init__(self) -> None:
        self.unrated = self.likelihood.program.response.family == "none"
        self.sweep, structure = Sweep(self.likelihood, held_out=self.unrated), self.likelihood.structure
        part = structure.part if structure.part.max() > 0 else 0 * structure.part
        self.shared = np.flatnonzero(part < 0)
        self.own = np.array([np.flatnonzero(part == k) for k in range(part.max() + 1)])
        self.tries = OWN_TRIES if len(self.own) > 1 else 1
        self.bending = ~np.isin(np.arange(len(part)), structure.weights)

    def run(
        self,
        people: np.ndarray,
        seed: int,
        tolerance: float,
        done: Callable[[int], None] = lambda count: None,
    ) -> None:
        """Tally these people afresh, until the error of their log evidence is within `tolerance` or effort runs out."""

        @np.errstate(all="ignore")
        def for_some(some: np.ndarray) -> None:
            self.tally.forget(some)
            self._refine(np.random.default_rng([seed, 1, some[0]]), some, self._at_peaks(some), tolerance)
            done(len(some))

        in_parallel(for_some, portions(people, 128 if self.tries == 1 else 3))

    def _at(self, people: np.ndarray, x: np.ndarray, locality: float) -> tuple[Components, np.ndarray]:
        """A component a Newton step from each of (person, point, parameter), and the log mass that it suggests."""
        lanes, scale = self.likelihood.bind(copies(people, x.shape[1])), self.prior.precision**-0.5
        height, slope = lanes.value_and_gradient(x)
        slope = slope + self.prior.gradient(x)
        bend = curvature(lanes, x, self.likelihood.nudge, rough=True) * np.outer(scale, scale)
        bend = on_eigenvalues(np.nan_to_num(bend), lambda values: values.clip(0, 1e10)) + diagonal(
            1 + locality * self.bending
        )
        spread = np.linalg.inv(bend) * np.outer(scale, scale)
        step = np.matvec(spread, slope)
        step /= np.maximum(np.sqrt(np.vecdot(step, slope)) / (1 + np.sqrt(2 * len(scale))), 1)[..., None]
        at = np.array([[*self.shared, *own] for own in self.own])
        lower = INFLATE * np.linalg.cholesky(spread[:, :, at[..., None], at[:, None]]).swapaxes(1, 2)
        mass = height + self.prior.log_kernel(x) + 0.5 * np.linalg.slogdet(spread)[1]
        return Components(np.zeros(lower.shape[:3]), (x + step)[..., at].swapaxes(1, 2), lower), np.maximum(mass, -1e30)

    def _at_peaks(self, people: np.ndarray) -> Components:
        ridges, starts = screen(self.likelihood, people, search_of(self.likelihood.layout, 4), self.prior)
        peaks = climb(self.likelihood, copies(people, starts.shape[1]), starts, self.prior, 15 + 2 * starts.shape[-1])[
            0
        ]
        found = [self._at(people, peaks, 0), self._at(people, ridges[:, :ALONG_RIDGES], LOCALITY)]
        best = found[0][1].max(axis=1, keepdims=True)
        for components, mass in found:
            components.log_weight += np.clip(0.5 * (mass - best), -4, 0)[:, None]
        return found[0][0] + found[1][0]

    def _refine(self, rng: np.random.Generator, people: np.ndarray, components: Components, tolerance: float) -> None:
        for number, count in enumerate(ROUNDS if self.tries == 1 else ROUNDS[:-2]):
            wide = components.heaviest(2).weighing(WIDE_SHARE)
            proposal = components.weighing(1 - WIDE_SHARE) + Components(wide.log_weight, wide.mean, WIDER * wide.lower)
            # A first round, or one that a few draws dominate, serves only to improve the mixture.
            self.tally.forget(people[(self.tally.error[people] > DISCARD) | (number == 1)])
            step, count = max(POINTS_AT_ONCE // (count * self.tries), 1), count * self.tries
            usage, picks = zip(
                *(
                    self._round(rng, people[k : k + step], proposal[k : k + step], count)
                    for k in range(0, len(people), step)
                ),
                strict=True,
            )
            going_on = ~(self.tally.error[people] <= tolerance) | (number == 0)
            if not going_on.any():
                return
            people, components = people[going_on], components[going_on]
            used = np.concatenate(usage)[going_on, :, : -wide.mean.shape[2]]
            components.log_weight = FLATTEN * np.maximum(used - used.max(axis=-1, keepdims=True), -9)
            added = self._at(people, np.concatenate(picks)[going_on], LOCALITY)[0]
            components = components.heaviest(min(12 + 6 * number, MOST_COMPONENTS)).weighing(1) + added.weighing(
                NEW_SHARE / (1 + number) ** 0.5
            )

    def _round(self, rng: np.random.Generator, people: np.ndarray, proposal: Components, count: int) -> tuple:
        """Tally `count` draws each. Returns the components' usage, and a few draws picked by weight."""
        log_weight, mean, lower = (values.astype(np.float32) for values in vars(proposal).values())
        mixtures, person, found = (
            Mixtures(log_weight, mean, lower, len(self.shared)),
            np.arange(len(people))[:, None],
            [],
        )
        for _ in range(max(count // POINTS_AT_ONCE, 1)):
            drawn = self._draw(rng, people, mixtures, min(count, POINTS_AT_ONCE))
            self._count(rng, people, drawn)
            key = SHARPEN * drawn.log_weight + rng.gumbel(size=drawn.log_weight.shape[-1])
            best = person, np.argpartition(-key, ADDED)[:, :ADDED]
            found.append((drawn.log_usage, drawn.x[best], key[best]))
        usage, picks, keys = zip(*found, strict=True)
        return log_sum(np.array(usage), axis=0), np.hstack(picks)[
            person, np.argsort(-np.hstack(keys))[:, :ADDED]
        ].astype(float)

    def _draw(self, rng: np.random.Generator, people: np.ndarray, mixtures: Mixtures, count: int) -> Round:
        n, tries = len(people), self.tries
        shared = mixtures.draw_shared(rng, count // tries)
        log_shared, log_chance = mixtures.given(shared)
        shared, log_chance = mixtures.repeated(shared, log_chance, tries)
        own = mixtures.draw_own(rng, shared, log_chance)
        x = np.empty((n, len(self.bending), count), np.float32)
        x[:, self.shared], x[:, self.own] = shared[:, 0].mT, own.mT
        by_component = mixtures.log_own_by_component(shared, own, log_chance)
        log_own = log_sum(by_component, axis=-2)

        parts = self.sweep.parts(people, x)
        ratings, choices, held_out = parts[:, :-1], parts[:, -1], parts[:, :-1].sum(axis=1)
        if len(self.own) == 1:
            counted = self.with_held_out or not self.unrated
            ratings, choices = (choices + held_out if counted else choices)[:, None], np.zeros_like(choices)
        mean, precision = (values.astype(np.float32)[:, None] for values in vars(self.prior).values())
        log_prior = 0.5 * (np.log(precision / (2 * np.pi)) - precision * (x - mean) ** 2)
        of_own = (ratings + log_prior[:, self.own].sum(axis=2) - log_own).reshape(n, len(self.own), -1, tries)
        each = log_sum(of_own) if tries > 1 else of_own[..., 0]
        of_shared = (choices + log_prior[:, self.shared].sum(axis=1))[:, ::tries] - log_shared
        log_weight = np.fmax(of_shared + (each - np.log(tries)).sum(axis=1), -np.inf)

        top = np.maximum(log_weight.max(axis=1), -1e30)[:, None, None]
        log_share = ((log_weight[:, None] - top - each)[..., None] + of_own).reshape(log_own.shape) - log_own
        terms = np.fmax(by_component + log_share[:, :, None].astype(np.float32), -60)
        log_usage = np.log(np.exp(terms, out=terms).sum(axis=-1)) + top
        x = x.mT
        if tries > 1:
            picked = choose(rng, of_own) + tries * np.arange(count // tries)
            x = x[:, ::tries].copy()
            x[..., self.own] = np.take_along_axis(own, picked[..., None], 2).swapaxes(1, 2)
        return Round(x, log_weight, held_out, log_usage)

    def _count(self, rng: np.random.Generator, people: np.ndarray, drawn: Round) -> None:
        weights, shares = self.tally.add(people, drawn.log_weight)
        if self.unrated and not self.with_held_out:
            self.tally.add_held_out(people, drawn.log_weight + drawn.held_out)
        if self.measure:
            for person, weight, share, x in zip(people, weights, shares, drawn.x.mT, strict=True):
                self.tally.describe(rng, person, weight, share, x, self.measure(x))
