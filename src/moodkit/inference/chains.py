"""One iteration of the exact hierarchical sampler, for all chains at once."""

from collections.abc import Sequence

import numpy as np

from moodkit.engine.runtime import in_parallel
from moodkit.inference.atlas import Atlas
from moodkit.inference.leaping import Candidates, Leaper, leap
from moodkit.inference.population import Population
from moodkit.inference.target import Normal, Target, portions
from moodkit.inference.walkers import Carried, Walkers, acceptance, jitter

PEOPLE_A_TASK = 128
LEAPERS_A_TASK = 32
WINDING_A_TASK = 32
POPULATION_LEAPS = 3
CAREFUL_SHARE = 0.1


class Chains:
    """`state` is the population's (chain, state); `x` is (person, chain, parameter)."""

    def __init__(
        self, target: Target, population: Population, state: np.ndarray, x: np.ndarray, atlases: Sequence[Atlas]
    ) -> None:
        self.population, self.state, self.atlases = population, state, list(atlases)
        # Ridged people cost far more than the others, so they are dealt out evenly.
        order = np.argsort([-len(atlas) - 100 * atlas.ridged for atlas in atlases], kind="stable")
        winding = np.array([atlases[k].winding for k in order])
        tasks = [*_dealt(order[~winding], PEOPLE_A_TASK), *_dealt(order[winding], WINDING_A_TASK)]
        self.groups = [Walkers(target, people, x[people], [atlases[k] for k in people]) for people in tasks]
        hard = np.flatnonzero([atlas.ridged for atlas in atlases])
        self.leapers = in_parallel(
            lambda people: Leaper(target, people, [atlases[k] for k in people], len(state)),
            portions(hard, LEAPERS_A_TASK) if len(hard) else [],
        )
        self.target = target
        self._unsort = np.argsort(np.concatenate(tasks))
        spread = np.abs(population.split(state)[1]).mean(axis=0)
        guess = np.concatenate([population.centre_of @ (spread @ population.spread_of), spread]) / np.sqrt(len(x))
        self.root = np.diag(guess)
        self.log_step = np.log(0.3)
        self._forces: list[np.ndarray] = []

    def gather(self, name: str) -> np.ndarray:
        return np.concatenate([getattr(group, name) for group in self.groups])[self._unsort]

    @np.errstate(all="ignore")
    def advance(self, rng: np.random.Generator, adapt: float = 0.0) -> None:
        """Draw the population given the people, the people given the population, then move both together."""
        x = self.gather("x")
        if self.leapers:
            self._leap(rng, x)
        self.state = self.population.redraw(rng, self.state, x)
        prior, careful = self.population.people_prior(self.state), rng.random() < CAREFUL_SHARE

        @np.errstate(all="ignore")
        def move_people(task: tuple[Walkers, np.random.Generator]) -> tuple[Carried, tuple]:
            group, stream = task
            if not np.array_equal(group.x, x[group.people]):
                group.place(x[group.people])
            carried = Carried(group, prior, group.sweep(stream, prior, jump=True, adapt=adapt, careful=careful))
            return carried, carried.terms(prior)

        moved = in_parallel(move_people, zip(self.groups, rng.spawn(len(self.groups)), strict=True))
        self._move_together(rng, [carried for carried, _ in moved], [terms for _, terms in moved], adapt)

    def _leap(self, rng: np.random.Generator, x: np.ndarray) -> None:
        @np.errstate(all="ignore")
        def propose(task: tuple[Leaper, np.random.Generator]) -> Candidates:
            return task[0].propose(task[1], x[task[0].people])

        found = Candidates.joined(in_parallel(propose, zip(self.leapers, rng.spawn(len(self.leapers)), strict=True)))
        self.state = leap(rng, found, self.population, self.state, x, self.target.structure)

    def _field(self, state: np.ndarray, terms: list[tuple]) -> tuple[np.ndarray, np.ndarray]:
        height, by_mean, by_precision = (np.sum(term, axis=0) for term in zip(*terms, strict=True))
        return height + self.population.log_prior(state), self.population.gradient(state, by_mean, by_precision)

    def _move_together(
        self, rng: np.random.Generator, carried: list[Carried], terms: list[tuple], adapt: float
    ) -> None:
        """Hamiltonian Monte Carlo on the population, which carries the people along."""
        state, momentum = self.state, rng.standard_normal(self.state.shape)
        step = np.exp(self.log_step) * jitter(rng, (len(state), 1))
        height, force = self._field(state, terms)
        before = height - 0.5 * np.vecdot(momentum, momentum)
        if adapt:
            self._forces.append(force)
        for number in range(POPULATION_LEAPS):
            momentum += (step if number else 0.5 * step) * (force @ self.root.T)
            state = state + step * (momentum @ self.root)
            height, force = self._field(state, _carry(carried, self.population.people_prior(state)))
        momentum += 0.5 * step * (force @ self.root.T)
        chance = acceptance(height - 0.5 * np.vecdot(momentum, momentum) - before)
        accept = rng.random(len(chance)) < chance
        centre, spread = self.population.split(np.where(accept[:, None], state, self.state))
        self.state = np.concatenate([centre, np.abs(spread)], axis=-1)
        for group in carried:
            group.finish(accept)
        self.log_step = np.clip(
            self.log_step + adapt * (chance.mean() - 0.65), np.log(0.1), np.log(2 / POPULATION_LEAPS)
        )

    @np.errstate(all="ignore")
    def retune(self) -> None:
        """Shape the population's steps by the forces met since the last call."""
        forces, self._forces = np.concatenate(self._forces), []
        scale = 1.25 * np.abs(forces - np.median(forces, axis=0)).mean(axis=0) + 1e-12
        correlation = np.nan_to_num(np.corrcoef((forces / scale).clip(-4, 4), rowvar=False))
        doubt = len(scale) / (len(scale) + len(forces) / 2)
        lower = np.linalg.cholesky((1 - doubt) * correlation + doubt * np.eye(len(scale)))
        self.root = np.linalg.inv(lower) / scale


def _dealt(people: np.ndarray, most: int) -> list[np.ndarray]:
    if not len(people):
        return []
    sizes = [len(task) for task in portions(people, most)]
    turn = np.argsort(np.concatenate([np.arange(size) / size for size in sizes]), kind="stable")
    return np.split(people[np.argsort(turn)], np.cumsum(sizes)[:-1])


def _carry(carried: list[Carried], prior: Normal) -> list[tuple]:
    return in_parallel(np.errstate(all="ignore")(lambda group: group.move_to(prior).terms(prior)), carried)
