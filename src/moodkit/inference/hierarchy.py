"""The population with its predictors, and with sessions nested in people.

    x[session] = centre + predictors effects + trait[person] + state[session]

Traits and states are Normal, and independent between parameters. Without repeated sessions there are no traits.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from moodkit.inference.population import Population
from moodkit.inference.target import Normal

SPREAD_STEPS = 8


@dataclass(frozen=True)
class Grouping:
    """What is known of the sessions besides their trials."""

    person: np.ndarray | None = None
    """Each session's person, numbered in order from 0. None if sessions are independent."""
    predictors: np.ndarray | None = None
    """(session, effect). For each parameter they are uncorrelated, with a mean of 0 and an SD of 1."""
    parameter: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    """The parameter that each effect is on."""
    terms: np.ndarray | None = None
    per_unit: np.ndarray | None = None
    """Turns the effects into those of one unit of each of the `terms`."""
    held: np.ndarray | None = None
    """A state that is known already, so that only the people are drawn."""


@dataclass(frozen=True)
class Belief:
    """The priors that a state implies."""

    sessions: Normal
    """Before the trait is added. With predictors, the mean has sessions on a first axis."""
    traits: Normal | None = None

    def of(self, sessions: np.ndarray) -> "Belief":
        return Belief(self.sessions.of(sessions), self.traits)


