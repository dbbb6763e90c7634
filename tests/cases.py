"""The cases of the model matrix, and awkward studies to run them on."""

import functools
from dataclasses import dataclass

import numpy as np
import pandas as pd

import moodkit as mk
from moodkit.engine.problem import bind
from moodkit.inference.setup import person_prior
from moodkit.models.registry import get_model

LENGTHS = {"a": 5, "b": 40, "c": 41}
AMOUNTS = ["certain", "gamble_win", "gamble_loss", "outcome", "expected"]


@dataclass(frozen=True)
class Case:
    model: str
    step: float | None = None
    dense: bool = False
    """A rating on every trial, and nothing missing."""
    third_option: bool = False

    def __str__(self):
        return self.model + "-stepped" * bool(self.step) + "-dense" * self.dense + "-three" * self.third_option

    @property
    def task(self):
        if self.model.startswith("rl-affect"):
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


def some_people(problem, seed=0):
    prior = person_prior(problem.layout)
    noise = np.random.default_rng(seed).standard_normal((len(problem.fitted), len(prior.mean)))
    return prior.mean + 0.25 * noise / np.sqrt(prior.precision)


def scored(problem, x):
    return problem.likelihood.bind(np.arange(len(x))).value_and_gradient(x)
