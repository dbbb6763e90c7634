"""Learning curves of agents."""

from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from moodkit.report.canvas import COLOURS, legend, literal, name

if TYPE_CHECKING:
    from matplotlib.axes import Axes

POINTS = 100
STYLES = ("-", "-", "-", "--", "--")
"""Dashes let a line show through another that lies on top of it."""


def learning(panel: "Axes", curves: pd.DataFrame, signal: str, title: str, y: str, by: str = "agent") -> None:
    """A line for each value of `by`, averaged over up to `POINTS` stretches."""
    clock = "episode" if "episode" in curves and curves["episode"].notna().any() else "step"
    for colour, style, (label, rows) in zip(cycle(COLOURS), cycle(STYLES), curves.groupby(by, sort=False)):
        means = rows.groupby(np.arange(len(rows)) * POINTS // len(rows))[[clock, signal]].mean()
        panel.plot(means[clock], means[signal], style, color=colour, linewidth=1.1, label=" " + literal(str(label)))
    name(panel, title, clock, y)
    if curves[by].nunique() > 1:
        low, high = panel.get_ylim()
        panel.set_ylim(low - (0.06 + 0.075 * min(curves[by].nunique(), 8)) * (high - low), high)
        legend(panel, "lower right")
