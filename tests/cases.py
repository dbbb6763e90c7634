"""The cases of the model matrix, and awkward studies to run them on."""

import functools
from dataclasses import dataclass

import numpy as np
import pandas as pd

import moodkit as mk
from moodkit.engine.problem import bind
from moodkit.models.registry import get_model

LENGTHS = {"a": 5, "b": 40, "c": 41}
AMOUNTS = ["certain", "gamble_win", "gamble_loss", "outcome", "expected", "forgone"]
AMOUNTS += ["outcome_1", "outcome_2", "outcome_3"]
SLOTS = "slots:games=2,game_length=17,test=1,wheel=1,rating_every=1.5"
GAMBLES = "gambles:amounts=2+1+-1,probabilities=0.2+0.8,repeats=6"


@dataclass(frozen=True)
class Case:
    model: str
    step: float | None = None
    dense: bool = False
    """A rating on every trial, and nothing missing."""
    third_option: bool = False
    on: str = ""
    """The task, if not the model's usual one."""

    def __str__(self):
        return self.model + "-stepped" * bool(self.step) + "-dense" * self.dense + "-three" * self.third_option

    @property
    def task(self):
        if self.on:
            return self.on
        if get_model(self.model).labelled:
            return "selection:blocks=2,block_length=18,test=1"
        return f"lottery:trials=41,p_win=0.4,rating_every={1 if self.dense else 1.5}"

    @property
    def scale(self):
        return (0, 1, self.step) if self.step else (0, 1)


CASES = [
    Case("rutledge"),
    Case("rutledge:published=true"),
    Case("rutledge:choices=true,drift=time", step=0.25),
    Case("rutledge:inputs=outcome+expected,response=beta,drift=block"),
    Case("leaky", dense=True),
    Case("leaky:asymmetry=true,reciprocal=true,expectation=true,drift=time+block-time"),
    Case("leaky:memory=last,published=true"),
    Case("leaky:memory=none,persistence=false"),
    Case("rl-affect"),
    Case("rl-affect:published=true"),
    Case("rl-affect:rates=single,drift=none", third_option=True),
    Case("rl-affect:memory=lags,value=after,drift=time+block-time"),
    Case("mood-bias", on=SLOTS),
    Case("mood-bias:published=true,mood=no-bias", on=SLOTS),
    Case("mood-bias:bias=additive,bounded=false,unit=2,fix.beta=3,prior.eta_mood=uniform:0.1:0.5"),
    Case("mood-bias:mood=none,fix.noise=0.2,persistence=false", on=SLOTS),
    Case("advantage"),
    Case("advantage:learning=momentum", on="bandit:arms=3,trials=41,feedback=full"),
    Case("advantage:learning=mood,estimators=td+pwrd,persistence=false", on=GAMBLES),
    Case("advantage:learning=mood-22,estimators=td,published=true", on=SLOTS),
    Case("affect-control:star=3,ltar=7,sensitivity=0.8", on=SLOTS),
    Case("affect-control:published=true", on="bandit:arms=2,trials=41,rewards=gaussian"),
]


@functools.cache
def _awkward(case):
    trials = mk.simulate(case.task, case.model, 3, seed=1, scale=case.scale).trials
    trials["participant"] = trials["participant"].map(dict(zip(("p001", "p002", "p003"), LENGTHS, strict=True)))
    trials = trials[trials["trial"] <= trials["participant"].map(LENGTHS)].reset_index(drop=True)
    rated = trials.index[trials["rating"].notna()]
    trials.loc[rated[6::11], "rating"], trials.loc[rated[9::13], "rating"] = 0.0, 1.0
    if case.third_option:
        trials["option_3"] = np.where(trials.index % 3 == 0, "Z", "")
    if case.dense:
        return trials
    trials.loc[rated[10::9], "rating"] = np.nan
    for name in {"choice", "chose_gamble", "outcome"} & set(trials):
        trials[name] = trials[name].mask(trials.index % 17 == 12)
    opening = trials[trials["participant"] == "c"].dropna(subset="rating").head(1).assign(trial=0, time=0.0)
    return pd.concat([trials, opening.filter(["participant", "trial", "time", "block", "question", "rating"])])


def awkward_trials(case):
    """5, 40 and 41 trials, with ratings on both ends, missed ratings and choices, and an opening rating."""
    return _awkward(case).reset_index(drop=True)


def problem_for(case, trials=None, layout=None):
    study = mk.read(awkward_trials(case) if trials is None else trials, scale=case.scale)
    return bind(study, get_model(case.model), layout=layout)
