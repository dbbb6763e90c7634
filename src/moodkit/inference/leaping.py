"""Draw a hard person afresh: make many candidates, and pick one by its importance weight.

Given the shared parameters, each question is a problem of its own. So a few shared values are tried, with several
candidates for each question under each, and every combination is weighed at the price of one. The present point is
always among them, which makes the pick exact. The population yields to each candidate as it is weighed: otherwise a
mode far from the group and the wide spread that it needs would each wait for the other.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from moodkit.engine.layout import Structure
from moodkit.inference.atlas import Atlas
from moodkit.inference.hierarchy import Hierarchy
from moodkit.inference.mixture import Mixtures, fit_mixture, log_sum
from moodkit.inference.population import Yielding
from moodkit.inference.target import Target
from moodkit.inference.walkers import choose

SHARED_TRIES = 3
OWN_TRIES = 8
EXCHANGES = 10


@dataclass
class Candidates:
    """Arrays are (person, chain, shared try, own try, ...). The first try of both kinds is the present point."""

    people: np.ndarray
    x: np.ndarray
    log_weight: np.ndarray
    """Likelihood over proposal, for each question and then for what is shared."""

    @classmethod
    def joined(cls, parts: Sequence["Candidates"]) -> "Candidates":
        return cls(*(np.concatenate(arrays) for arrays in zip(*(vars(part).values() for part in parts), strict=True)))


class Leaper:
    def __init__(self, target: Target, people: np.ndarray, atlases: Sequence[Atlas], chains: int) -> None:
        part = target.structure.part
        self.people, self.shared, self.whole = people, np.flatnonzero(part < 0), target.structure.whole
        self.own = np.array([np.flatnonzero(part == k) for k in range(part.max() + 1)])
        rng = np.random.default_rng(0)
        fits = [
            fit_mixture(rng, atlas.samples[:, [*self.shared, *own]].astype(float))
            for atlas in atlases
            for own in self.own
        ]
        arrays = (np.reshape(each, (len(people), len(self.own), *each[0].shape)) for each in zip(*fits, strict=True))
        self.mixtures = Mixtures(next(arrays), next(arrays), next(arrays), len(self.shared))
        self.shape = (len(people), chains, SHARED_TRIES if len(self.shared) else 1, OWN_TRIES)
        self.lanes = target.bind(np.broadcast_to(people[:, None, None, None], self.shape))

    def propose(self, rng: np.random.Generator, present: np.ndarray) -> Candidates:
        (people, chains, tries, each), mixtures = self.shape, self.mixtures
        shared = mixtures.draw_shared(rng, chains * tries)
        shared[:, 0, ::tries] = present[..., self.shared]
        log_shared, log_chance = mixtures.given(shared)
        shared, log_chance = mixtures.repeated(shared, log_chance, each)
        own = mixtures.draw_own(rng, shared, log_chance)
        own[:, :, :: tries * each] = present[..., self.own].swapaxes(1, 2)
        x = np.empty((people, chains * tries * each, present.shape[-1]))
        x[..., self.shared], x[..., self.own] = shared[:, 0], own.swapaxes(1, 2)
        x = x.reshape(*self.shape, -1)
        log_proposal = np.hstack([mixtures.log_own(shared, own, log_chance), np.repeat(log_shared, each, -1)[:, None]])
        parts = self.lanes.parts(x)
        parts = np.stack([parts.sum(axis=-1), np.zeros(self.shape)], axis=-1) if self.whole else parts
        return Candidates(self.people, x, parts - log_proposal.mT.reshape(*self.shape, -1))


def _members(structure: Structure) -> np.ndarray:
    parts = structure.part.max() + 2
    return (structure.part[:, None] % parts == np.arange(parts)).astype(float)


def _picked(rng: np.random.Generator, x: np.ndarray, log_weight: np.ndarray, structure: Structure) -> np.ndarray:
    """From (..., shared try, own try, parameter) to (..., parameter)."""
    shape, x, log_weight = x.shape[:-3], x.reshape(-1, *x.shape[-3:]), log_weight.reshape(-1, *log_weight.shape[-3:])
    walker = np.arange(len(x))
    shared = choose(rng, log_weight[:, :, 0, -1] + log_sum(log_weight[..., :-1], axis=2).sum(axis=-1))
    own = choose(rng, log_weight[walker, shared].mT)[:, structure.part]
    return x[walker[:, None], shared[:, None], own, np.arange(x.shape[-1])].reshape(*shape, -1)


def leap(
    rng: np.random.Generator,
    found: Candidates,
    hierarchy: Hierarchy,
    state: np.ndarray,
    x: np.ndarray,
    structure: Structure,
) -> np.ndarray:
    """Update `x` in place, and return the new state. The hierarchy is a flat one."""
    members, yielding = _members(structure), Yielding(hierarchy.population, state, x)
    for person, tries, log_weight in zip(found.people, found.x, found.log_weight, strict=True):
        yielding.move(
            person, _picked(rng, tries, log_weight + yielding.log_density(person, tries) @ members, structure)
        )
    # Picking again costs no likelihood, and lets the whole group drift between ways of explaining the data.
    state = yielding.state
    for _ in range(EXCHANGES if 2 * len(found.people) > len(x) else 0):
        state = hierarchy.redraw(rng, state, x)
        prior = hierarchy.population.people_prior(state[:, None, None])
        penalty = (prior.precision * (found.x - prior.mean) ** 2).reshape(-1, x.shape[-1]) @ members
        x[found.people] = _picked(
            rng, found.x, found.log_weight - 0.5 * penalty.reshape(found.log_weight.shape), structure
        )
    return state
