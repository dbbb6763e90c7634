"""Sessions and traits as standardised places within Gaussian stand-ins for their posteriors.

Holding the places while the population moves carries everyone along. If the charts were exact, the population would
then move as if the people had been integrated out.
"""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from moodkit.engine.runtime import compiled
from moodkit.inference.atlas import gaussian
from moodkit.inference.hierarchy import Belief
from moodkit.inference.target import Normal


def log_volume(root: np.ndarray) -> np.ndarray:
    return np.log(root.diagonal(axis1=-2, axis2=-1)).sum(axis=-1)


@functools.cache
def _root_derivative() -> Callable[..., jax.Array]:
    def derivative(root: jax.Array, place: jax.Array, force: jax.Array) -> jax.Array:
        earlier, total = jnp.zeros_like(place), jnp.zeros_like(place)
        for j in range(root.shape[-1]):
            row, along, pushed = root[..., j, :], place[..., j, None], force[..., j, None] * root[..., j, :]
            earlier, total = earlier + pushed, total + row * (along * (earlier + pushed / 2) + row / 2)
        return total

    return compiled(derivative)


def _through_root(root: np.ndarray, place: np.ndarray, force: np.ndarray) -> np.ndarray:
    """The derivative of a Cholesky factor along a diagonal entry, together with that of its determinant."""
    with jax.enable_x64(True):
        return np.asarray(_root_derivative()(root, place, force))


class Transport:
    """Arrays are (session, chain, ...), and those of traits (person, chain, ...). All places start at 0."""

    def __init__(self, curvature: np.ndarray, pull: np.ndarray, person: np.ndarray) -> None:
        """A person's sessions are all here, and next to each other."""
        self.curvature, self.pull = curvature, pull
        opens = np.diff(person, prepend=-1) != 0
        self.first, self.person = np.flatnonzero(opens), opens.cumsum() - 1
        self.place, self.trait_place = np.zeros_like(pull), np.zeros_like(pull[self.first])

    def by_person(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.first)

    def frame(self, belief: Belief, root: np.ndarray | None = None) -> None:
        """Work out the Gaussians under this belief. `root` is that of the sessions, if it is known."""
        self.belief, own = belief, belief.sessions
        self.root = gaussian(self.curvature, self.pull, own)[1] if root is None else root
        self.centre = np.vecmat(np.matvec(self.root, self.pull + own.precision * own.mean), self.root)
        if belief.traits:
            # How far a session's centre stays behind when its prior's mean moves.
            self.lag = self.root.mT @ (self.root @ self.curvature)
            known = self.by_person(own.precision[..., None] * self.lag)
            pull = self.by_person(own.precision * (self.centre - own.mean))
            self.trait_centre, self.trait_root = gaussian(known, pull, belief.traits)

    def locate(self, x: np.ndarray, prior: Normal) -> None:
        """Find the places of x. `prior` is the sessions', with their traits added."""
        if self.belief.traits:
            offset = (prior.mean - self.belief.sessions.mean)[self.first] - self.trait_centre
            precision = self.by_person(prior.precision[..., None] * self.lag)
            self.trait_place = np.matvec(
                self.trait_root, np.matvec(precision, offset) + self.belief.traits.precision * offset
            )
        self.put()
        offset = x - self.given_traits
        self.place, self.x = np.matvec(self.root, np.matvec(self.curvature, offset) + prior.precision * offset), x

    def put(self) -> np.ndarray:
        """The points that the places stand for."""
        self.prior, self.given_traits = self.belief.sessions, self.centre
        if self.belief.traits:
            self.trait = self.trait_centre + np.vecmat(self.trait_place, self.trait_root)
            shift = self.trait[self.person]
            self.prior = Normal(self.prior.mean + shift, self.prior.precision)
            self.given_traits = self.centre + shift - np.matvec(self.lag, shift)
        self.x = self.given_traits + np.vecmat(self.place, self.root)
        return self.x

    def _slopes(self, slope: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        force = np.matvec(self.root, slope + self.prior.gradient(self.x))
        drift = np.vecmat(force, self.root)
        return force, drift, self.prior.precision * (self.x - self.prior.mean + drift)

    def _trait_force(self, by_mean: np.ndarray, traits: Normal) -> np.ndarray:
        return np.matvec(self.trait_root, self.by_person(by_mean) + traits.gradient(self.trait))

    def trait_terms(self, value: np.ndarray, slope: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each person's log density, and its slope along their trait's place, given the log-likelihood's."""
        assert self.belief.traits
        height = self.by_person(value + self.prior.log_kernel(self.x)) + self.belief.traits.log_kernel(self.trait)
        return height, self._trait_force(self._slopes(slope)[2], self.belief.traits)

    def terms(self, value: np.ndarray, slope: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each chain's log density of the places; its slope along each session's mean, and each level's precision."""
        x, prior, traits, (force, drift, by_mean) = self.x, self.prior, self.belief.traits, self._slopes(slope)
        height = (value + prior.log_density(x) + log_volume(self.root)).sum(axis=0)
        by_precision = 0.5 / prior.precision - 0.5 * (x - prior.mean) ** 2 + drift * (prior.mean - self.given_traits)
        by_precision -= _through_root(self.root, self.place, force)
        if traits is None:
            return height, by_mean, by_precision.sum(axis=0)[:, None]
        root, place, person, force = self.trait_root, self.trait_place, self.person, self._trait_force(by_mean, traits)
        drift = np.vecmat(force, root)
        lagged = np.matvec(self.lag, drift[person])
        gap = self.centre - self.belief.sessions.mean - np.matvec(self.lag, self.trait_centre[person])
        by_precision += lagged * gap - _through_root(root[person] @ self.lag.mT, place[person], force[person])
        own = (
            0.5 / traits.precision - 0.5 * self.trait**2 - drift * self.trait_centre - _through_root(root, place, force)
        )
        height += (traits.log_density(self.trait) + log_volume(root)).sum(axis=0)
        return height, by_mean - prior.precision * lagged, np.stack([by_precision.sum(axis=0), own.sum(axis=0)], axis=1)
