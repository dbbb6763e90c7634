"""Walkers held at their places within their charts while traits or the population move."""

import numpy as np

from moodkit.inference.hierarchy import Belief, Hierarchy
from moodkit.inference.target import Normal
from moodkit.inference.transport import Transport
from moodkit.inference.walkers import Walkers, acceptance, jitter

TRAIT_LEAPS, TRAIT_STEP = 2, 0.7


class Carried:
    def __init__(self, walkers: Walkers, hierarchy: Hierarchy, belief: Belief, prior: Normal, root: np.ndarray) -> None:
        """`prior` and `root` are those of the walkers' last sweep."""
        chart, self.walkers, self.hierarchy = walkers.first_chart + walkers.label, walkers, hierarchy
        self.transport = Transport(walkers.curvature[chart], walkers.pull[chart], hierarchy.person[walkers.people])
        self.transport.frame(belief.of(walkers.people), root)
        self.transport.locate(walkers.x, prior)
        self.value, self.slope = walkers.value, walkers.slope

    def _evaluate(self) -> None:
        self.value, self.slope = self.walkers.lanes.value_and_gradient(self.transport.put())

    def _gated(self) -> tuple[np.ndarray, np.ndarray]:
        gate, gate_slope = self.walkers.gate(self.transport.x)
        return self.value + gate, self.slope + gate_slope

    def move_traits(self, rng: np.random.Generator) -> None:
        """Hamiltonian Monte Carlo on each person's trait, which carries their sessions along."""
        transport, start = self.transport, self.transport.trait_place
        momentum, step = rng.standard_normal(start.shape), TRAIT_STEP * jitter(rng, (*start.shape[:2], 1))
        height, force = transport.trait_terms(*self._gated())
        before = height - 0.5 * np.vecdot(momentum, momentum)
        for leap in range(TRAIT_LEAPS):
            momentum += (step if leap else 0.5 * step) * force
            transport.trait_place = transport.trait_place + step * momentum
            self._evaluate()
            height, force = transport.trait_terms(*self._gated())
        momentum += 0.5 * step * force
        accept = rng.random(height.shape) < acceptance(height - 0.5 * np.vecdot(momentum, momentum) - before)
        self.finish(accept[transport.person])
        transport.trait_place = np.where(accept[..., None], transport.trait_place, start)
        transport.put()
        self.value, self.slope = self.walkers.value, self.walkers.slope

    def move_to(self, belief: Belief) -> "Carried":
        self.transport.frame(belief.of(self.walkers.people))
        self._evaluate()
        return self

    def terms(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        height, by_mean, by_precision = self.transport.terms(*self._gated())
        return height, self.hierarchy.along_locations(self.walkers.people, by_mean), by_precision

    def finish(self, accept: np.ndarray) -> None:
        self.walkers.adopt(accept, self.transport.x, self.value, self.slope)
