"""Mood as integrated advantage (Bennett, Davidson & Niv). `actor_critic` has the equations.

    A = weighted mean of the estimators available on the trial;  mood += eta_mood (A - mood)
    mean rating = baseline + w_mood mood + drift

The state is the set of options on offer, and every trial ends its episode. The policy is read before its update.
"""

from collections.abc import Collection, Mapping
from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array

from moodkit.data.study import Study
from moodkit.models.actor_critic import (
    LEARNING,
    actor_update,
    estimate_advantage,
    named_estimators,
    softmax_policy,
    weighted_mean,
)
from moodkit.models.contract import Column, Model, Size, State, Trial, Values, add_at, lookup, numbered, option_columns
from moodkit.models.parameters import POSITIVE, Parameter, Prior, baseline, rate, weight
from moodkit.options import option

FORGONE = Column("forgone", "what the other option paid, where shown; or outcome_1, outcome_2, ...", optional=True)


class Advantage(Model):
    """Mood is a running mean of how much better each action turned out than the person's usual choice would have."""

    name = "advantage"
    source = "Bennett, Davidson & Niv (2022)"
    citation = (
        "Bennett, D., Davidson, G., & Niv, Y. (2022). A model of mood as integrated advantage. Psychological Review, "
        "129, 513-541."
    )
    paper: ClassVar = {"response": "gaussian", "persistence": False, "drift": "none"}
    cohort: ClassVar = {
        "eta": (-1.2, 0.6),
        "eta_critic": (-1.5, 0.9),
        "eta_mood": (-0.4, 0.8),
        "odds_pwqd": (0, 1),
        "odds_pwrd": (0, 1),
        "baseline": (0.55, 0.12),
        "w_mood": (0.4, 0.15),
        "w_time": (-0.05, 0.1),
    }
    labelled = True
    contextual = True

    estimators = option("td+pwqd+pwrd", "any of these, joined by +; td alone is the prediction-error model")
    learning = option(LEARNING[0], "how the actor updates its preferences", *LEARNING[1:])

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self.used = named_estimators(self.estimators)

    def suited(self, study: Study) -> tuple[Model, list[str]]:
        shown = [column.name for column in self.columns(set(study.trials))[1:] if column.name in study.trials]
        if "estimators" in self.given or any((~np.isnan(study.numbers(name))).any() for name in shown):
            return super().suited(study)
        note = "There are no forgone outcomes (a column 'forgone', or outcome_1, outcome_2, ...), so PWRD is not used."
        return self.changed(estimators="td+pwqd"), [note]

    def columns(self, available: Collection[str]) -> list[Column]:
        each = [Column(name, "what that option paid", optional=True) for name in numbered("outcome", available)]
        needed = "pwrd" in self.used and "estimators" in self.given
        return [Column("outcome", "the reward"), *(each or [Column(FORGONE.name, FORGONE.meaning, not needed)])]

    def parameters(self, size: Size) -> list[Parameter]:
        stake, (first, *others) = size("outcome"), self.used
        # Real people range from a critic that never learns to one that knows only the last outcome.
        critic = [rate("eta_critic", "learning rate of values", mean=-1, spread=2.5)] * (self.used != ("pwrd",))
        odds = Prior(0, 1.5, 1.5)
        return [
            Parameter("eta", "the actor's learning rate", Prior(-1, 1.25, 1.5), POSITIVE, 1 / stake),
            *critic,
            rate("eta_mood", "share of mood that each advantage replaces", mean=-0.5),
            *(
                Parameter(f"odds_{name}", f"weight of {name} over that of {first}", odds, POSITIVE, geometric=True)
                for name in others
            ),
            baseline(),
            weight("w_mood", "effect of one unit of mood", stake, 0.5),
        ]

    def constants(self, size: Size) -> dict[str, float]:
        return {"eta_critic": 0.0, f"odds_{self.used[0]}": 1.0}

    def derived(self, p: Values) -> dict[str, Any]:
        total = sum(p[f"odds_{name}"] for name in self.used)
        return {f"weight_{name}": p[f"odds_{name}"] / total for name in self.used if len(self.used) > 1}

    def start(self, p: Values, trial: Trial) -> State:
        signals = dict.fromkeys(("mood", "value", "rpe", "advantage"), 0.0)
        return signals | {name: trial.table() for name in ("_theta", "_v", "_q", "_step")}

    def choose(self, p: Values, state: State, trial: Trial) -> list[Array]:
        return [lookup(state["_theta"], option) for option in trial.options]

    def update(self, p: Values, state: State, trial: Trial) -> State:
        options, taught = jnp.stack(trial.options), trial.has("choice") & trial.has("outcome")
        offered, taken, place = options >= 0, options == trial.choice, options.max(axis=0)
        policy = softmax_policy(jnp.stack(self.choose(p, state, trial)), offered)
        value, q = lookup(state["_v"], place), jnp.stack([lookup(state["_q"], option) for option in options])
        paid, seen = _outcomes(trial, taken)

        estimates = estimate_advantage(policy, taken, trial.outcome, 0, value, q, paid)
        available = {"td": trial.has("outcome"), "pwqd": taught, "pwrd": taught & (seen | ~offered).all(axis=0)}
        weights = {name: jnp.where(available[name], p[f"odds_{name}"], 0) for name in self.used}
        advantage, rpe = weighted_mean(estimates, weights), jnp.where(available["td"], estimates["td"], 0)

        trace, q_table = jnp.zeros_like(state["_theta"]), state["_q"]
        for k, option_k in enumerate(options):
            trace = add_at(trace, option_k, taken[k] - policy[k])
            q_table = add_at(q_table, option_k, jnp.where(taught & seen[k], p.eta_critic * (paid[k] - q[k]), 0))
        step, mood = actor_update(self.learning, p.eta, p.eta_mood, advantage, trace, state["mood"], state["_step"])
        return {"mood": mood, "value": value, "rpe": rpe, "advantage": advantage} | {
            "_theta": state["_theta"] + jnp.where(taught, step, 0),
            "_v": add_at(state["_v"], place, jnp.where(taught, p.eta_critic * rpe, 0)),
            "_q": q_table,
            "_step": jnp.where(taught, step, state["_step"]),
        }

    def mood(self, p: Values, state: State) -> Array:
        return p.baseline + p.w_mood * state["mood"]

    def inspect(self, study: Study, columns: Mapping[str, np.ndarray]) -> list[str]:
        offered = ~np.isnan([columns[name] for name in option_columns(columns)])
        if "forgone" in columns:
            many = (offered.sum(axis=0) > 2) & ~np.isnan(columns["forgone"])
            study.refuse(many, "forgone", "over two options were offered. Give outcome_1, outcome_2, ... instead")
        elif each := numbered("outcome", columns):
            study.require(f"outcome_{len(offered)}")
            for k, name in enumerate(each):
                gap = np.abs(columns[name] - columns["outcome"]) > 1e-3 * np.abs(columns["outcome"])
                study.refuse((columns["chosen"] == k) & gap, name, "this option was chosen, but 'outcome' differs")
        return []


def _outcomes(trial: Trial, taken: Array) -> tuple[Array, Array]:
    """What each option paid, and whether that was seen."""
    names = ["forgone" if "forgone" in trial else f"outcome_{k + 1}" for k in range(len(taken))]
    if names[0] not in trial:
        return jnp.where(taken, trial.outcome, 0), taken
    paid, shown = jnp.stack([trial[name] for name in names]), jnp.stack([trial.has(name) for name in names])
    return jnp.where(taken, trial.outcome, paid), taken | shown
