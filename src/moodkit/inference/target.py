"""All that inference needs to know about a model and its data."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from moodkit.engine.layout import Structure


class Lanes(Protocol):
    def parts(self, x: np.ndarray) -> np.ndarray: ...

    def parts_and_gradient(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...

    def value_and_gradient(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...

    def rated_moods(self, x: np.ndarray) -> np.ndarray: ...


class Target(Protocol):
    """A log-likelihood for each of `n_sessions` people, who are independent given their parameters."""

    n_sessions: int
    structure: Structure

    @property
    def nudge(self) -> float:
        """A step for finite differences that suits the likelihood's precision."""
        ...

    @property
    def light(self) -> bool:
        """So quick to evaluate that sharing an iteration among cores would cost more than it saves."""
        ...

    def bind(self, sessions: np.ndarray) -> Lanes: ...

    def link_slope(self, moods: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True)
class Normal:
    """Independent Normal priors on a person's parameters. A precision of 0 is flat."""

    mean: np.ndarray
    precision: np.ndarray

    def of(self, sessions: np.ndarray) -> "Normal":
        """For some of the sessions, if the mean is (session, chain, parameter)."""
        return Normal(self.mean[sessions], self.precision) if self.mean.ndim == 3 else self

    def log_kernel(self, x: np.ndarray) -> np.ndarray:
        return -0.5 * np.vecdot(self.precision, (x - self.mean) ** 2)

    def log_density(self, x: np.ndarray) -> np.ndarray:
        return self.log_kernel(x) + 0.5 * np.log(self.precision / (2 * np.pi)).sum(axis=-1)

    def gradient(self, x: np.ndarray) -> np.ndarray:
        return self.precision * (self.mean - x)


def copies(people: np.ndarray, count: int) -> np.ndarray:
    return np.repeat(people[:, None], count, axis=1)


def portions(people: np.ndarray, most: int, fewest: int = 2) -> list[np.ndarray]:
    """Pieces of work for the cores. They depend on the data alone, so results do not depend on the machine."""
    if len(people) > most:
        return [people[start : start + most] for start in range(0, len(people), most)]
    return np.array_split(people, min(fewest, len(people)))


def on_eigenvalues(matrix: np.ndarray, change: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * change(values)[..., None, :]) @ vectors.mT


def diagonal(values: np.ndarray) -> np.ndarray:
    return values[..., None] * np.eye(values.shape[-1])
