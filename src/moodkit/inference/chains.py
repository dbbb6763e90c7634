"""One iteration of the exact hierarchical sampler, for all chains at once."""

import heapq
from collections.abc import Sequence

import numpy as np

from moodkit.engine.runtime import in_parallel
from moodkit.inference.atlas import Atlas
from moodkit.inference.carrying import Carried
from moodkit.inference.hierarchy import Belief, Hierarchy
from moodkit.inference.leaping import Candidates, Leaper, leap
from moodkit.inference.target import Target, portions
from moodkit.inference.walkers import Walkers, acceptance, jitter

PEOPLE_A_TASK = 128
LEAPERS_A_TASK = 32
WINDING_A_TASK = 32
POPULATION_LEAPS = 3
CAREFUL_SHARE = 0.1
MOST_BOUNCES = 100
OVERSHOOT = 1.45


class Chains:
    """`state` is the population's (chain, state); `x` is (person, chain, parameter)."""

    def __init__(
        self, target: Target, hierarchy: Hierarchy, state: np.ndarray, x: np.ndarray, atlases: Sequence[Atlas]
    ) -> None:
        self.hierarchy, self.state, self.atlases = hierarchy, state, list(atlases)
        # Ridged people cost far more than the others, so they are dealt out evenly.
        person, visits = hierarchy.person, np.bincount(hierarchy.person)
        order = np.argsort(np.bincount(person, [-len(atlas) - 100 * atlas.ridged for atlas in atlases]), kind="stable")
        winding = np.bincount(person, [atlas.winding for atlas in atlases])[order] > 0
        fewest, kinds = 1 if target.light else 2, ((~winding, PEOPLE_A_TASK), (winding, WINDING_A_TASK))
        tasks = [task for own, most in kinds for task in _dealt(order[own], visits, most, fewest)]
        self.groups = [Walkers(target, people, x[people], [atlases[k] for k in people]) for people in tasks]
        self.free = hierarchy.grouping.held is None
        hard = np.flatnonzero([atlas.ridged and self.free for atlas in atlases])
        self.leapers = in_parallel(
            lambda people: Leaper(target, people, [atlases[k] for k in people], len(state)),
            portions(hard, LEAPERS_A_TASK, fewest) if len(hard) else [],
        )
        self.target = target
        self._unsort = np.argsort(np.concatenate(tasks))
        self.root = np.diag(hierarchy.widths(state.mean(axis=0)))
        self.log_step = np.log(0.3)
        self._met: list[tuple[np.ndarray, np.ndarray]] = []

    def gather(self, name: str) -> np.ndarray:
        return np.concatenate([getattr(group, name) for group in self.groups])[self._unsort]

    @np.errstate(all="ignore")
    def advance(self, rng: np.random.Generator, adapt: float = 0.0) -> None:
        """Draw the population given the people, the people given the population, then move both together."""
        x = self.gather("x")
        if self.leapers:
            self._leap(rng, x)
        if self.free:
            self.state = self.hierarchy.redraw(rng, self.state, x)
        belief = self.hierarchy.belief(self.state)
        priors, careful = self.hierarchy.priors(rng, belief, x), rng.random() < CAREFUL_SHARE

        @np.errstate(all="ignore")
        def move_people(task: tuple[Walkers, np.random.Generator]) -> tuple[Carried, tuple]:
            group, stream = task
            if not np.array_equal(group.x, x[group.people]):
                group.place(x[group.people])
            prior = priors.of(group.people)
            root = group.sweep(stream, prior, jump=True, adapt=adapt, careful=careful)
            carried = Carried(group, self.hierarchy, belief, prior, root)
            if belief.traits:
                carried.move_traits(stream)
            return carried, carried.terms()

        moved = in_parallel(move_people, zip(self.groups, rng.spawn(len(self.groups)), strict=True))
        if self.free:
            self._move_together(rng, [carried for carried, _ in moved], [terms for _, terms in moved], adapt)

    def _leap(self, rng: np.random.Generator, x: np.ndarray) -> None:
        @np.errstate(all="ignore")
        def propose(task: tuple[Leaper, np.random.Generator]) -> Candidates:
            return task[0].propose(task[1], x[task[0].people])

        found = Candidates.joined(in_parallel(propose, zip(self.leapers, rng.spawn(len(self.leapers)), strict=True)))
        hierarchy, state = self.hierarchy, self.state.copy()
        # Effects and traits stay as they are, so what is left of each session has a flat hierarchy.
        own = hierarchy.priors(rng, hierarchy.belief(state), x).mean - hierarchy.centre(state) + 0 * x
        left, part = x - own, hierarchy.flat_part
        found.x -= own[found.people, :, None, None]
        state[:, part] = leap(rng, found, hierarchy.flat, state[:, part], left, self.target.structure)
        self.state, x[found.people] = state, (left + own)[found.people]

    def _field(self, state: np.ndarray, terms: list[tuple]) -> tuple[np.ndarray, np.ndarray]:
        height, by_location, by_precision = (np.sum(term, axis=0) for term in zip(*terms, strict=True))
        return height + self.hierarchy.log_prior(state), self.hierarchy.gradient(state, by_location, by_precision)

    def _move_together(
        self, rng: np.random.Generator, carried: list[Carried], terms: list[tuple], adapt: float
    ) -> None:
        """Hamiltonian Monte Carlo on the population, which carries the people along."""
        state, momentum = self.state, rng.standard_normal(self.state.shape)
        step = np.exp(self.log_step) * jitter(rng, (len(state), 1))
        height, force = self._field(state, terms)
        before = height - 0.5 * np.vecdot(momentum, momentum)
        if adapt:
            self._met.append((state, force))
        for number in range(POPULATION_LEAPS):
            momentum += (step if number else 0.5 * step) * (force @ self.root.T)
            state, momentum = self._drift(state, momentum, step[:, 0])
            height, force = self._field(state, _carry(carried, self.hierarchy.belief(state)))
        momentum += 0.5 * step * (force @ self.root.T)
        chance = acceptance(height - 0.5 * np.vecdot(momentum, momentum) - before)
        accept = rng.random(len(chance)) < chance
        self.state = np.where(accept[:, None], state, self.state)
        for group in carried:
            group.finish(accept[None])
        self.log_step = np.clip(
            self.log_step + adapt * (chance.mean() - 0.65), np.log(0.1), np.log(2 / POPULATION_LEAPS)
        )

    def _drift(self, state: np.ndarray, momentum: np.ndarray, time: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Go straight on, and bounce where a spread reaches 0. Folding it back would bias a correlated metric."""
        first, chain = self.hierarchy.split(state)[0].shape[1], np.arange(len(state))
        for _ in range(MOST_BOUNCES):
            speed = momentum @ self.root
            until = np.where(speed < 0, -state / speed, np.inf)[:, first:]
            wall, bounces = first + until.argmin(axis=1), until.min(axis=1) < time
            spent = np.where(bounces, until.min(axis=1), time)
            state, time = state + spent[:, None] * speed, time - spent
            if not bounces.any():
                break
            normal = self.root.T[wall]
            momentum = momentum - (2 * bounces * speed[chain, wall] / np.vecdot(normal, normal))[:, None] * normal
        return np.where(bounces[:, None], np.nan, state), momentum

    @np.errstate(all="ignore")
    def retune(self) -> None:
        """Shape the population's steps by the forces met since the last call."""
        if not self.free:
            return
        (states, forces), self._met = map(np.concatenate, zip(*self._met, strict=True)), []
        scale = 1.25 * np.abs(forces - np.median(forces, axis=0)).mean(axis=0) + 1e-12
        correlation = np.nan_to_num(np.corrcoef((forces / scale).clip(-4, 4), rowvar=False))
        doubt = len(scale) / (len(scale) + len(forces) / 2)
        lower = np.linalg.cholesky((1 - doubt) * correlation + doubt * np.eye(len(scale)))
        self.root = np.linalg.inv(lower) / scale
        # What ranges further than one move can take it is held back by the people. Overshooting then gains most.
        reach = states[len(states) // 3 :].std(axis=0) / np.linalg.norm(self.root, axis=0)
        self.root *= np.clip(reach - 0.2, 1, OVERSHOOT)


def _dealt(people: np.ndarray, visits: np.ndarray, most: int, fewest: int) -> list[np.ndarray]:
    """Tasks of at most `most` sessions, where they allow it. A person's sessions stay together."""
    if not len(people):
        return []
    sizes = [len(task) for task in portions(np.arange(visits[people].sum()), most, fewest)]
    tasks: list[list[int]] = [[] for _ in sizes]
    emptiest, first = [(0.0, k) for k in range(len(sizes))], visits.cumsum() - visits
    for person in people:
        k = emptiest[0][1]
        if len(tasks[k]) + visits[person] > most and tasks[k]:  # A few sessions too many would cost a whole block.
            k, sizes, tasks = len(tasks), [*sizes, most], [*tasks, []]
        else:
            heapq.heappop(emptiest)
        tasks[k] += range(first[person], first[person] + visits[person])
        heapq.heappush(emptiest, (len(tasks[k]) / sizes[k], k))
    return [np.array(task) for task in tasks if task]


def _carry(carried: list[Carried], belief: Belief) -> list[tuple]:
    return in_parallel(np.errstate(all="ignore")(lambda group: group.move_to(belief).terms()), carried)
