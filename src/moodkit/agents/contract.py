"""What an agent declares. Arrays have an entry for each run on the last axis."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from moodkit.models.contract import State, Values
from moodkit.options import Configurable

Signals = dict[str, Array]


class Transition(NamedTuple):
    state: Any
    taken: Any
    """(action, run): marks the action."""
    reward: Any
    successor: Any
    terminated: Any
    """The successor has no future. After a truncation it still has one."""
    over: Any
    """Terminated or truncated."""
    next_legal: Any
    rewards: Any
    """What every action would have paid, or None."""


class Agent(Configurable):
    """`p` holds the options that are real numbers. Changing them needs no new compiled code."""

    @property
    def numbers(self) -> dict[str, float]:
        return {name: value for name, value in self.options.items() if isinstance(value, float)}

    def start(self, p: Values, n_states: int, n_actions: int, zero: Array) -> State:
        raise NotImplementedError

    def policy(self, p: Values, memory: State, state: Array, legal: Any) -> tuple[Array, Signals]:
        """Each action's probability."""
        raise NotImplementedError

    def learn(self, p: Values, memory: State, policy: Array, step: Transition) -> tuple[State, Signals]:
        """The signals include `mood`."""
        raise NotImplementedError

    def _shape(self) -> tuple:
        return type(self), *(value for value in self.options.values() if not isinstance(value, float))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Agent) and other._shape() == self._shape()

    def __hash__(self) -> int:
        return hash(self._shape())


def pick(policy: Array, uniform: Array) -> Array:
    ladder = list(policy)
    for k in range(1, len(ladder)):
        ladder[k] += ladder[k - 1]
    return sum((rung <= uniform * ladder[-1]).astype(jnp.int32) for rung in ladder[:-1]) + jnp.zeros(len(uniform), "i4")
