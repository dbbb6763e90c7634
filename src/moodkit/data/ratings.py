"""Put ratings on 0-1, and each on the row of the trial that it follows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from moodkit.data.scale import Scale, likely_scale
from moodkit.data.study import KEYS, Study


def on_scale(study: Study, given: str | Sequence[float] | Scale | None) -> Study:
    if given is None and "rating" not in study.trials and "choice" in study.trials:
        study.notes.append("There is no column 'rating'. If it has another name, say so: --column rating=NAME.")
        return replace(study, trials=study.trials.assign(rating=np.nan), unrated=True)
    ratings = study.numbers("rating")
    scale = Scale() if given is None else Scale.parse(given)
    unit = ratings - scale.low
    unit /= scale.high - scale.low
    outside = (unit < -1e-9) | (unit > 1 + 1e-9)
    if given is None and outside.any():
        answered = ratings[~np.isnan(ratings)]
        likely = likely_scale(answered.min(), answered.max(), bool((answered % 1 == 0).all()))
        span = f"the ratings run from {answered.min():g} to {answered.max():g}, not within 0-1"
        study.refuse(outside, "rating", f"{span}. Give the scale that people saw, such as --scale {likely}")
    study.refuse(outside, "rating", lambda row: f"{ratings[row]:g} is off the scale {scale}. Leave missing ones empty")
    if scale.step:
        steps = unit / scale.bin
        between = np.abs(steps - np.round(steps)) > 0.02
        study.refuse(between, "rating", lambda row: f"{ratings[row]:g} lies between the steps of the scale {scale}")
        unit = np.round(steps) / round(1 / scale.bin)
    unnamed = (study.trials["question"] == "").to_numpy()
    if not unnamed.all():
        study.refuse(unnamed & ~np.isnan(ratings), "question", "there is a rating but no question")
    return replace(
        study, trials=study.trials.assign(rating=pd.Series(np.clip(unit, 0, 1, out=unit), copy=False)), scale=scale
    )


def joined(study: Study, apart: Study) -> Study:
    """With the ratings of another file. One whose trial number comes before the first is an opening rating."""
    place, moved = [*KEYS, "trial"], ["rating", "question"]
    given, index = apart.trials[[*place, *moved]], pd.MultiIndex.from_frame
    row = index(study.trials[place]).get_indexer(index(given[place]))
    session = index(study.sessions).get_indexer(index(given[KEYS]))
    first = np.flatnonzero(study.first)[session]
    opening = (
        (row < 0)
        & (session >= 0)
        & (given["trial"].to_numpy() == np.minimum(study.trials["trial"].to_numpy()[first] - 1, 0))
    )
    apart.refuse(
        (row < 0) & ~opening & given["rating"].notna(), "trial", "no trial has this participant, session and number"
    )
    trials = study.trials.drop(columns=moved, errors="ignore").join(given.loc[row >= 0, moved].set_axis(row[row >= 0]))
    return _with_openings(replace(study, scale=apart.scale), trials, given[opening].set_axis(first[opening]))


def moved_back(study: Study) -> Study:
    """Put each rating on the row of the trial before it; an opening rating gets a row of its own."""
    moved = ["rating", "question"]
    trials = study.trials.copy()
    opening = trials.loc[study.first & trials["rating"].notna(), [*KEYS, "trial", *moved]]
    opening["trial"] = np.minimum(opening["trial"] - 1, 0)
    trials[moved] = trials.groupby(study.owner)[moved].shift(-1)
    return _with_openings(replace(study, rating_before=True), trials, opening)


def _with_openings(study: Study, trials: pd.DataFrame, opening: pd.DataFrame) -> Study:
    """`opening` has the index of the rows that it goes ahead of."""
    trials = pd.concat([opening, trials])[trials.columns].sort_index(kind="stable").fillna({"question": ""})
    origin = study.origin.loc[trials.index]
    return replace(study, trials=trials.reset_index(drop=True), origin=origin.reset_index(drop=True))