@dataclass(frozen=True)
class Hierarchy:
    """Its state is one vector: centres, effects, the states' spreads, then the traits' spreads."""

    population: Population
    count: int
    grouping: Grouping = field(default_factory=Grouping)

    @cached_property
    def flat(self) -> "Hierarchy":
        """Of the centres and the states' spreads, for sessions from which effects and traits are taken off."""
        return replace(self, grouping=Grouping())

    @cached_property
    def person(self) -> np.ndarray:
        return np.arange(self.count) if self.grouping.person is None else self.grouping.person

    @property
    def levels(self) -> int:
        return 1 if self.grouping.person is None else 2

    @cached_property
    def _location_of(self) -> np.ndarray:
        """(centre or effect, parameter)"""
        centre_of = self.population.centre_of
        return np.vstack([centre_of, np.eye(centre_of.shape[1])[self.grouping.parameter]])

    @cached_property
    def _design(self) -> np.ndarray:
        ones = np.ones((self.count, len(self.population.centre_of)))
        return ones if self.grouping.predictors is None else np.hstack([ones, self.grouping.predictors])

    @cached_property
    def _location_prior(self) -> Normal:
        """An effect of one SD of a predictor is as uncertain as the centre itself."""
        prior, centre_of = self.population.centre_prior, self.population.centre_of
        effects = (prior.precision @ centre_of)[self.grouping.parameter]
        return Normal(np.append(prior.mean, 0 * effects), np.append(prior.precision, effects))

    @cached_property
    def flat_part(self) -> np.ndarray:
        """Where the state of `flat` is in this one's."""
        centres, spreads = len(self.population.centre_of), len(self.population.spread_of)
        return np.append(np.arange(centres), len(self._location_of) + np.arange(spreads))

    def split(self, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return state[..., : len(self._location_of)], state[..., len(self._location_of) :]

    def _by_level(self, spread: np.ndarray) -> np.ndarray:
        return spread.reshape(*spread.shape[:-1], self.levels, -1)

    def effects(self, state: np.ndarray) -> np.ndarray:
        return self.split(state)[0][..., len(self.population.centre_of) :]

    def variances(self, state: np.ndarray) -> np.ndarray:
        """(..., level, parameter): of the states, and then of the traits."""
        return self._by_level(self.split(state)[1]) ** 2 @ self.population.spread_of

    def centre(self, state: np.ndarray) -> np.ndarray:
        return state[..., : len(self.population.centre_of)] @ self.population.centre_of

    def _mean(self, location: np.ndarray, design: np.ndarray) -> np.ndarray:
        """(row, chain, parameter)"""
        return np.tensordot(design, location[..., None] * self._location_of, (1, 1))

    def belief(self, state: np.ndarray) -> Belief:
        """For (chain, state)."""
        precision, plain = 1 / self.variances(state), self.grouping.predictors is None
        mean = self.centre(state) if plain else self._mean(self.split(state)[0], self._design)
        traits = Normal(0 * precision[:, 1], precision[:, 1]) if self.levels > 1 else None
        return Belief(Normal(mean, precision[:, 0]), traits)

    def overall(self, state: np.ndarray) -> Normal:
        """Of a session about which nothing is known."""
        explained = self.effects(state) ** 2 @ self._location_of[len(self.population.centre_of) :]
        return Normal(self.centre(state), 1 / (self.variances(state).sum(axis=-2) + explained))

    def matching(self, x: np.ndarray) -> np.ndarray:
        if self.grouping.held is not None:
            return self.grouping.held
        centre, spread = self.population.split(self.population.matching(x))
        return np.concatenate([centre, 0.0 * self.grouping.parameter, np.tile(spread / self.levels**0.5, self.levels)])

    def widths(self, state: np.ndarray) -> np.ndarray:
        """A guess at the posterior SD of each entry of one state."""
        total = np.sqrt(self.variances(state).sum(axis=0))
        return np.append(self._location_of @ total, np.abs(self.split(state)[1])) / np.sqrt(self.person[-1] + 1)

    def log_prior(self, state: np.ndarray) -> np.ndarray:
        location, spread = self.split(state)
        of_spreads = self.population.log_spread_prior(self._by_level(spread)).sum(axis=(-2, -1))
        return self._location_prior.log_kernel(location) + of_spreads

    def along_locations(self, sessions: np.ndarray, by_mean: np.ndarray) -> np.ndarray:
        """From slopes along these sessions' means, (session, chain, parameter), to (chain, centre or effect)."""
        return (np.tensordot(self._design[sessions], by_mean, (0, 0)) * self._location_of[:, None]).sum(axis=-1).T

    def gradient(self, state: np.ndarray, by_location: np.ndarray, by_precision: np.ndarray) -> np.ndarray:
        """Of the log posterior, given the people's slopes. `by_precision` is (chain, level, parameter)."""
        location, spread = self.split(state)
        spread = self._by_level(spread)
        by_spread = self.population.spread_slope(spread) - 2 * spread**-3 * (by_precision @ self.population.spread_of.T)
        return np.hstack([by_location + self._location_prior.gradient(location), by_spread.reshape(len(state), -1)])

    @cached_property
    def _visits(self) -> np.ndarray:
        return np.bincount(self.person)

    def _sums(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, np.cumsum(self._visits) - self._visits)

    def _strata(self, values: np.ndarray) -> list[np.ndarray]:
        """Independent parts of (session, ...): departures from each person's mean, then the means by their visits."""
        if self.levels == 1:
            return [values]
        visits = self._visits.reshape(-1, *[1] * (values.ndim - 1))
        means = self._sums(values) / visits
        between = (np.sqrt(count) * means[self._visits == count] for count in np.unique(self._visits))
        return [values - means[self.person], *between]

    @cached_property
    def _strata_of_design(self) -> tuple[list[np.ndarray], np.ndarray, np.ndarray, np.ndarray]:
        """With their products, their degrees of freedom, and how much of each level's variance they hold."""
        designs, same = self._strata(self._design), self._location_of @ self._location_of.T
        products = np.array([same * (design.T @ design) for design in designs])
        if self.levels == 1:
            return designs, products, np.array([self.count]), np.ones((1, 1))
        visits, people = np.unique(self._visits, return_counts=True)
        shares = np.column_stack([np.ones(len(designs)), np.append(0, visits)])
        return designs, products, np.append(self.count - people.sum(), people), shares

    def redraw(self, rng: np.random.Generator, state: np.ndarray, x: np.ndarray) -> np.ndarray:
        """Update (chain, state) given (session, chain, parameter), with the traits integrated out."""
        (designs, products, freedom, shares), strata = self._strata_of_design, self._strata(x)
        prior, spread_of = self._location_prior, self.population.spread_of
        weight = 1 / (shares @ self.variances(state)) @ self._location_of.T
        precision = np.diag(prior.precision) + (products * weight[..., None]).sum(axis=1)
        seen = [np.tensordot(design, part, (0, 0)) for design, part in zip(designs, strata, strict=True)]
        pull = prior.precision * prior.mean + np.einsum("jkcp,kp,cjk->ck", seen, self._location_of, weight)
        pull += np.matvec(np.linalg.cholesky(precision), rng.standard_normal(pull.shape))
        location = np.linalg.solve(precision, pull[..., None])[..., 0]
        left = (part - self._mean(location, design) for design, part in zip(designs, strata, strict=True))
        squares = np.stack([(part**2).sum(axis=0) for part in left], axis=1) @ spread_of.T
        count = freedom[:, None] * spread_of.sum(axis=1)

        def log_density(spread: np.ndarray) -> np.ndarray:
            variance, own = shares @ spread**2, self.population.log_spread_prior(spread) + np.log(spread)
            return own.sum(axis=1) - 0.5 * (count * np.log(variance) + squares / variance).sum(axis=1)

        spread = self._by_level(np.abs(self.split(state)[1]))
        current, size = log_density(spread), 1.7 / np.sqrt(count.sum(axis=0) / self.levels)
        factors = np.exp(size * rng.standard_normal((SPREAD_STEPS * self.levels, *spread.shape)))
        for factor, allowance in zip(factors, rng.standard_exponential((len(factors), *current.shape)), strict=True):
            proposed = log_density(spread * factor)
            accept = proposed > current - allowance
            spread, current = np.where(accept[:, None], spread * factor, spread), np.where(accept, proposed, current)
        return np.hstack([location, spread.reshape(len(state), -1)])

    def priors(self, rng: np.random.Generator, belief: Belief, x: np.ndarray) -> Normal:
        """Draw the traits, and give each session's prior once its person's is known."""
        own = belief.sessions
        if belief.traits is None:
            return own
        precision = belief.traits.precision + self._visits[:, None, None] * own.precision
        pull = own.precision * self._sums(x - own.mean) + np.sqrt(precision) * rng.standard_normal(precision.shape)
        return Normal(own.mean + (pull / precision)[self.person], own.precision)
