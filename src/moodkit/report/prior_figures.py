"""What a model's priors expect."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from moodkit.report.canvas import DATA, MODEL, name, panels
from moodkit.report.study_figures import MOST_QUESTIONS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

EXAMPLES, STRETCHES = 3, 20
CAPTION = (
    "Ratings on 0-1: their distribution; the bands that hold 50% and 90% of them, with three people; and each "
    "person's mean and SD. Good priors allow anything that real people might do, and little else."
)


def ratings(table: pd.DataFrame) -> "Figure":
    table = table.dropna(subset="rating").assign(rating=lambda rows: rows["rating"].clip(0, 1))
    questions = table["question"].unique()[:MOST_QUESTIONS]
    figure, axes = panels(3 * len(questions), 3)
    for k, question in enumerate(questions):
        rows, (spread, course, scatter) = table[table["question"] == question], axes[3 * k : 3 * k + 3]
        spread.stairs(*np.histogram(rows["rating"], np.linspace(-0.0125, 1.0125, 42)), fill=True, color=MODEL)
        name(spread, question or "All ratings", "rating", "count")
        stretches = rows.groupby(rows["trial"].rank(pct=True) * STRETCHES // 1.000001)
        for tail in (0.05, 0.25):
            band = [stretches["rating"].quantile(share) for share in (tail, 1 - tail)]
            course.fill_between(stretches["trial"].mean(), *band, color=MODEL, alpha=0.2, linewidth=0)
        for who in rows["participant"].unique()[:EXAMPLES]:
            course.plot(*rows.loc[rows["participant"] == who, ["trial", "rating"]].to_numpy().T, color=DATA, lw=0.6)
        name(course, "Over the session", "trial", "rating")
        people = rows.groupby("participant")["rating"]
        scatter.plot(people.mean(), people.std(), ".", color=MODEL, alpha=0.6, markersize=4)
        name(scatter, "People", "mean", "SD")
    return figure


def parameters(truth: pd.DataFrame) -> "Figure":
    figure, axes = panels(truth["parameter"].nunique(), 4)
    for panel, (parameter, values) in zip(axes, truth.groupby("parameter", sort=False)["value"], strict=True):
        panel.stairs(*np.histogram(values, 24, tuple(values.quantile([0.01, 0.99]))), fill=True, color=MODEL)
        panel.locator_params("x", nbins=2, min_n_ticks=3)
        name(panel, str(parameter), "value", "count")
    return figure
