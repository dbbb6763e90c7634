"""Ratings, pictured without a model."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from moodkit.report.canvas import DATA, MODEL, name, over_trials, panels

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_QUESTIONS = 8
CAPTION = "Ratings on 0-1: their distribution, their mean over the session, and each person's mean and SD."


def overview(trials: pd.DataFrame, summary: pd.DataFrame) -> "Figure":
    questions = summary["question"].unique()[:MOST_QUESTIONS]
    figure, axes = panels(3 * len(questions), 3)
    for k, question in enumerate(questions):
        rated = trials[(trials["question"] == question) & trials["rating"].notna()]
        people, (spread, course, scatter) = summary[summary["question"] == question], axes[3 * k : 3 * k + 3]
        spread.stairs(*np.histogram(rated["rating"], np.linspace(-0.0125, 1.0125, 42)), fill=True, color=MODEL)
        name(spread, question or "All ratings", "rating", "count")
        means = over_trials(rated, ["rating"])
        course.plot(means["trial"], means["rating"], color=DATA)
        name(course, "Over the session", "trial", "mean rating")
        scatter.plot(people["mean"], people["sd"], ".", color=MODEL, alpha=0.6, markersize=4)
        name(scatter, "People", "mean", "SD")
    return figure


def signals(events: pd.DataFrame) -> "Figure":
    figure, axes = panels(events["trial_type"].nunique(), 2)
    for panel, (signal, rows) in zip(axes, events.groupby("trial_type", sort=False), strict=True):
        panel.vlines(rows["onset"], 0, rows["modulation"], color=MODEL, linewidth=1)
        name(panel, str(signal), "onset, seconds", "less its mean")
    return figure


def response(table: pd.DataFrame) -> "Figure":
    figure, (panel,) = panels(1, 1)
    panel.axhline(0, color=DATA, linewidth=0.6)
    panel.errorbar(-table["lag"], table["estimate"], 1.96 * table["se"], fmt="o", color=MODEL, markersize=4)
    panel.set_xticks(
        -table["lag"], [{1: "previous", 0: "current", -1: "next"}.get(lag, f"{-lag:+}") for lag in table["lag"]]
    )
    name(panel, "Response to outcomes, with 95% intervals", "the outcome's trial", "SDs of rating per SD")
    return figure
