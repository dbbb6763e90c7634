"""The population model: each parameter is Normal over people, with priors on its centre and spread."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from moodkit.inference.target import Normal


@dataclass(frozen=True)
class Population:
    """Its state is one vector: the free centres, then the spreads."""

    centre_prior: Normal
    spread_scale: np.ndarray
    exponential: np.ndarray
    centre_of: np.ndarray
    """(free centre, parameter): 1 where the parameter has that centre. Parameters without one are centred on 0."""
    spread_of: np.ndarray

    @classmethod
    def of(
        cls, prior: Normal, scale: np.ndarray, exponential: np.ndarray, ties: Sequence[object] | None = None
    ) -> "Population":
        """Parameters with the same entry in `ties`, other than None, are centred on 0 and share a spread."""
        ties = ties or [None] * len(scale)
        free = np.array([tie is None for tie in ties])
        leader = np.array([k if tie is None else ties.index(tie) for k, tie in enumerate(ties)])
        leaders = np.unique(leader)
        centre_prior = Normal(prior.mean[free], prior.precision[free])
        spread_of = (leaders[:, None] == leader).astype(float)
        return cls(centre_prior, scale[leaders], exponential[leaders], np.eye(len(scale))[free], spread_of)

    def split(self, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return state[..., : len(self.centre_of)], state[..., len(self.centre_of) :]

    def people_prior(self, state: np.ndarray) -> Normal:
        centre, spread = self.split(state)
        return Normal(centre @ self.centre_of, spread**-2 @ self.spread_of)

    def matching(self, x: np.ndarray) -> np.ndarray:
        """A state that suits these (person, parameter) values and is not swayed by outliers."""
        centre = np.median(x, axis=0) @ self.centre_of.T
        scatter = 1.5 * np.median(np.abs(x - centre @ self.centre_of), axis=0)
        spread = self.spread_of @ scatter / self.spread_of.sum(axis=1)
        return np.concatenate([centre, np.maximum(spread, 0.1 * np.minimum(self.spread_scale, 1))])

    def log_spread_prior(self, spread: np.ndarray) -> np.ndarray:
        ratio = np.abs(spread) / self.spread_scale
        return -np.where(self.exponential, ratio, 0.5 * ratio**2)

    def spread_slope(self, spread: np.ndarray) -> np.ndarray:
        return -np.where(self.exponential, np.sign(spread), spread / self.spread_scale) / self.spread_scale


class Yielding:
    """A population that keeps its place relative to its people's mean and scatter while one of them moves.

    This is nearly the same as integrating it out. `x` is (person, chain, parameter), and is changed in place.
    """

    def __init__(self, population: Population, state: np.ndarray, x: np.ndarray) -> None:
        self.population, self.x = population, x
        self._free = population.centre_of.sum(axis=0)
        self._together = population.spread_of.T @ population.spread_of
        self._sums, self._squares = x.sum(axis=0), (x**2).sum(axis=0)
        prior = population.people_prior(state)
        mean, _, scatter = self._moments(self._sums, self._squares)
        self._ratio, self._offset = prior.precision**-0.5 / scatter, (prior.mean - mean) * prior.precision**0.5

    def _moments(self, sums: np.ndarray, squares: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        mean = self._free * sums / len(self.x)
        around = np.maximum(squares - mean * sums, 0)
        # Very few people say little about the spread.
        return mean, around, np.sqrt(around @ self._together + (1e-12 if len(self.x) > 3 else 1))

    def log_density(self, person: int, x: np.ndarray) -> np.ndarray:
        """Of all priors if `person` stood at each of (chain, ..., parameter), shared out over the parameters."""
        population, present, ties = self.population, self.x[person], self._together.sum(axis=0)
        sums, squares, ratio, offset = (
            values.reshape(len(x), *[1] * (x.ndim - 2), -1)
            for values in (self._sums - present, self._squares - present**2, self._ratio, self._offset)
        )
        mean, around, scatter = self._moments(sums + x, squares + x**2)
        spread, prior = ratio * scatter, population.centre_prior
        centre = mean + offset * spread - prior.mean @ population.centre_of
        size = spread / (population.spread_scale @ population.spread_of)
        of_spread = np.where(population.exponential @ population.spread_of, size, 0.5 * size**2) / ties
        of_people = (len(self.x) - self._free - 1 / ties) * np.log(spread) + 0.5 * around / spread**2
        return -of_people - of_spread - 0.5 * (prior.precision @ population.centre_of) * centre**2

    def move(self, person: int, x: np.ndarray) -> None:
        self._sums += x - self.x[person]
        self._squares += x**2 - self.x[person] ** 2
        self.x[person] = x

    @property
    def state(self) -> np.ndarray:
        mean, _, scatter = self._moments(self._sums, self._squares)
        spread, of = self._ratio * scatter, self.population.spread_of
        return np.hstack([(mean + self._offset * spread) @ self.population.centre_of.T, spread @ of.T / of.sum(axis=1)])
