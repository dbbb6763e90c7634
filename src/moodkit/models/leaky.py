"""The leaky accumulators of Carrillo et al. (2026).

    f_t = (asymmetry outcome_t if outcome_t > 0, else outcome_t) + delta m_(t-1)
    m_t = baseline + sum over j <= t of gamma^(t - j) (w_outcome f_j + w_expected expected_j) + drift_t
    rating on -1..1 = tanh(m_t)

m_0 = baseline and the slope of tanh are reconstructed.
"""

from collections.abc import Collection, Mapping
from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array

from moodkit.data.study import Study
from moodkit.errors import InputError
from moodkit.models.contract import Column, Model, Size, State, Trial, Values
from moodkit.models.parameters import POSITIVE, Parameter, Prior, logistic, rate, weight
from moodkit.options import option


class Leaky(Model):
    """Mood is a fading sum of feedback, and may colour how the next feedback feels."""

    name = "leaky"
    source = "Carrillo et al. (2026)"
    citation = "Carrillo et al. (2026). PLOS Computational Biology. doi:10.1371/journal.pcbi.1014597."
    paper: ClassVar = {"response": "gaussian", "persistence": False}
    cohort: ClassVar = {
        "baseline": (0.1, 0.3),
        "w_outcome": (0.15, 0.07),
        "w_expected": (-0.05, 0.05),
        "gamma": (0, 0.7),
    }
    drift_sd = 0.5

    asymmetry = option(False, "positive outcomes have their own weight")
    reciprocal = option(False, "mood changes how feedback is perceived")
    expectation = option(False, "expected outcomes also accumulate")
    memory = option("leaky", "the controls keep only the last outcome, or none", "last", "none")

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        if self.memory == "none" and (self.asymmetry or self.reciprocal or self.expectation):
            raise InputError("memory=none ignores outcomes, so asymmetry, reciprocal and expectation cannot apply.")

    def columns(self, available: Collection[str]) -> list[Column]:
        expected = [Column("expected", "the outcome that was expected")] if self.expectation else []
        return [Column("outcome", "the feedback; 0 and 1 are read as -1 and +1", signed=True), *expected]

    def parameters(self, size: Size) -> list[Parameter]:
        found = [Parameter("baseline", "mood when nothing has happened", Prior(0, 0.75, 0.5), per_question=True)]
        if self.memory != "none":
            found.append(weight("w_outcome", "effect of one unit of feedback", size("outcome"), 0.4))
        if self.expectation:
            found.append(weight("w_expected", "effect of one unit of expected outcome", size("expected"), 0.4))
        if self.memory == "leaky":
            found.append(rate("gamma", "share of an event's effect that is left one trial later", per_question=True))
        if self.reciprocal:
            meaning = "shift in perceived feedback per unit of mood"
            prior, unit = Prior(0, 0.5, 0.4), size("outcome")
            found.append(Parameter("delta", meaning, prior, unit=unit, per_question=True, search=True))
        if self.asymmetry:
            meaning = "how much more a positive outcome counts"
            found.append(Parameter("asymmetry", meaning, Prior(0, 0.5, 0.4), POSITIVE, per_question=True))
        return found

    def constants(self, size: Size) -> dict[str, float]:
        """The values at which each part of the full model drops out."""
        return {"w_outcome": 0.0, "gamma": 0.0}

    def start(self, p: Values, trial: Trial) -> State:
        return {"mood": p.baseline, "perceived": 0.0, "_level": p.baseline}

    def update(self, p: Values, state: State, trial: Trial) -> State:
        perceived = trial.outcome
        if self.asymmetry:
            perceived = jnp.where(perceived > 0, p.asymmetry * perceived, perceived)
        if self.reciprocal:
            perceived += p.delta * state["mood"]
        level = p.baseline + p.gamma * (state["_level"] - p.baseline) + p.w_outcome * perceived
        if self.expectation:
            level += p.w_expected * trial.expected
        return {"mood": level + trial.drift, "perceived": perceived, "_level": level}

    def mood(self, p: Values, state: State) -> Array:
        return state["_level"]

    def link(self, mood: Array) -> Array:
        return logistic(2 * mood)  # (tanh + 1) / 2

    def derived(self, p: Values) -> dict[str, Any]:
        return {"loop_gain": p.gamma + p.delta * p.w_outcome} if self.reciprocal else {}

    def inspect(self, study: Study, columns: Mapping[str, np.ndarray]) -> list[str]:
        cautions = []
        if self.reciprocal:
            cautions.append(
                "After the first trials the data identify loop_gain (gamma + delta * w_outcome), not gamma and "
                "delta apart. Mood is stable only where it is below 1 in size."
            )
        outcome = columns["outcome"]
        if self.asymmetry and len(np.unique(outcome[~np.isnan(outcome)])) <= 2:
            cautions.append(
                "With binary outcomes, asymmetry cannot be identified together with reciprocity."
                if self.reciprocal
                else "With binary outcomes, asymmetry is identified only by the first few trials."
            )
        return cautions
