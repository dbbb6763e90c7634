"""The course of a run: find peaks, chart each person, tune, then draw until converged or the cap."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from moodkit.engine.runtime import in_parallel
from moodkit.inference.atlas import Atlas
from moodkit.inference.chains import WINDING_A_TASK, Chains
from moodkit.inference.diagnostics import Convergence, rhat_and_ess
from moodkit.inference.hierarchy import Hierarchy
from moodkit.inference.optimise import Search, curvatures, find_peaks
from moodkit.inference.scouting import BRISK, FAIR, THOROUGH, rechart, scout
from moodkit.inference.target import Normal, Target, portions

PILOT = (20, 20)
TUNING = (15, 20, 25)
FIRST_CHECK = 150
PATIENCE = (100, 150, 200, 300, 500, 750)
"""The draws that must show a stall before each adaptation."""
LARGE = 256
STALLED, STALLED_IF_LARGE = 4, 24
"""A stall is a forecast of this many times the patience. A large study pays far more for adapting."""
STUCK = 35
"""Effective draws in all, below which a person is not moving."""
LITTLE_TRAVEL = 0.7
"""The mean squared move over the variance, which is 2 for independent draws."""
STORED_NUMBERS = 50_000_000
SLOW = 0.06
"""Effective draws per iteration below which a person gets more effort."""
Progress = Callable[[str, float], None]
"""Told what is being done, and the share of it that is done."""


@dataclass
class Draws:
    """Draws as (chain, ...). Memory is bounded: a full store keeps every other draw, and thins twice as much."""

    capacity: int
    thin: int = 1
    iterations: int = 0
    next_check: int = FIRST_CHECK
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
class Brief:
    """What a survey starts from."""

    states: np.ndarray
    people: np.ndarray
    known: np.ndarray
    """Points that are known to suit each of the people."""


@dataclass
class Sampler:
    """Its next piece of work is the survey in `brief` if there is one, else tuning if `draws` is None, else a draw."""

    target: Target
    hierarchy: Hierarchy
    seed: int
    n_chains: int
    progress: Progress = lambda activity, share: None
    discarded: int = 0
    """Iterations that went to warm-up."""
    adaptations: int = 0
    brief: Brief | None = None
    draws: Draws | None = None
    chains: Chains = field(init=False)

    def _rng(self, *occasion: int) -> np.random.Generator:
        """Randomness depends on the occasion alone, so a resumed run repeats an uninterrupted one."""
        return np.random.default_rng([self.seed, self.adaptations, *occasion])

    def start(self, prior: Normal) -> None:
        """A short pilot from each person's peak finds the population. The first survey sets the chains apart."""
        self.progress("Finding each person's peak", 0)
        # From a single start everyone could reach the same mode, and the population would look too narrow to leave it.
        searched = self.target.structure.searched
        starts = prior.mean + np.outer([-1.2, 0, 1.2], searched / np.sqrt(prior.precision))
        best = find_peaks(self.target, Search(starts, searched), prior, 30).x[:, 0]
        curvature = curvatures(self.target, best)
        atlases = [Atlas.at_peak(x, matrix, prior) for x, matrix in zip(best, curvature, strict=True)]
        state = np.tile(self.hierarchy.matching(best), (self.n_chains, 1))
        x = best[:, None] + 1e-3 * self._rng(0).standard_normal((len(best), self.n_chains, best.shape[1]))
        self.chains = Chains(self.target, self.hierarchy, state, x, atlases)
        states = self._tune(PILOT, "Finding the population")[0]
        self.brief = Brief(states, np.arange(len(best)), self.chains.gather("x")[:, :4])

    def run(
        self, max_draws: int, at_rest: Callable[[], None] = lambda: None, min_draws: int = 0
    ) -> tuple[Draws, Convergence]:
        """Draw until converged, or until each chain has `max_draws`. `at_rest` is called between pieces of work."""
        activity = "Sampling"
        while True:
            draws = self._warmed_up(at_rest)
            goal = min(max(draws.next_check, min_draws), max_draws)
            while draws.iterations < goal:
                at_rest()
                self.chains.advance(self._rng(4, draws.iterations))
                draws.add(self.chains)
                self.progress(activity, draws.iterations / goal)
            # When the population is given, the people's averages stand in for it.
            watched = draws.states if self.chains.free else [x.mean(axis=1) for x in draws.people]
            found = Convergence(*rhat_and_ess(np.stack(watched, axis=1)))
            last = draws.iterations >= max_draws
            if last or found.population_converged or found.shortfall > 2:
                found.person_rhat, found.person_ess = rhat_and_ess(np.stack(draws.people, axis=1))
            if last or found.converged:
                return draws, found
            activity = f"Sampling (R-hat {found.rhat.max():.3f}, ESS {found.ess.min():.0f})"
            draws.next_check = int(draws.iterations * np.clip(found.shortfall, 1.15, 1.5))
            self._adapt_if_stalled(draws, found, max_draws)

    def _warmed_up(self, at_rest: Callable[[], None]) -> Draws:
        if self.brief:
            at_rest()
            self._survey(self.brief)
            self.brief = None
        if not self.draws:
            at_rest()
            states, x = self._tune(TUNING if self.adaptations < 2 else TUNING[:1], "Tuning")
            if len(x) > LARGE and not self.adaptations:
                self._rechart(states, x)
            self.draws = Draws(int(np.clip(STORED_NUMBERS // self.chains.gather("x").size, 600, 4000)))
        return self.draws

    def _adapt_if_stalled(self, draws: Draws, found: Convergence, max_draws: int) -> None:
        """Learn from the draws so far, which become warm-up, when that should cost less than carrying on."""
        patience = PATIENCE[min(self.adaptations, len(PATIENCE) - 1)]
        stall = patience * (STALLED_IF_LARGE if self.target.n_sessions > LARGE else STALLED)
        if found.person_ess is None or found.shortfall < max(2, stall / draws.iterations):
            return
        # When everyone moves, however slowly, it is the group that is slow, and only more draws help.
        if self.adaptations > 1 and np.quantile(found.person_ess.min(axis=1), 0.01, method="lower") > STUCK:
            return
        if draws.iterations < patience or max(2 * draws.iterations, self.discarded) > max_draws:
            return
        rate = found.person_ess.min(axis=1) / (draws.iterations * self.n_chains)
        slow = np.flatnonzero(rate < (SLOW if self.adaptations else 2 * SLOW))
        if not len(slow):
            return
        self.adaptations, self.discarded, self.draws = self.adaptations + 1, self.discarded + draws.iterations, None
        rng, atlases = self._rng(5), self.chains.atlases
        history = np.concatenate([some[:, slow] for some in draws.people]).swapaxes(0, 1)
        for person, places in zip(slow, history, strict=True):
            atlases[person] = atlases[person].remembering(rng, places)
        known = history[:, rng.integers(history.shape[1], size=16)].astype(float)
        self.brief = Brief(np.concatenate(draws.states[len(draws.states) // 2 :]), slow, known)

    def _tune(self, windows: tuple[int, ...], activity: str) -> tuple[np.ndarray, np.ndarray]:
        """Returns the later states, and the later draws as (person, iteration, chain, parameter)."""
        done, states, x = 0, [], []
        for number, length in enumerate(windows):
            for step in range(length):
                self.chains.advance(self._rng(1, self.discarded), adapt=2 / (4 + step + done / 4) ** 0.8)
                self.discarded += 1
                states.append(self.chains.state)
                x.append(self.chains.gather("x"))
                self.progress(activity, (done + step) / sum(windows))
            done += length
            if number < len(windows) - 1:
                self.chains.retune()
        return np.concatenate(states[len(states) // 2 :]), np.stack(x[len(x) // 6 :], axis=1)

    def _rechart(self, states: np.ndarray, x: np.ndarray) -> None:
        """If a brisk survey left many people slow, chart everyone again and give the slowest longer paths."""
        before, prior = self.chains, self.hierarchy.overall(states.mean(axis=0))
        travel = ((np.diff(x, axis=1) ** 2).mean(axis=(1, 2)) / (x.var(axis=(1, 2)) + 1e-30)).min(axis=1)
        count = min((travel < LITTLE_TRAVEL).sum(), len(x) // 4) // WINDING_A_TASK * WINDING_A_TASK
        if not count:
            return

        def redraw(people: np.ndarray) -> list[Atlas]:
            atlases = [before.atlases[k] for k in people]
            return rechart(self._rng(6, people[0]), self.target, people, atlases, x[people], prior)

        atlases = [atlas for some in in_parallel(redraw, portions(np.arange(len(x)), 32)) for atlas in some]
        person = self.hierarchy.person
        for session in np.flatnonzero(np.isin(person, person[np.argsort(travel)[:count]])):
            atlases[session].winding = True
        self.chains = Chains(self.target, self.hierarchy, before.state, before.gather("x"), atlases)
        self.chains.root, self.chains.log_step = before.root, before.log_step
        self._tune(TUNING[:1], "Tuning")

    def _survey(self, brief: Brief) -> None:
        """Chart people under the population as it is known so far, and restart the chains apart."""
        people, priors = brief.people, self.hierarchy.overall(brief.states)
        variance = 1.3 * (1 / priors.precision).mean(axis=0) + priors.mean.var(axis=0)
        wide = Normal(priors.mean.mean(axis=0), 1 / variance)
        atlases, x = self.chains.atlases, self.chains.gather("x")
        # In a small study every person's modes matter to the population, and effort is cheap.
        effort = THOROUGH if len(people) <= 24 else FAIR if len(x) <= LARGE or self.adaptations else BRISK
        restart, finished = self.adaptations < 2, []

        def explore(some: np.ndarray) -> None:
            rng, who = self._rng(2, some[0]), people[some]
            found, places = scout(rng, self.target, who, [atlases[k] for k in who], brief.known[some], wide, effort)
            if restart:
                x[who] = rng.permutation(places, axis=1)[:, np.arange(self.n_chains) % effort.scouts]
            for person, atlas in zip(who, found, strict=True):
                atlases[person] = atlas.remembering(rng, atlases[person].samples) if self.adaptations else atlas
            finished.append(len(some))
            self.progress("Exploring each person's modes", sum(finished) / len(people))

        in_parallel(explore, portions(np.arange(len(people)), 1024 // effort.scouts))
        before = self.chains
        self.chains = Chains(
            self.target, self.hierarchy, self._dispersed(brief.states) if restart else before.state, x, atlases
        )
        if not restart:
            self.chains.root, self.chains.log_step = before.root, before.log_step

    def _dispersed(self, states: np.ndarray) -> np.ndarray:
        """Starting states twice as scattered as `states`."""
        centre, spread = self.hierarchy.split(states)
        shift, stretch = self.hierarchy.split(2 * self._rng(3).standard_normal((self.n_chains, states.shape[1])))
        relative = np.minimum(spread.std(axis=0) / spread.mean(axis=0), 0.5)
        return np.hstack(
            [centre.mean(axis=0) + centre.std(axis=0) * shift, spread.mean(axis=0) * np.exp(relative * stretch)]
        )
