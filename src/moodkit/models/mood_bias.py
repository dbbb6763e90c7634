"""Mood changes how rewards feel (Eldar & Niv, 2015).

    m = tanh(h);  perceived = outcome f^m;  d = perceived - v[choice]
    v[choice] += eta_value d;  h += eta_mood (d - h)
    P(choice) = softmax(beta v);  mean rating = baseline + w_mood m + drift

Reconstructed: the additive bias, outcome + k m; and that an outcome without a choice has the expectation 0.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array

from moodkit.data.study import Study
from moodkit.errors import InputError
from moodkit.models.contract import Column, Model, Size, State, Trial, Values, add_at, lookup
from moodkit.models.parameters import POSITIVE, Parameter, Prior, baseline, log_uniform, rate, uniform, weight
from moodkit.options import option

BLOWN_UP = 1e6
SATURATING = 5
PUBLISHED_RANGES = {
    "eta_value": uniform(0, 1),
    "eta_mood": uniform(0, 1),
    "beta": uniform(0, 20),
    "f": log_uniform(0.1, 10),
    "k": uniform(-2, 2),
}
PUBLISHED_PEOPLE = {"eta_value": (-0.8, 0.5), "eta_mood": (-0.8, 0.5), "beta": (0.3, 0.6), "f": (0.1, 0.4)}


class MoodBias(Model):
    """Prediction errors move mood, and mood in turn makes rewards feel larger or smaller."""

    name = "mood-bias"
    source = "Eldar & Niv (2015)"
    citation = (
        "Eldar, E., & Niv, Y. (2015). Interaction between emotional state and learning underlies mood instability. "
        "Nature Communications, 6, 6149."
    )
    paper: ClassVar = {"response": "none", "persistence": False, "drift": "none"}
    cohort: ClassVar = {
        "eta_value": (-1.5, 0.8),
        "eta_mood": (-1.2, 0.8),
        "beta": (1.2, 0.5),
        "f": (0.2, 0.5),
        "k": (0.2, 0.4),
        "baseline": (0.55, 0.12),
        "w_mood": (0.25, 0.1),
        "w_time": (-0.05, 0.1),
    }
    labelled = True
    ratings_optional = True

    mood_ = option("full", "the paper's controls: mood without its bias, and no mood", "no-bias", "none")
    bias = option("multiplicative", "outcome * f^mood, or outcome + k * mood", "additive")
    bounded = option(True, "mood is tanh of the recent prediction errors; otherwise they themselves, and can blow up")
    unit = option(1.0, "the outcome that counts as 1 for mood, such as 100 for cents", minimum=1e-12)

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        if self.mood_ != "full" and "bias" in given:
            raise InputError(f"mood={self.mood_} has no bias, so the option 'bias' cannot apply.")

    def columns(self, available: Collection[str]) -> list[Column]:
        return [Column("outcome", "the reward. Its units matter: the paper's are dollars")]

    def parameters(self, size: Size) -> list[Parameter]:
        stake = size("outcome")
        reach = min(stake / self.unit, 1) if self.bounded else stake / self.unit
        meaning = "factor by which the best mood magnifies a reward"
        f = Parameter("f", meaning, Prior(0, 0.7, 0.5), POSITIVE, search=True, geometric=True)
        k = Parameter("k", "what a unit of mood adds to a reward", Prior(0, 0.7, 0.5), unit=self.unit, search=True)
        moody = self.mood_ != "none"
        return [
            rate("eta_value", "learning rate of values", mean=-1),
            *[rate("eta_mood", "learning rate of mood", mean=-1)] * moody,
            *[f if self.bias == "multiplicative" else k] * (self.mood_ == "full"),
            Parameter("beta", "inverse temperature of choices", Prior(1, 1, 0.75), POSITIVE, 1 / stake),
            baseline(),
            *[weight("w_mood", "effect of one unit of mood", reach, 0.5)] * moody,
        ]

    def constants(self, size: Size) -> dict[str, float]:
        """The values at which each part of the full model drops out."""
        return {"eta_mood": 0.0, "w_mood": 0.0, "f": 1.0, "ceiling": BLOWN_UP * size("outcome")}

    def adjust(self, parameter: Parameter) -> Parameter:
        if not (self.published and parameter.name in PUBLISHED_RANGES):
            return parameter
        unit = {"beta": 1 / self.unit, "k": self.unit}.get(parameter.name, 1.0)
        return replace(parameter, prior=Prior(0, 1, 0.75), range=PUBLISHED_RANGES[parameter.name], unit=unit)

    def typical(self, parameter: Parameter, question: str) -> tuple[float, float]:
        usual = super().typical(parameter, question)
        return PUBLISHED_PEOPLE.get(parameter.name, usual) if self.published else usual

    def start(self, p: Values, trial: Trial) -> State:
        signals = dict.fromkeys(("mood", "value", "rpe", "perceived", "rpe_no_mood", "rpe_from_mood"), 0.0)
        return signals | {"_h": 0.0, "_v": trial.table(), "_v_no_mood": trial.table()}

    def choose(self, p: Values, state: State, trial: Trial) -> list[Array]:
        return [p.beta * lookup(state["_v"], option) for option in trial.options]

    def update(self, p: Values, state: State, trial: Trial) -> State:
        value, plain_value = lookup(state["_v"], trial.choice), lookup(state["_v_no_mood"], trial.choice)
        perceived = jnp.where(trial.has("outcome"), self.perceive(p, trial.outcome, state["mood"]), 0)
        rpe = jnp.where(trial.has("outcome"), perceived - value, 0)
        plain_rpe = jnp.where(trial.has("outcome"), trial.outcome - plain_value, 0)
        h = state["_h"] + p.eta_mood * (rpe - state["_h"])
        return {"mood": self.feel(p, h), "value": value, "rpe": rpe, "perceived": perceived} | {
            "rpe_no_mood": plain_rpe,
            "rpe_from_mood": rpe - plain_rpe,
            "_h": h,
            "_v": add_at(state["_v"], trial.choice, p.eta_value * rpe),
            "_v_no_mood": add_at(state["_v_no_mood"], trial.choice, p.eta_value * plain_rpe),
        }

    def perceive(self, p: Values, outcome: Array, mood: Array) -> Array:
        return outcome + p.k * mood if self.bias == "additive" else outcome * jnp.exp(jnp.log(p.f) * mood)

    def gain(self, p: Values, reward: float) -> Any:
        """How much a little h adds to a perceived reward."""
        return (p.k if self.bias == "additive" else reward * np.log(p.f)) / self.unit

    def feel(self, p: Values, h: Array) -> Array:
        return jnp.tanh(h / self.unit) if self.bounded else jnp.where(jnp.abs(h) < p.ceiling, h / self.unit, jnp.nan)

    def mood(self, p: Values, state: State) -> Array:
        return p.baseline + p.w_mood * state["mood"]

    def inspect(self, study: Study, columns: Mapping[str, np.ndarray]) -> list[str]:
        paid = np.abs(columns["outcome"][np.nan_to_num(columns["outcome"]) != 0])
        if self.mood_ == "none" or not len(paid) or np.median(paid) <= SATURATING * self.unit:
            return []
        return [
            f"Outcomes are about {np.median(paid):.3g}, and mood-bias depends on their units: one such surprise can "
            "take mood to its extreme, and then a fit may never converge. The paper's were in dollars, mostly 0.25. "
            f"Say what counts as 1, as in mood-bias:unit={np.median(paid):.3g}."
        ]
