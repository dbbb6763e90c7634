"""How reliable real ratings are, going by how much of them can be predicted (Carrillo et al.)."""

import numpy as np
import pandas as pd

from moodkit.data.study import Study
from moodkit.errors import InputError

LAGS = 3
FEWEST_LEFT = 10


def explained_share(study: Study) -> float:
    """The adjusted r² of ratings on recent outcomes, their products, and earlier ratings.

    Each person has an intercept, and each question its own slopes.
    """
    study.require("rating")
    if (feedback := study.feedback()) is None:
        study.require("outcome")
    outcome = pd.Series(feedback).fillna(0).groupby(study.owner)
    recent = np.column_stack([outcome.shift(lag, fill_value=0) for lag in range(LAGS)])
    first, second = np.triu_indices(LAGS)
    events, left, total, freedom = np.hstack([recent, recent[:, first] * recent[:, second]]), 0.0, 0.0, np.zeros(2)
    for question in range(len(study.questions)):
        rated = (study.asked == question) & study.trials["rating"].notna().to_numpy()
        rating, owner = pd.Series(study.trials["rating"].to_numpy()[rated]), study.owner[rated]
        earlier = [rating.groupby(owner).shift(lag) for lag in range(1, LAGS + 1)]
        table = pd.DataFrame(np.column_stack([rating, *earlier, events[rated]]), owner).dropna()
        within = (table - table.groupby(level=0).transform("mean")).to_numpy()
        slopes, _, rank, _ = np.linalg.lstsq(within[:, 1:], within[:, 0])
        left, total = (
            left + ((within[:, 0] - within[:, 1:] @ slopes) ** 2).sum(),
            total + len(table) * table[0].var(ddof=0),
        )
        freedom += len(table) - table.index.nunique() - rank, len(table) - 1
    if not (freedom[0] >= FEWEST_LEFT and total > 0):
        raise InputError("These ratings are too few, or too alike, to estimate their reliability.")
    return float(np.clip(1 - left / freedom[0] / (total / freedom[1]), 0, 1))


def reliability_of(share: float) -> float:
    return float(np.sqrt(share) / (np.sqrt(share) + np.sqrt(1 - share)))
