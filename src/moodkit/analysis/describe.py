"""Summaries of ratings that need no model."""

import numpy as np
import pandas as pd

from moodkit.data.study import KEYS, Study


def correlation(first: pd.Series, second: pd.Series, groups: list) -> pd.Series:
    both = pd.DataFrame({"a": first, "b": second}).where(first.notna() & second.notna())
    a, b = (both - both.groupby(groups).transform("mean")).to_numpy().T
    sums = pd.DataFrame({"ab": a * b, "aa": a * a, "bb": b * b}, both.index).groupby(groups, sort=False).sum()
    return sums["ab"] / np.sqrt(sums["aa"] * sums["bb"]).where(sums[["aa", "bb"]].min(axis=1) > 1e-20)


def describe(study: Study) -> pd.DataFrame:
    """One row for each session and question."""
    rated = study.trials[study.trials["rating"].notna()]
    groups, rating = [rated[name] for name in (*KEYS, "question")], rated["rating"]
    series = rating.groupby(groups, sort=False)
    found = series.agg(n_ratings="count", mean="mean", sd="std").assign(
        share_lowest=(rating <= 0).groupby(groups).mean(),
        share_highest=(rating >= 1).groupby(groups).mean(),
        autocorrelation=correlation(rating, series.shift(), groups),
        trend=correlation(rating, rated["trial"], groups),
        longest_gap=rated["trial"].groupby(groups).diff().groupby(groups).max(),
    )
    missing = np.where(study.first, 0, np.diff(study.trials["trial"], prepend=0) - 1)
    every = study.sessions.assign(
        n_trials=np.bincount(study.owner), missing_trials=np.bincount(study.owner, missing).astype(int)
    )
    every = every.merge(pd.Series(study.questions, name="question"), how="cross")[
        [*KEYS, "question", "n_trials", "missing_trials"]
    ]
    table = every.merge(found.reset_index(), how="left")
    return table.assign(n_ratings=table["n_ratings"].fillna(0).astype(int))
