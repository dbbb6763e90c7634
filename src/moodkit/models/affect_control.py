"""Affect sets exploration (Broekens). `artificial_affect` has the equations for e.

    P(choice) = softmax((beta_min + e (beta_max - beta_min)) Q), with e from the trials before
    Q[choice] += alpha (outcome - Q[choice]);  mean rating = baseline + w_mood (e - 0.5) + drift, with e after the trial

The source gives e and its use. The learner, the windows' lengths and the rating are reconstructed.
"""

import copy
from collections.abc import Collection, Mapping
from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array

from moodkit.data.study import Study
from moodkit.models.artificial_affect import NEUTRAL, Windows, artificial_affect, inverse_temperature
from moodkit.models.contract import Column, Model, Size, State, Trial, Values, add_at, lookup
from moodkit.models.parameters import POSITIVE, Parameter, Prior, baseline, rate, weight
from moodkit.options import option


class AffectControl(Model):
    """Affect is recent reward against what one is used to, and decides how much one explores."""

    name = "affect-control"
    source = "Broekens (2007)"
    citation = "Broekens, J. (2007). Affect and learning: a computational analysis. PhD thesis, Leiden University."
    paper: ClassVar = {"response": "gaussian", "persistence": False, "drift": "none"}
    cohort: ClassVar = {
        "alpha": (-1.5, 0.8),
        "beta_min": (0.2, 0.6),
        "beta_max": (1.3, 0.6),
        "baseline": (0.55, 0.12),
        "w_mood": (0.2, 0.1),
        "w_time": (-0.05, 0.1),
    }
    labelled = True
    playing = False

    star = option(5, "trials in the short window of rewards", minimum=1, maximum=1000)
    ltar = option(40, "trials in the long window, of the short one's means", minimum=2, maximum=1000)
    sensitivity = option(1.0, "SDs from the usual at which affect reaches its extreme; the source's f", minimum=1e-6)

    def columns(self, available: Collection[str]) -> list[Column]:
        return [Column("outcome", "the reward")]

    def parameters(self, size: Size) -> list[Parameter]:
        prior, unit = Prior(0.7, 1, 0.75), 1 / size("outcome")
        return [
            rate("alpha", "learning rate", mean=-1),
            Parameter("beta_min", "inverse temperature of choices at the worst affect", prior, POSITIVE, unit),
            Parameter("beta_max", "inverse temperature of choices at the best affect", prior, POSITIVE, unit),
            baseline(),
            weight("w_mood", "effect of going from the worst affect to the best", 1, 0.4),
        ]

    def for_simulation(self, available: Collection[str]) -> Model:
        player = copy.copy(super().for_simulation(available))
        vars(player)["playing"] = True
        return player

    def prepare(self, study: Study, columns: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Recorded outcomes settle affect whatever the parameters, so a fit need not carry the windows along."""
        if self.playing:
            return {}
        rows = np.flatnonzero(~np.isnan(columns["outcome"]))
        affect, turn = np.full(len(study.owner), np.nan), pd.Series(rows).groupby(study.owner[rows]).cumcount()
        windows = Windows.empty(self.star, self.ltar, np.zeros(len(study.sessions)))
        playing = np.arange(len(study.sessions))
        for places in turn.groupby(turn).indices.values():
            now = rows[places]
            going_on, playing = np.searchsorted(playing, study.owner[now]), study.owner[now]
            windows = Windows(*(part[..., going_on] for part in windows))
            windows, affect[now] = artificial_affect(windows, columns["outcome"][now], self.sensitivity)
        return {"affect": affect}

    def start(self, p: Values, trial: Trial) -> State:
        windows = Windows.empty(self.star, self.ltar, jnp.zeros_like(trial.drift)) if self.playing else ()
        return {"mood": NEUTRAL, "value": 0.0, "rpe": 0.0, "_q": trial.table(), "_windows": windows}

    def choose(self, p: Values, state: State, trial: Trial) -> list[Array]:
        beta = inverse_temperature(state["mood"], p.beta_min, p.beta_max)
        return [beta * lookup(state["_q"], option) for option in trial.options]

    def update(self, p: Values, state: State, trial: Trial) -> State:
        paid, value = trial.has("outcome"), lookup(state["_q"], trial.choice)
        rpe, windows = jnp.where(paid, trial.outcome - value, 0), state["_windows"]
        moved, affect = artificial_affect(windows, trial.outcome, self.sensitivity) if windows else ((), trial.affect)
        return {"mood": jnp.where(paid, affect, state["mood"]), "value": value, "rpe": rpe} | {
            "_q": add_at(state["_q"], trial.choice, p.alpha * rpe),
            "_windows": jax.tree.map(lambda new, old: jnp.where(paid, new, old), moved, windows),
        }

    def mood(self, p: Values, state: State) -> Array:
        return p.baseline + p.w_mood * (state["mood"] - NEUTRAL)
