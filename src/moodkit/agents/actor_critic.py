"""The advantage actor-critic of Bennett, Davidson & Niv, with momentum or with mood."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from moodkit.agents.contract import Agent, Signals, Transition
from moodkit.errors import InputError
from moodkit.models.actor_critic import (
    LEARNING,
    actor_update,
    estimate_advantage,
    named_estimators,
    softmax_policy,
    weighted_mean,
)
from moodkit.models.contract import State, Values, add_at, lookup
from moodkit.options import numbers, option


class ActorCritic(Agent):
    """A softmax actor follows the critic's estimates of advantage, and mood is their running mean."""

    name = "actor-critic"

    learning = option("mood", "how the actor updates its preferences", *(name for name in LEARNING if name != "mood"))
    estimators = option("td", "any of td, pwqd and pwrd, joined by +; pwrd needs full feedback")
    weights = option("equal", "of the estimators: equal, precision, or numbers joined by +")
    eta = option(0.1, "the actor's learning rate")
    eta_critic = option(0.1, "learning rate of values", maximum=1)
    eta_mood = option(0.4, "learning rate of mood; momentum is 1 less this", minimum=1e-6, maximum=1)
    discount = option(0.99, "weight of the next state's value", maximum=1)
    trace = option(0.0, "share of the eligibility trace that is left one step later", maximum=1)
    initial_value = option(0.0, "of every state and action", minimum=-1e30)
    reset = option(True, "trace, momentum and mood start at 0 in every episode")

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self.used, written = named_estimators(self.estimators), self.estimators.lower().replace(" ", "").split("+")
        self.shares = dict.fromkeys(self.used, 1.0)
        if self.weights not in ("equal", "precision"):
            shares = numbers("weights", self.weights, 0, 1)
            if len(shares) != len(written) or not sum(shares):
                raise InputError(f"Give one weight for each of {self.estimators}, not '{self.weights}'.")
            self.shares = dict(zip(written, shares, strict=True))

    def start(self, p: Values, n_states: int, n_actions: int, zero: Array) -> State:
        """Tables that this agent does not need are left out: carrying them along would take most of its time."""
        table = jnp.zeros((n_states, n_actions, 1)) + zero
        memory: State = {"theta": table, "v": table[:, 0] + p.initial_value, "mood": zero}
        memory |= {"trace": table} if self.trace else {}
        memory |= {"step": table} if self.learning == "momentum" else {}
        memory |= {"q": table + p.initial_value} if "pwqd" in self.used else {}
        scatter = {"usual": dict.fromkeys(self.used, table), "variance": dict.fromkeys(self.used, zero + 1)}
        return memory | (scatter if self.weights == "precision" else {})

    def policy(self, p: Values, memory: State, state: Array, legal: Any) -> tuple[Array, Signals]:
        return softmax_policy(lookup(memory["theta"], state), legal), {}

    def learn(self, p: Values, memory: State, policy: Array, step: Transition) -> tuple[State, Signals]:
        if step.rewards is None and "pwrd" in self.used:
            raise InputError("pwrd needs every action's reward: a bandit with feedback=full, or info['rewards'].")
        paid, seen = (step.reward, step.taken) if step.rewards is None else (step.rewards, True)
        zero = jnp.zeros_like(memory["theta"])
        known = {"trace": zero, "step": zero, "q": zero} | memory
        value, q = lookup(memory["v"], step.state), lookup(known["q"], step.state)
        future = jnp.where(step.terminated, 0, p.discount * lookup(memory["v"], step.successor))
        estimates = estimate_advantage(policy, step.taken, step.reward, future, value, q, paid)
        precision = {name: 1 / (variance + 1e-12) for name, variance in memory.get("variance", {}).items()}
        advantage = weighted_mean(estimates, precision or self.shares)

        trace = add_at(p.trace * known["trace"], step.state, step.taken - policy)
        change, mood = actor_update(self.learning, p.eta, p.eta_mood, advantage, trace, memory["mood"], known["step"])
        passing = {"trace": trace, "step": change, "mood": mood}
        # An action that was not taken has no known successor, so it learns only where the episode ends anyway.
        learnt = step.taken | (seen & step.terminated)
        updated = {
            "theta": memory["theta"] + change,
            "v": add_at(memory["v"], step.state, p.eta_critic * estimates["td"]),
            "q": add_at(known["q"], step.state, jnp.where(learnt, p.eta_critic * (paid + future - q), 0)),
            **{name: jnp.where(step.over & self.reset, 0, now) for name, now in passing.items()},
            **(self._scatter(p, memory, step, estimates) if precision else {}),
        }
        signals = {name: estimates[name] for name in self.used} | {"mood": mood, "advantage": advantage}
        return {name: updated[name] for name in memory}, signals

    def _shape(self) -> tuple:
        return *super()._shape(), self.trace > 0

    def _scatter(self, p: Values, memory: State, step: Transition, estimates: Signals) -> State:
        """Each estimator's variance around its running mean for this state and action."""
        usual, variance = dict(memory["usual"]), dict(memory["variance"])
        for name in self.used:
            miss = jnp.where(step.taken, estimates[name] - lookup(usual[name], step.state), 0)
            usual[name] = add_at(usual[name], step.state, p.eta_critic * miss)
            variance[name] += p.eta_critic * ((miss**2).sum(axis=0) - variance[name])
        return {"usual": usual, "variance": variance}
