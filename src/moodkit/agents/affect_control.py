"""Broekens' Q-learners, whose artificial affect controls exploration or how much they imagine."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from moodkit.agents.contract import Agent, Signals, Transition
from moodkit.models.actor_critic import softmax_policy
from moodkit.models.artificial_affect import NEUTRAL, Windows, artificial_affect, inverse_temperature
from moodkit.models.contract import State, Values, add_at, lookup
from moodkit.options import option


class AffectAgent(Agent):
    """Q-learning in which good affect means greedy choices, or imagining only the best actions."""

    name = "affect-control"

    exploration = option("affect", "what sets the inverse temperature: affect, 1 - affect, or beta", "inverse", "fixed")
    simulation = option("none", "which actions are imagined before a choice", "best", "half", "all", "affect")
    alpha = option(0.3, "learning rate", maximum=1)
    discount = option(0.99, "weight of the next state's value", maximum=1)
    initial_value = option(0.0, "of every action; a high one makes the agent try everything", minimum=-1e30)
    beta = option(48.0, "the fixed inverse temperature")
    beta_min = option(0.0, "inverse temperature at the worst affect")
    beta_max = option(256.0, "inverse temperature at the best affect")
    imagination = option(0.3, "how far an imagined outcome moves a value, for this choice only", maximum=1)
    star = option(50, "steps in the short window of rewards", minimum=1, maximum=10_000)
    ltar = option(400, "steps in the long window, of the short one's means", minimum=2, maximum=10_000)
    sensitivity = option(1.0, "SDs from the usual at which affect reaches its extreme; the source's f", minimum=1e-6)

    def implied(self) -> dict[str, Any]:
        return {"exploration": "fixed"} if "beta" in self.given else {}

    def start(self, p: Values, n_states: int, n_actions: int, zero: Array) -> State:
        table = jnp.zeros((n_states, n_actions, 1)) + zero
        hope = table + p.initial_value
        memory = {"q": hope, "allowed": table + 1, "reward": hope, "successor": table - 1, "affect": zero + NEUTRAL}
        return memory | {"windows": Windows.empty(self.star, self.ltar, zero)}

    def policy(self, p: Values, memory: State, state: Array, legal: Any) -> tuple[Array, Signals]:
        q, affect, signals = lookup(memory["q"], state), memory["affect"], {}
        if self.simulation != "none":
            q, signals["imagined"] = self._imagine(p, memory, state, q, legal)
        control = 1 - affect if self.exploration == "inverse" else affect
        beta = p.beta if self.exploration == "fixed" else inverse_temperature(control, p.beta_min, p.beta_max)
        return softmax_policy(beta * q, legal), signals

    def _imagine(self, p: Values, memory: State, state: Array, q: Array, legal: Any) -> tuple[Array, Array]:
        """The values after imagining the best few actions one step ahead, and how many those are."""
        legal, order = jnp.broadcast_to(legal, q.shape), jnp.arange(len(q))
        share = {"best": 0, "half": 0.5, "all": 1, "affect": 1 - memory["affect"]}[self.simulation]
        count = jnp.maximum(1, jnp.ceil(share * legal.sum(axis=0).astype(q.dtype)))
        ahead = (q[:, None] > q) | ((q[:, None] == q) & (order[:, None] < order)[..., None])
        best = jnp.where(memory["allowed"] > 0, memory["q"], -jnp.inf).max(axis=1)
        future = jnp.stack([lookup(best, successor) for successor in lookup(memory["successor"], state)])
        target = lookup(memory["reward"], state) + p.discount * future
        imagined = (ahead & legal[:, None]).sum(axis=0) < count
        return q + jnp.where(imagined, p.imagination * (target - q), 0), count

    def learn(self, p: Values, memory: State, policy: Array, step: Transition) -> tuple[State, Signals]:
        def toward(
            name: str, target: Array, rate: Any = 1, state: Array = step.state, where: Any = step.taken
        ) -> Array:
            return add_at(memory[name], state, jnp.where(where, rate * (target - lookup(memory[name], state)), 0))

        best = jnp.where(step.next_legal, lookup(memory["q"], step.successor), -jnp.inf).max(axis=0)
        windows, affect = artificial_affect(memory["windows"], step.reward, p.sensitivity)
        return {
            "q": toward("q", step.reward + jnp.where(step.terminated, 0, p.discount * best), p.alpha),
            "allowed": toward("allowed", step.next_legal, state=step.successor, where=~step.terminated),
            "reward": toward("reward", step.reward),
            "successor": toward("successor", jnp.where(step.terminated, -1, step.successor)),
            "affect": affect,
            "windows": windows,
        }, {"mood": affect}
