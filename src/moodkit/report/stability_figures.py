"""Figures of mood's stability."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from moodkit.analysis.dynamics import critical_gains
from moodkit.report.canvas import DATA, FAINT, MODEL, SECOND, legend, name, panels

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

TALL = 3.4
GAIN = "gain of the bias: reward x ln f, or k"


def course(tables: Mapping[str, pd.DataFrame], run: Mapping[str, Any]) -> "Figure":
    path, arrows = tables["trajectory"], tables["field"].dropna()
    figure, (mood, value, plane) = panels(3, 3, TALL)
    mood.plot(path["step"], path["mood"], color=MODEL, linewidth=1)
    value.plot(path["step"], path["value"], color=MODEL, linewidth=1)
    value.axhline(run["reward"], color=FAINT, zorder=0)
    if tables["stability"]["blows_up"][0]:
        mood.set_yscale("symlog")
        value.set_yscale("symlog")
    name(mood, "Mood", "step", "mood")
    name(value, "Expected value, and the reward", "step", "value")

    spans = np.ptp(tables["field"][["value", "h"]].to_numpy(), axis=0)
    step = arrows[["value_change", "h_change"]].to_numpy() / spans
    step = 0.045 * spans * step / (np.hypot(*step.T)[:, None] + 1e-300)
    plane.quiver(
        arrows["value"], arrows["h"], *step.T, color=FAINT, angles="xy", scale_units="xy", scale=1, width=0.004
    )
    plane.set(xlim=plane.get_xlim(), ylim=plane.get_ylim())
    plane.plot([0, *path["value"]], [0, *path["h"]], color=MODEL, linewidth=1)
    plane.plot(run["reward"], 0, "o", color=SECOND, fillstyle="full" if tables["stability"]["stable"][0] else "none")
    name(plane, "Phase portrait", "value", "h, the recent prediction errors")
    return figure


def thresholds(tables: Mapping[str, pd.DataFrame], run: Mapping[str, Any]) -> "Figure":
    figure, (branches, plane) = panels(2, 2, TALL)
    bifurcation(branches, tables["bifurcation"], tables["stability"].iloc[0])
    branches.axvline(run["parameters"][tables["bifurcation"].columns[0]], color=DATA, linewidth=1, label="this person")
    legend(branches)
    p, gain = run["parameters"], tables["stability"]["gain"][0]
    rates = np.geomspace(min(0.02, p["eta_mood"] / 2), 1, 200)
    critical = critical_gains(p["eta_value"], rates)
    reach = 1.3 * max(4 * critical_gains(p["eta_value"], p["eta_mood"])["exact"], abs(gain))
    plane.fill_between(rates, critical["exact"], reach, color=SECOND, alpha=0.2, linewidth=0, label="oscillates")
    plane.fill_between(rates, -reach, critical["flip"], color=MODEL, alpha=0.2, linewidth=0, label="flips each step")
    plane.plot(rates, critical["continuous"], "--", color=SECOND, linewidth=1, label="threshold in continuous time")
    plane.plot(p["eta_mood"], gain, "o", color=DATA)
    plane.set(xscale="log", ylim=(-reach, reach))
    name(plane, f"Stability map, at eta_value = {p['eta_value']:.3g}", "eta_mood", GAIN)
    legend(plane)
    return figure


def bifurcation(panel: "Axes", table: pd.DataFrame, verdict: pd.Series) -> None:
    bias = table.columns[0]
    panel.fill_between(table[bias], table["lowest"], table["highest"], color=MODEL, alpha=0.2, linewidth=0)
    panel.plot(table[bias], table[["lowest", "highest"]], color=MODEL, linewidth=1)
    if (blown_up := table["lowest"].isna()).any():
        panel.plot(table[bias][blown_up], 0 * table[bias][blown_up], "x", color=SECOND, markersize=3, label="blows up")
    if bias == "f" and table[bias].max() > 10 * table[bias].min():
        panel.set_xscale("log")
    if table[bias].min() < verdict[f"critical_{bias}"] < table[bias].max():
        panel.axvline(verdict[f"critical_{bias}"], color=SECOND, linewidth=1, linestyle=":", label="threshold")
    name(panel, "Bifurcation diagram", bias, "range of mood in the long run")


def people(table: pd.DataFrame) -> "Figure":
    figure, (plane, chances) = panels(2, 2, TALL)
    line = np.geomspace(1, np.clip(1.5 * table["critical_gain"].max(), 3, 1e6), 100)
    plane.vlines(table["critical_gain"], table["gain_lower"], table["gain_upper"], color=FAINT, linewidth=1)
    plane.plot(table["critical_gain"], table["gain"], ".", color=DATA)
    low, high = plane.get_ylim()
    plane.plot(table["critical_gain"], table["flip_gain"], "_", color=MODEL, label="flips each step below this")
    low, high = low - 0.25 * (max(high, 2) - low), max(high, 2)
    plane.fill_between(line, line, high, color=SECOND, alpha=0.2, linewidth=0, label="oscillates")
    plane.set(xscale="log", ylim=(low, high))
    plane.xaxis.set_major_formatter("{x:g}")
    plane.xaxis.set_minor_formatter(lambda x, _: f"{x:g}" if f"{x:e}"[0] in "25" and line[-1] < 100 else "")
    plane.tick_params(which="minor", labelsize=8)
    name(plane, "Stability map", "the person's critical gain, from their two rates", GAIN)
    legend(plane, "lower right")
    chances.plot(np.arange(1, len(table) + 1), table["p_unstable"].sort_values(), ".", color=DATA)
    chances.set_ylim(-0.04, 1.04)
    name(chances, "Probability of being unstable", "people, in order", "probability")
    return figure
