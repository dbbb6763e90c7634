"""The figures of each reproduction, drawn from its tables."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from moodkit.papers.bennett import CURVATURE
from moodkit.report import agent_figures, stability_figures
from moodkit.report.canvas import COLOURS, DATA, FAINT, MODEL, SECOND, legend, name, panels
from moodkit.report.page import Picture

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Tables = Mapping[str, pd.DataFrame]
TALL = 3.0


def _lines(panel: "Axes", table: pd.DataFrame, x: str, y: str, by: str = "condition", style: str = "-") -> None:
    for colour, (label, rows) in zip(COLOURS, table.groupby(by, sort=False), strict=False):
        panel.plot(rows[x], rows[y], style, color=colour, linewidth=1.1, markersize=4, label=str(label))
    legend(panel)


def _learning(tables: Tables, caption: str) -> Picture:
    figure, axes = panels(3, 3, TALL)
    for panel, (experiment, rows) in zip(axes, tables["learning"].groupby("experiment", sort=False), strict=True):
        agent_figures.learning(panel, rows, "reward", str(experiment), "mean reward", by="condition")
    return Picture(figure, caption)


def bennett(tables: Tables) -> dict[str, Picture]:
    estimators, (errors, funnels, contexts) = panels(3, 3, TALL)
    _lines(errors, tables["errors"], "error", "density")
    name(errors, "Errors of the estimators", "estimate - true advantage", "density")
    _lines(funnels, tables["funnels"], "pi", "size")
    name(funnels, "Unusual actions feel stronger", "probability of the chosen action", "mean size of the estimate")
    effects = tables["results"].query("experiment == 'context'")
    for shift, colour, (model, rows) in zip(
        (-0.2, 0.2), COLOURS, effects.groupby("condition", sort=False), strict=False
    ):
        share = rows["value"].to_numpy() / effects.groupby("measure", sort=False)["value"].max().to_numpy()
        contexts.bar(np.arange(len(rows)) + shift, share, 0.4, color=colour, label=str(model))
    contexts.set_xticks(
        range(5), ["expect-\nation", "sur-\nprise", "counter-\nfactual", "typi-\ncality", "in-\naction"]
    )
    contexts.set_ylim(0, 1.3)
    name(contexts, "Contextual effects", y="share of the larger effect")
    legend(contexts)

    ravine, axes = panels(3, 3)
    grid = np.meshgrid(np.linspace(-10, 3, 80), np.linspace(-2.5, 2.5, 80))
    for panel, (condition, path) in zip(axes, tables["ravine"].groupby("condition", sort=False), strict=True):
        panel.contour(*grid, np.sqrt(np.tensordot(CURVATURE, np.square(grid), 1)), 8, colors=FAINT, linewidths=0.6)
        panel.plot(path["theta_1"], path["theta_2"], ".-", color=MODEL, linewidth=1, markersize=3)
        panel.plot(0, 0, "x", color=DATA)
        name(panel, str(condition), "theta 1", "theta 2")
    return {
        "learning": _learning(tables, "Figure 8, with Eq. 22 and a plain agent at a higher rate as controls."),
        "estimators": Picture(estimators, "Figures 1 and 3, and Table 1."),
        "ravine": Picture(ravine, "Figure 4: gradient descent in a ravine."),
        "mellers": _mellers(tables),
    }


def _mellers(tables: Tables) -> Picture:
    figure, axes = panels(2 + ("mellers_fit" in tables), 3)
    for panel, (obtained, rows) in zip(axes, tables["mellers"].groupby("obtained"), strict=False):
        _lines(
            panel,
            rows.assign(other=rows["other"].map("other paid {:+g}".format)),
            "unobtained",
            "latent",
            "other",
            "o-",
        )
        panel.set_ylim(-11, 15)
        name(panel, f"Obtained {obtained:+g}", "own gamble's other outcome", "latent feeling")
    if "mellers_fit" in tables:
        axes[2].axline((0, 0), slope=1, color=FAINT)
        axes[2].plot(tables["mellers_fit"]["predicted"], tables["mellers_fit"]["mean"], "o", color=DATA, markersize=4)
        name(axes[2], "Your means", "fitted", "observed")
    return Picture(figure, "Figure 2, before the link: feelings about the gambles of Mellers et al. (1999).")


def eldar_niv(tables: Tables) -> dict[str, Picture]:
    figure, axes = panels(6, 3, TALL)
    courses = tables["courses"]
    constant = courses[
        courses["condition"].isin(["f=1", "f=1.2", "f=1.3"]) | (courses["experiment"] != "constant-reward")
    ]
    for panel, experiment in zip(axes, ("constant-reward", "additive", "several-states", "one-change"), strict=False):
        panel.set_ylim(-1.1, 1.75)
        _lines(panel, constant.query("experiment == @experiment and step <= 1000"), "step", "mood")
        name(panel, experiment, "step", "mood")
    stability_figures.bifurcation(
        axes[4], tables["bifurcation"].drop(columns="critical_f"), tables["bifurcation"].iloc[0]
    )
    slots = tables["results"].query("experiment == 'slots'")
    for colour, (measure, rows) in zip((MODEL, SECOND), slots.groupby("measure", sort=False), strict=True):
        label = str(measure).removeprefix("p_game_2_").replace("_", " a ")
        axes[5].errorbar(rows["condition"], rows["value"], 2 * rows["se"], color=colour, linewidth=1.1, label=label)
    axes[5].set_xticks(range(4), slots["condition"].unique())
    name(axes[5], "slots", y="chose game 2's twin")
    legend(axes[5])
    caption = "Where 56 simulated and fitted people lie, under a constant reward of 10."
    return {
        "dynamics": Picture(figure, "Mood with both rates at 0.1 and rewards near 10, and the slot machines' test."),
        "people": Picture(stability_figures.people(tables["people"]), caption),
    }


def broekens(tables: Tables) -> dict[str, Picture]:
    figure, (affect, fixed, imagining) = panels(3, 3, TALL)
    results, switch = tables["results"], tables["learning"].query("experiment == 'switch' and condition == 'affect'")
    agent_figures.learning(affect, switch, "mood", "Affect in the switch task", "mean affect", by="condition")
    goals = results.query("measure == 'goals_per_1000_steps'").set_index("condition")
    for colour, experiment in zip((MODEL, SECOND), ("switch", "switch-with-cost"), strict=True):
        rows = goals.query("experiment == @experiment")["value"]
        steady = rows[rows.index.str.startswith("fixed-")]
        fixed.plot(steady.index.str[6:].astype(float), steady, "o-", color=colour, markersize=4, label=experiment)
        fixed.axhline(rows["affect"], color=colour, linewidth=1, linestyle="--")
    fixed.set_xscale("log")
    name(fixed, "Fixed beta, against affect (dashed)", "beta", "goals per 1,000 steps")
    legend(fixed)
    rows = goals.query("experiment == 'simulation'")
    imagining.errorbar(range(len(rows)), rows["value"], 2 * rows["se"], fmt="o", color=MODEL, markersize=4)
    imagining.set_xticks(range(len(rows)), rows.index)
    name(imagining, "Internal simulation", "actions imagined", "goals per 1,000 steps")
    return {
        "learning": _learning(tables, "Reward per step. In the switch tasks, the reward moves every 1,500 steps."),
        "controls": Picture(figure, "Affect, and the controls. Bars reach two standard errors."),
    }
