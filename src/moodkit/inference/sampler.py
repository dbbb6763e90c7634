"""The course of a run: find peaks, chart each person, tune, then draw until converged or the cap."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from moodkit.engine.runtime import in_parallel
from moodkit.inference.atlas import Atlas
from moodkit.inference.chains import Chains
from moodkit.inference.diagnostics import PEOPLE_SHARE, PERSON_RHAT, POPULATION_ESS, POPULATION_RHAT, rhat_and_ess
from moodkit.inference.optimise import Peaks, curvature
from moodkit.inference.population import Population
from moodkit.inference.scouting import scout
from moodkit.inference.target import Normal, Target, portions

PILOT = 40
TUNING = (20, 30, 50)
FIRST_CHECK = 250
STORED_NUMBERS = 60_000_000
Progress = Callable[[str, float], None]
"""Told what is being done, and the share of it that is done."""


@dataclass
class Draws:
    """Draws as (chain, ...). Memory is bounded: a full store keeps every other draw, and thins twice as much."""

    capacity: int
    thin: int = 1
    iterations: int = 0
    states: list[np.ndarray] = field(default_factory=list)
    people: list[np.ndarray] = field(default_factory=list)

    def add(self, chains: Chains) -> None:
        self.iterations += 1
        if self.iterations % self.thin == 0:
            self.states.append(chains.state)
            self.people.append(chains.gather("x").swapaxes(0, 1).astype(np.float32))
        if len(self.states) > self.capacity:
            self.states, self.people, self.thin = self.states[1::2], self.people[1::2], 2 * self.thin


@dataclass
class Sampler:
    target: Target
    population: Population
    seed: int
    n_chains: int
    progress: Progress
    warm_up: int = 0
    """Iterations whose draws were not kept."""
    surveys: int = 0
    chains: Chains = field(init=False)
    draws: Draws = field(init=False)

    def _rng(self, *occasion: int) -> np.random.Generator:
        """Randomness depends on the occasion alone, so a resumed run repeats an uninterrupted one."""
        return np.random.default_rng([self.seed, self.surveys, *occasion])

    def start(self, peaks: Peaks, bend: np.ndarray, prior: Normal) -> None:
        """A short pilot from each person's own peaks finds the population; then the chains are set apart."""
        best = peaks.x[:, 0]
        atlases = [Atlas.at_peak(x, matrix, prior) for x, matrix in zip(best, bend, strict=True)]
        state = np.tile(self.population.matching(best), (self.n_chains, 1))
        x = best[:, None] + 1e-3 * self._rng(0).standard_normal((len(best), self.n_chains, best.shape[1]))
        self.chains = Chains(self.target, self.population, state, x, atlases)
        states = self._tune((PILOT // 2, PILOT // 2), "Finding the population")
        self._survey(states, np.arange(len(best)), np.concatenate([peaks.x, self.chains.gather("x")[:, :4]], axis=1))

    def _tune(self, windows: tuple[int, ...], activity: str) -> np.ndarray:
        done, states = 0, []
        for number, length in enumerate(windows):
            for step in range(length):
                self.chains.advance(self._rng(1, self.warm_up), adapt=2 / (4 + step + done / 4) ** 0.8)
                self.warm_up += 1
                states.append(self.chains.state)
                self.progress(activity, (done + step) / sum(windows))
            done += length
            if number < len(windows) - 1:
                self.chains.retune()
        return np.concatenate(states[len(states) // 2 :])

    def _survey(self, states: np.ndarray, people: np.ndarray, known: np.ndarray) -> None:
        """Chart `people` under the population that `states` describe, restart the chains apart, and tune them."""
        self.surveys += 1
        priors = self.population.people_prior(states)
        wide = Normal(priors.mean.mean(axis=0), 1 / (1.3 * (1 / priors.precision).mean(axis=0) + priors.mean.var(axis=0)))
        atlases, x = self.chains.atlases, self.chains.gather("x")
        scouts, most_charts = EFFORT(len(people), self.surveys)
        finished = []

        def explore(some: np.ndarray) -> None:
            rng = self._rng(2, some[0])
            found, places = scout(
                rng, self.target, people[some], [atlases[k] for k in people[some]], known[some], wide, scouts, most_charts
            )
            x[people[some]] = rng.permutation(places, axis=1)[:, np.arange(self.n_chains) % scouts]
            for person, atlas in zip(people[some], found, strict=True):
                atlases[person] = atlas
            finished.extend(some)
            self.progress("Exploring each person's modes", len(finished) / len(people))

        in_parallel(explore, portions(np.arange(len(people)), 1024 // scouts))
        centre, spread = self.population.split(states)
        noise = 2 * self._rng(3).standard_normal((self.n_chains, states.shape[1]))
        shift, stretch = self.population.split(noise)
        state = np.hstack([
            centre.mean(axis=0) + centre.std(axis=0) * shift,
            spread.mean(axis=0) * np.exp((spread.std(axis=0) / spread.mean(axis=0)).clip(max=0.5) * stretch),
        ])
        self.chains = Chains(self.target, self.population, state, x, atlases)
        self._tune(TUNING, "Tuning")
        self.draws = Draws(int(np.clip(STORED_NUMBERS // x.size, 600, 4000)))

    def draw(self, count: int) -> None:
        for _ in range(count):
            self.chains.advance(self._rng(4, self.draws.iterations))
            self.draws.add(self.chains)


def EFFORT(n, surveys):
    return (128, 16) if n <= 32 else (64, 8) if n <= 128 else (16, 4)
