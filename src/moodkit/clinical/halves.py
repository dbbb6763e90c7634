"""Estimates from each half of every session."""

from dataclasses import replace

import numpy as np
import pandas as pd

from moodkit.clinical.retest import WHAT, model_free
from moodkit.data.study import KEYS
from moodkit.engine.packing import pack
from moodkit.engine.problem import Problem
from moodkit.inference.methods import Settings, maximum_posterior
from moodkit.results import estimates

TURNS = np.array([0, 1, 1, 0, 1, 0, 0, 1])
"""Eighths of a session, dealt so that a drift cancels. Odd and even ratings would share their lingering noise."""


def halves(problem: Problem) -> pd.DataFrame:
    """Every trial still drives mood and learning. Only what is scored is halved."""
    study, rows, found = problem.study, problem.rows, {}
    place = study.trials.groupby(study.owner).cumcount().to_numpy()
    turn = TURNS[len(TURNS) * place // np.bincount(study.owner)[study.owner]]
    for k, name in enumerate(("first", "second")):
        own = turn[problem.row_numbers] == k
        half = replace(
            rows, rating=np.where(own, rows.rating, np.nan), columns={**rows.columns, "scored row": 1.0 * own}
        )
        fit = maximum_posterior(replace(problem.likelihood, buckets=pack(half, len(study.questions))), Settings())
        fitted = estimates.parameter_table(problem, fit, estimates.label(problem, fit)).rename(
            columns={"estimate": "value"}
        )
        found[name] = pd.concat([fitted, model_free(study.unrating(turn != k))]).set_index([*KEYS, *WHAT])["value"]
    return pd.concat(found, axis=1, sort=False).reset_index()
