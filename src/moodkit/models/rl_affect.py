"""Joint learning and affect (Dercon et al.).

    P(choice) = softmax(beta Q);  rpe = outcome - Q[choice];  Q[choice] += (alpha_gain if rpe >= 0 else alpha_loss) rpe
    A = gamma A + w_value Q[choice] + w_rpe rpe;  mean rating = logistic(baseline + A + drift)

Q[choice] is read before its update unless `value=after`. With `memory=lags`, A sums the trials since the question was
last asked, up to five, each lag with its own weights.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array

from moodkit.models.contract import Column, Model, Size, State, Trial, Values, add_at, lookup
from moodkit.models.parameters import POSITIVE, UNIT, UNIT_PROBIT, Parameter, Prior, logistic, rate, weight
from moodkit.options import option

LAGS = range(1, 6)
EVENTS = {"value": "the chosen option's value", "rpe": "prediction error"}

# People like the paper's 935, as (centre, spread) in the published form.
PUBLISHED_LEARNING = {
    "alpha": (-1.1, 0.5),
    "alpha_gain": (-1.05, 0.45),
    "alpha_loss": (-1.15, 0.7),
    "beta": (-0.95, 0.6),
}
PUBLISHED_AFFECT = {
    "baseline": {"happy": (0.25, 0.8), "confident": (-0.45, 1.0), "engaged": (0.6, 0.9)},
    "w_time": {"happy": (-0.6, 1.4), "confident": (-0.8, 1.7), "engaged": (-1.1, 2.0)},
    "w_value": {"happy": (0.19, 0.17), "confident": (0.21, 0.16), "engaged": (0.12, 0.12)},
    "w_rpe": {"happy": (0.13, 0.15), "confident": (0.17, 0.14), "engaged": (0.10, 0.09)},
    "gamma": {"happy": (-0.15, 0.55), "confident": (0.22, 0.45), "engaged": (0.15, 0.5)},
    "precision": {"happy": (3.2, 0.8), "confident": (3.0, 0.8), "engaged": (3.0, 0.8)},
}


class RlAffect(Model):
    """Q-learning drives choices, and its values and prediction errors drive ratings."""

    name = "rl-affect"
    source = "Dercon et al."
    citation = "Dercon et al. A joint reinforcement-learning and affect model; github.com/qdercon/pstpipeline."
    paper: ClassVar = {"response": "beta", "persistence": False, "drift": "time", "value": "after"}
    cohort: ClassVar = dict.fromkeys(("alpha", "alpha_gain", "alpha_loss"), (-1.8, 0.9)) | {"gamma": (0.1, 0.8)}
    labelled = True
    drift_sd = 1.5

    rates = option("dual", "separate learning rates for gains and losses, or one", "single")
    value = option("before", "whether affect reads the chosen value before or after its update", "after")
    memory = option("decay", "a forgetting factor, or weights for each lag since the last rating", "lags")

    def columns(self, available: Collection[str]) -> list[Column]:
        return [Column("outcome", "the feedback; 0 and 1 are read as -1 and +1", signed=True)]

    def parameters(self, size: Size) -> list[Parameter]:
        stake = size("outcome")
        rates = {"alpha_gain": " after a good surprise", "alpha_loss": " after a bad surprise"}
        found = [
            *(rate(name, f"learning rate{when}", mean=-1) for name, when in self._for_rates(rates).items()),
            Parameter("beta", "inverse temperature of choices", Prior(0.7, 1, 0.75), POSITIVE, 1 / stake),
            Parameter("baseline", "mood when nothing has happened, in logits", Prior(0, 1.5, 1), per_question=True),
            *(weight(f"w_{event}", f"effect of {meaning}", stake, 0.5) for event, meaning in EVENTS.items()),
        ]
        if self.memory == "decay":
            return [*found, rate("gamma", "share of an event's effect that is left one trial later", per_question=True)]
        for event in EVENTS:
            for lag in LAGS:
                meaning = f"how the weight at lag {lag} departs from the person's w_{event}"
                deviation = weight(f"d_{event}_{lag}", meaning, stake, 0.5)
                found.append(replace(deviation, deviation=f"w_{event}_lags"))
        return found

    def _for_rates(self, dual: dict[str, str]) -> dict[str, str]:
        return dual if self.rates == "dual" else {"alpha": ""}

    def adjust(self, parameter: Parameter) -> Parameter:
        if not self._as_published(parameter):
            return parameter
        prior = Prior(0, 1, 10, "exponential") if parameter.per_question else Prior(0, 1, 0.2)
        if parameter.name == "beta":
            return replace(parameter, prior=prior, range=UNIT_PROBIT, unit=10.0)
        return replace(
            parameter, prior=prior, range=UNIT_PROBIT if parameter.range == UNIT else parameter.range, unit=1.0
        )

    def _as_published(self, parameter: Parameter) -> bool:
        """The paper's priors are for hours and a Beta response; other clocks and responses keep the defaults."""
        others = {"noise", "persistence"} | (set() if "time" in self.drift else {"w_time"})
        return self.published and parameter.name not in others

    def typical(self, parameter: Parameter, question: str) -> tuple[float, float]:
        name = parameter.name
        if parameter.deviation or name == "w_block_time":
            return 0.0, 0.08
        if name in PUBLISHED_AFFECT and (parameter.range != UNIT or self.published):
            return PUBLISHED_AFFECT[name].get(question, PUBLISHED_AFFECT[name]["happy"])
        return PUBLISHED_LEARNING[name] if self._as_published(parameter) else super().typical(parameter, question)

    def start(self, p: Values, trial: Trial) -> State:
        history = {event: (0.0,) * (len(LAGS) - 1) for event in EVENTS} if self.memory == "lags" else {}
        return {"mood": p.baseline, "value": 0.0, "rpe": 0.0, "_q": trial.table(), "_history": history}

    def choose(self, p: Values, state: State, trial: Trial) -> list[Array]:
        return [p.beta * lookup(state["_q"], option) for option in trial.options]

    def update(self, p: Values, state: State, trial: Trial) -> State:
        value = lookup(state["_q"], trial.choice)
        rpe = jnp.where(trial.has("choice") & trial.has("outcome"), trial.outcome - value, 0)
        change = rpe * (p.alpha if self.rates == "single" else jnp.where(rpe >= 0, p.alpha_gain, p.alpha_loss))
        events = {"value": value + change if self.value == "after" else value, "rpe": rpe}
        history = {event: (events[event], *earlier) for event, earlier in state["_history"].items()}
        if self.memory == "lags":
            weights = self.derived(p)
            affect = sum(
                jnp.where(lag <= trial.since, weights[f"w_{event}_{lag}"] * history[event][lag - 1], 0)
                for event in EVENTS
                for lag in LAGS
            )
        else:
            affect = p.gamma * (state["mood"] - p.baseline) + p.w_value * events["value"] + p.w_rpe * rpe
        return events | {
            "mood": p.baseline + affect,
            "_q": add_at(state["_q"], trial.choice, change),
            "_history": {event: recent[:-1] for event, recent in history.items()},
        }

    def link(self, mood: Array) -> Array:
        return logistic(mood)

    def derived(self, p: Values) -> dict[str, Any]:
        lags = LAGS if self.memory == "lags" else ()
        return {f"w_{event}_{lag}": p[f"w_{event}"] + p[f"d_{event}_{lag}"] for event in EVENTS for lag in lags}

    def skipped(self, columns: Mapping[str, np.ndarray]) -> Any:
        return self.published & np.isnan(columns["choice"])

    def beta_ratings(self, ratings: np.ndarray, n_participants: int) -> np.ndarray:
        if not self.published or n_participants == 1:
            return super().beta_ratings(ratings, n_participants)
        return (ratings * (n_participants - 1) + 0.5) / n_participants
