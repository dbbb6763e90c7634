"""The rules of Bennett, Davidson & Niv, shared by the `advantage` model and the agents.

Agents are on the last axis of every array, and actions on the first where there are two.
"""

from collections.abc import Mapping
from typing import Any

import jax.numpy as jnp
from jax import Array

from moodkit.errors import InputError

ESTIMATORS = ("td", "pwqd", "pwrd")
LEARNING = ("plain", "momentum", "mood", "mood-22")


def named_estimators(text: str) -> tuple[str, ...]:
    names = [name.strip().lower() for name in text.split("+")]
    if not set(names) <= set(ESTIMATORS) or len(set(names)) < len(names):
        raise InputError(f"Write estimators as some of {', '.join(ESTIMATORS)}, joined by +; not '{text}'.")
    return tuple(name for name in ESTIMATORS if name in names)


def softmax_policy(preferences: Array, legal: Any = True) -> Array:
    preferences = jnp.where(legal, preferences, -1e30)
    odds = jnp.exp(preferences - preferences.max(axis=0))
    return odds / odds.sum(axis=0)


def over_policy(policy: Array, taken: Array, own: Array, others: Array) -> Array:
    """(1 - pi[a]) own - sum over b != a of pi[b] others[b]"""
    return jnp.where(taken, 0, policy * (own - others)).sum(axis=0)


def estimate_advantage(
    policy: Array, taken: Array, reward: Array, future: Any, value: Array, q: Array, rewards: Array
) -> dict[str, Array]:
    """`future` is the discounted value of the next state, and `rewards` what every action would have paid."""
    return {
        "td": reward + future - value,
        "pwqd": over_policy(policy, taken, reward + future, q),
        "pwrd": over_policy(policy, taken, reward, rewards),
    }


def weighted_mean(estimates: Mapping[str, Array], weights: Mapping[str, Any]) -> Array:
    """Eq. 13. An estimator that is not available has the weight 0."""
    total = sum(weights.values())
    return sum(weight * estimates[name] for name, weight in weights.items()) / jnp.where(total > 0, total, 1)


def actor_update(
    learning: str, eta: Any, eta_mood: Any, advantage: Array, trace: Array, mood: Array, last_step: Any
) -> tuple[Array, Array]:
    """The step in the preferences, and the new mood. Momentum is 1 - `eta_mood`."""
    momentum, new_mood = 1 - eta_mood, mood + eta_mood * (advantage - mood)
    if learning in ("mood", "mood-22"):
        advantage = advantage + momentum / eta_mood * (new_mood if learning == "mood" else mood)
    step = eta * advantage * trace
    return step + momentum * last_step if learning == "momentum" else step, new_mood
