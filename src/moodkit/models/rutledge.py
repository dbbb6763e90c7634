"""Momentary happiness (Rutledge, Skandali, Dayan & Dolan, 2014).

    CR = certain on a safe choice;  EV = p win + (1 - p) loss and RPE = outcome - EV on a gamble;  otherwise 0
    mood_t = baseline + sum over j <= t of gamma^(t - j) (w_certain CR_j + w_ev EV_j + w_rpe RPE_j)

A rating follows its trial's outcome. Choices follow prospect theory, with amounts in typical stakes.
"""

from collections.abc import Collection, Mapping
from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array

from moodkit.data.study import Study
from moodkit.data.table import column_key
from moodkit.errors import InputError
from moodkit.models.contract import Column, Model, Size, State, Trial, Values
from moodkit.models.parameters import POSITIVE, Parameter, Prior, baseline, rate, weight
from moodkit.options import option

AMOUNTS = ("certain", "gamble_win", "gamble_loss")
GAMBLE = (
    Column("certain", "the safe option's amount"),
    Column("gamble_win", "the gamble's better amount"),
    Column("gamble_loss", "the gamble's worse amount, negative for a loss"),
    Column("chose_gamble", "1 for the gamble, 0 for the safe option"),
    Column("outcome", "the amount received"),
    Column("p_win", "the chance of the better amount, 0.5 if absent", optional=True),
)
READY_MADE = (Column("cr", "certain reward"), Column("ev", "expected value"), Column("rpe", "reward prediction error"))
WEIGHTS = dict(zip(("w_certain", "w_ev", "w_rpe"), READY_MADE, strict=True))
CHOOSER = (
    Parameter("risk_exponent", "curvature of utility; below 1 avoids risk in gains", Prior(0, 0.4, 0.3), POSITIVE),
    Parameter("loss_aversion", "how much more a loss counts than a gain", Prior(0.3, 0.7, 0.5), POSITIVE),
    Parameter("beta", "inverse temperature of choices, per typical stake", Prior(1.5, 1, 0.75), POSITIVE),
)


class Rutledge(Model):
    """Mood is a fading sum of certain rewards, expected values and prediction errors."""

    name = "rutledge"
    source = "Rutledge et al. (2014)"
    citation = (
        "Rutledge, R. B., Skandali, N., Dayan, P., & Dolan, R. J. (2014). A computational and neural model of "
        "momentary subjective well-being. PNAS, 111, 12252-12257."
    )
    paper: ClassVar = {"response": "gaussian", "persistence": False, "drift": "none"}
    cohort: ClassVar = {
        "baseline": (0.55, 0.12),
        "w_certain": (0.05, 0.03),
        "w_ev": (0.04, 0.025),
        "w_rpe": (0.08, 0.035),
        "gamma": (0.3, 0.8),
        "w_time": (-0.05, 0.1),
    }

    inputs = option("", "numeric columns to use instead of CR, EV and RPE, as a+b")
    choices = option(False, "also fit the choices, by prospect theory")

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        names = [column_key(name) for name in self.inputs.split("+")] if self.inputs else []
        if "" in names or len(set(names)) < len(names):
            raise InputError(f"Write inputs as different column names joined by +, not '{self.inputs}'.")
        self.weights = {f"w_{name}": Column(name, name) for name in names} or WEIGHTS

    def columns(self, available: Collection[str]) -> list[Column]:
        if self.inputs:
            return [*self.weights.values(), *(GAMBLE if self.choices else ())]
        complete = all(column.name in available for column in GAMBLE if not column.optional)
        ready_made = not complete and not self.choices and any(column.name in available for column in READY_MADE)
        return list(READY_MADE if ready_made else GAMBLE)

    def parameters(self, size: Size) -> list[Parameter]:
        stake = size(*AMOUNTS, "cr", "ev", "rpe")
        return [
            baseline(),
            *(
                weight(name, f"effect of one unit of {column.meaning}", size(column.name) if self.inputs else stake)
                for name, column in self.weights.items()
            ),
            rate("gamma", "share of an event's effect that is left one trial later", per_question=True),
            *(CHOOSER if self.choices else ()),
        ]

    def constants(self, size: Size) -> dict[str, float]:
        return {"stake": size(*AMOUNTS)}

    @property
    def choice_column(self) -> str | None:
        return "chose_gamble" if self.choices else None

    def for_simulation(self, available: Collection[str]) -> Model:
        model = super().for_simulation(available)
        return model.changed(choices=True) if "chose_gamble" in available else model

    def start(self, p: Values, trial: Trial) -> State:
        return {"mood": p.baseline} | ({} if self.inputs else {column.name: 0.0 for column in READY_MADE})

    def choose(self, p: Values, state: State, trial: Trial) -> list[Array]:
        def utility(amount: Array) -> Array:
            power = jnp.exp(p.risk_exponent * jnp.log(jnp.where(amount == 0, 1, jnp.abs(amount) / p.stake)))
            return jnp.where(amount < 0, -p.loss_aversion, amount > 0) * power

        gamble = _expectation(trial, utility(trial.gamble_win), utility(trial.gamble_loss))
        return [p.beta * utility(trial.certain), p.beta * gamble]

    def update(self, p: Values, state: State, trial: Trial) -> State:
        given = self.inputs or "cr" in trial
        events = {column.name: trial[column.name] for column in self.weights.values()} if given else _events(trial)
        effect = sum(p[name] * events[column.name] for name, column in self.weights.items())
        mood = p.baseline + p.gamma * (state["mood"] - p.baseline) + effect
        return {"mood": mood} | ({} if self.inputs else events)

    def inspect(self, study: Study, columns: Mapping[str, np.ndarray]) -> list[str]:
        if "chose_gamble" not in columns:
            return []
        chose, outcome = columns["chose_gamble"], columns["outcome"]
        made = ~np.isnan(chose)
        study.refuse(made & (chose != 0) & (chose != 1), "chose_gamble", lambda row: f"{chose[row]:g} is not 0 or 1")
        for name in AMOUNTS:
            needed = made if self.choices else chose == (name != "certain")
            study.refuse(needed & np.isnan(columns[name]), name, "the cell is empty, though a choice was made")
        if "p_win" in columns:
            chance = columns["p_win"]
            study.refuse((chance < 0) | (chance > 1), "p_win", "a probability lies between 0 and 1")
        pays = {name: np.isclose(outcome, columns[name], rtol=1e-3, atol=0) for name in AMOUNTS}
        possible = np.where(chose == 1, pays["gamble_win"] | pays["gamble_loss"], pays["certain"])
        study.refuse(
            made & ~np.isnan(outcome) & ~possible,
            "outcome",
            lambda row: f"the chosen option could not pay {outcome[row]:g}. Are losses stored without their sign?",
        )
        return []


def _expectation(trial: Trial, win: Array, loss: Array) -> Array:
    chance = jnp.where(trial.has("p_win"), trial.p_win, 0.5) if "p_win" in trial else 0.5
    return chance * win + (1 - chance) * loss


def _events(trial: Trial) -> dict[str, Array]:
    gambled = trial.chose_gamble
    ev = gambled * _expectation(trial, trial.gamble_win, trial.gamble_loss)
    return {
        "cr": jnp.where(trial.has("chose_gamble"), (1 - gambled) * trial.certain, 0),
        "ev": ev,
        "rpe": jnp.where(trial.has("outcome"), gambled * (trial.outcome - ev), 0),
    }
