"""The built-in environments. Their rules take NumPy or JAX arrays, with an entry for each run on the last axis."""

from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from moodkit.options import Configurable, option
from moodkit.tasks.bandit import MOST_ARMS, arm_means

MOVES = np.array([(-1, 0), (0, 1), (1, 0), (0, -1)])
"""Up, right, down and left, as changes in (row, column)."""


class Outcome(NamedTuple):
    successor: Any
    reward: Any
    terminated: Any
    rewards: Any = None
    """What every action would have paid, if that is shown."""
    truncated: Any = False


class World(Configurable):
    settings: ClassVar[dict[str, Any]] = {}
    """The agents' options that the source used here."""
    budget: ClassVar[dict[str, int]]
    """The source's number of steps or episodes."""
    limit: ClassVar[int] = 2**30
    """Steps after which an episode is truncated."""
    n_states: int
    n_actions: int
    starts: np.ndarray

    def secrets(self, rng: np.random.Generator, runs: int) -> np.ndarray:
        """What is drawn once for each run."""
        return np.zeros((0, runs))

    def luck(self, rng: np.random.Generator, steps: int, runs: int) -> np.ndarray:
        """What is drawn for each step, as (step, ..., run)."""
        return np.zeros((steps, 0, runs), np.float32)

    def begin(self, uniform: Any) -> Any:
        xp = uniform.__array_namespace__()
        return xp.asarray(self.starts)[xp.minimum(uniform * len(self.starts), len(self.starts) - 1).astype(xp.int32)]

    def legal(self, state: Any) -> Any:
        return True

    def step(self, secrets: Any, luck: Any, clock: Any, state: Any, action: Any) -> Outcome:
        """`clock` counts the run's earlier steps."""
        raise NotImplementedError

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and other.options == self.options

    def __hash__(self) -> int:
        return hash((type(self), *self.options.values()))


class GaussianBandit(World):
    """Arms with standard Normal means pay with Normal noise. Every pull is an episode."""

    name = "gaussian-bandit"
    settings: ClassVar = {"discount": 1.0, "trace": 0.0, "reset": False}
    budget: ClassVar = {"steps": 500}
    bernoulli: ClassVar = False
    n_states, starts = 1, np.zeros(1, np.int32)

    arms = option(10, "number of arms", minimum=2, maximum=MOST_ARMS)
    means = option("", "each arm's mean, joined by +; otherwise drawn for each run")
    feedback = option("partial", "the chosen arm's outcome is shown, or every arm's", "full")

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self.n_actions = len(self.secrets(np.random.default_rng(0), 1))

    def secrets(self, rng: np.random.Generator, runs: int) -> np.ndarray:
        return arm_means(rng, self, self.bernoulli, runs)

    def luck(self, rng: np.random.Generator, steps: int, runs: int) -> np.ndarray:
        shape = steps, self.n_actions if self.feedback == "full" else 1, runs
        return rng.random(shape, np.float32) if self.bernoulli else rng.standard_normal(shape, np.float32)

    def step(self, secrets: Any, luck: Any, clock: Any, state: Any, action: Any) -> Outcome:
        xp, full = action.__array_namespace__(), self.feedback == "full"

        def chosen(values: Any) -> Any:
            return xp.where(xp.arange(self.n_actions)[:, None] == action, values, 0).sum(axis=0)

        means = secrets if full else chosen(secrets)
        paid = (luck < means).astype(luck.dtype) if self.bernoulli else means + luck
        return Outcome(state, chosen(paid) if full else paid[0], state == 0, paid if full else None)


class BernoulliBandit(GaussianBandit):
    """Arms pay 1 with uniformly drawn chances. Every pull is an episode."""

    name = "bernoulli-bandit"
    bernoulli: ClassVar = True


class Maze(World):
    """Cells on a grid. A move into a wall leaves the agent where it is."""

    n_actions = len(MOVES)
    cells: list[tuple[int, int]]

    @property
    def n_states(self) -> int:  # type: ignore[override]
        return len(self.cells)

    @cached_property
    def successors(self) -> np.ndarray:
        """(state, action)"""
        number = {cell: k for k, cell in enumerate(self.cells)}
        return np.array([[number.get(tuple(cell + move), number[cell]) for move in MOVES] for cell in number], np.int32)

    def moved(self, state: Any, action: Any) -> Any:
        return action.__array_namespace__().asarray(self.successors.ravel())[state * self.n_actions + action]


class Gridworld(Maze):
    """Every step costs 1 until the goal at the top right, where one more step ends the episode.

    The goal is absorbing, so that step is a truncation: the agent learns from the goal's own value.
    """

    name = "gridworld"
    settings: ClassVar = {"discount": 0.9, "trace": 0.6, "initial_value": -8 / 9}
    budget: ClassVar = {"episodes": 100}
    limit = 100

    size = option(3, "cells along a side", minimum=2, maximum=20)

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self.cells, self.goal = (
            [(row, column) for row in range(self.size) for column in range(self.size)],
            self.size - 1,
        )
        self.starts = np.delete(np.arange(self.size**2, dtype=np.int32), self.goal)

    def legal(self, state: Any) -> Any:
        """No moves off the grid. The goal allows one action, which stays there."""
        xp, row, column = state.__array_namespace__(), state // self.size, state % self.size
        moves = xp.stack([row > 0, column < self.size - 1, row < self.size - 1, column > 0])
        return xp.where(state == self.goal, xp.arange(self.n_actions)[:, None] == 0, moves)

    def step(self, secrets: Any, luck: Any, clock: Any, state: Any, action: Any) -> Outcome:
        xp, there = action.__array_namespace__(), state == self.goal
        return Outcome(
            xp.where(there, state, self.moved(state, action)), xp.where(there, 0.0, -1.0), state < 0, None, there
        )


class TMaze(Maze):
    """Broekens' maze, reconstructed: a corridor of seven cells, and a stem of three that starts at its foot."""

    budget: ClassVar = {"steps": 6000}
    cells = [(0, column) for column in range(7)] + [(row, 3) for row in (1, 2, 3)]
    starts = np.array([9], np.int32)

    step_cost = option(0.0, "taken off the reward of every step")

    def prizes(self, clock: Any, cell: Any) -> Any:
        raise NotImplementedError

    def step(self, secrets: Any, luck: Any, clock: Any, state: Any, action: Any) -> Outcome:
        successor = self.moved(state, action)
        prize = self.prizes(clock, successor)
        return Outcome(successor, prize - self.step_cost, prize > 0)


class SwitchMaze(TMaze):
    """A reward of 1 at one end of a T-maze, which moves to the other end now and then."""

    name = "switch-maze"
    settings: ClassVar = {"discount": 0.7}

    period = option(1500, "steps between moves of the reward", minimum=1)

    def prizes(self, clock: Any, cell: Any) -> Any:
        return 1.0 * (cell == 6 * (clock // self.period % 2))


class CandyMaze(TMaze):
    """A small reward next to the junction of a T-maze, and a reward of 1 at its far end."""

    name = "candy-maze"
    settings: ClassVar = {"discount": 0.8}

    candy = option(0.25, "the small reward", minimum=1e-9)

    def prizes(self, clock: Any, cell: Any) -> Any:
        return 1.0 * (cell == 0) + self.candy * (cell == 4)


BUILT_IN = GaussianBandit, BernoulliBandit, Gridworld, SwitchMaze, CandyMaze
WORLDS: dict[str, type[World]] = {world.name: world for world in BUILT_IN}
