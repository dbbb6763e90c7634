"""A study's trials as they were understood, holding only the columns that were used or asked for."""

from collections.abc import Collection

import pandas as pd

from moodkit.data.reading import read
from moodkit.data.scale import Scale
from moodkit.data.study import KEYS, Study

TIMING = ("onset", "duration", "run")
"""Kept for `regressors`."""


def understood(study: Study, numeric: Collection[str], others: Collection[str]) -> pd.DataFrame:
    table = study.trials[[*KEYS, "trial"]].copy()
    timing = [name for name in TIMING if name in study.trials and "onset" in study.trials]
    for name in dict.fromkeys([*others, *numeric, *study.keep, *timing, "question", "rating"]):
        if name in numeric or (name == "time" and name in others):
            table[name] = study.numbers(name)
        elif name in others:
            table[name] = study.labels(name)
        else:
            table[name] = study.trials[name]
    return table


def saved_study(trials: pd.DataFrame, step: float | None = None) -> Study:
    """A fit's trials, with any input that had made way for a signal of its name back in its place."""
    inputs = {name.removesuffix("_input"): trials[name] for name in trials if name.endswith("_input")}
    study = read(
        trials.assign(**{name: values for name, values in inputs.items() if name in trials}), scale=Scale(0, 1, step)
    )
    study.origin["file"] = "the fit's trials.csv"
    study.origin["row"] += 1
    return study
