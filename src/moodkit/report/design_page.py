"""What a design's report says and shows."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from moodkit.planning.design import OPTIMISED, USUAL
from moodkit.planning.power import ALPHA, ENOUGH
from moodkit.report.canvas import COLOURS, DATA, FAINT, MODEL, SECOND, legend, literal, name, panels
from moodkit.report.fit_figures import Tables
from moodkit.report.page import Picture, Section, Table, number

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TESTS = {"difference": "Two groups differ by d = {:g}", "correlation": "A correlation of {:g}"}
TESTS["retest"] = "A retest correlation of {:g}"
MOST_SHOWN = 8


def verdict(tables: Tables, run: Mapping[str, Any]) -> Section:
    designs, keys = tables["designs"], ["question", "parameter"]
    best, usual = (designs[designs["design"] == design].set_index(keys) for design in (OPTIMISED, USUAL))
    free = "the order of trials and the places of ratings" if run["reordered"] else "the places of ratings"
    parts: list[str | Table] = [
        f"For {best['trials'].iloc[0]} trials of {run['task']} with {best['ratings'].iloc[0]} ratings, we searched "
        f"{free}. The winner was then tried on {run['n']:,} fresh people, beside a random design with even ratings."
    ]
    for key, row in best.head(MOST_SHOWN).iterrows():
        other = usual.loc[key]
        clear = abs(other["error"] - row["error"]) > 2 * np.hypot(other["error_se"], row["error_se"])
        worth = f" A random design needs about {row['random_trials']:.0f} trials for that." * (row["random_trials"] > 0)
        same = designs[
            (designs["parameter"] == key[1]) & (designs["question"] == key[0]) & (designs["design"] != OPTIMISED)
        ]
        if len(same) > 1 and row["error"] < same["error"].min():
            worth = f" A random design does not reach that in {same['trials'].max():,} trials."
        worth = " The search gave this up for the others." if row["error"] > other["error"] else worth
        parts.append(
            f"{'.'.join(filter(None, key))}: an error of {number(row['error'])} against {number(other['error'])}."
            + (worth if clear else " That is no clear difference.")
        )
    if len(run["models"]) > 1:
        shares = best["identified"].iloc[0], usual["identified"].iloc[0]
        parts.append("The true model has the best evidence for {:.0%} of people, against {:.0%}.".format(*shares))
    needed = tables["sample_sizes"].query("design == @OPTIMISED")
    needed = needed.assign(test=needed["test"] + " " + needed["effect"].map("{:g}".format))
    wide = needed.pivot(index=keys, columns="test", values="n").loc[best.index].astype("Int64").reset_index()
    caption = f"People in all for {ENOUGH:.0%} power with the optimised design, at a two-sided {ALPHA:g}."
    return Section("Verdict", [*parts, *run["notes"], Table(wide, caption)])


def schedule(tables: Tables) -> "Figure":
    rows, (figure, (panel,)) = tables["schedule"], panels(1, 1)
    paid = rows.filter(regex=r"^outcome(_\d+)?$").mean(axis=1).fillna(0)
    panel.bar(rows["trial_number"], paid, 0.8, color=np.where(paid > paid.mean(), MODEL, SECOND))
    rated, top = rows["trial_number"][rows["ask_rating"] > 0], 1.2 * (paid.abs().max() or 1)
    panel.plot(rated, np.full(len(rated), top), "v", color=DATA, markersize=3)
    name(panel, "The schedule", "trial", "mean outcome on offer")
    return figure


def errors(tables: Tables) -> "Figure":
    groups = list(tables["designs"].groupby(["question", "parameter"], sort=False))[:MOST_SHOWN]
    figure, axes = panels(len(groups), min(max(len(groups), 2), 4))
    for panel, (key, rows) in zip(axes, groups, strict=True):
        for colour, label, own in (
            (DATA, USUAL, rows["design"] != OPTIMISED),
            (MODEL, OPTIMISED, rows["design"] == OPTIMISED),
        ):
            shown = rows[own]
            panel.errorbar(
                shown["trials"], shown["error"], shown["error_se"], fmt="o-", color=colour, ms=4, label=label
            )
        name(panel, ".".join(filter(None, key)), "trials", "error")
    legend(axes[0])
    return figure


def power(tables: Tables) -> "Figure":
    table = tables["power"].query("design == @OPTIMISED")
    figure, axes = panels(table["test"].nunique(), 3, 2.8)
    for panel, ((test, effect), curves) in zip(axes, table.groupby(["test", "effect"], sort=False), strict=True):
        panel.axhline(ENOUGH, color=FAINT, linewidth=1)
        for colour, (key, rows) in zip(COLOURS, curves.groupby(["question", "parameter"], sort=False), strict=False):
            panel.semilogx(rows["n"], rows["power"], color=colour, label=literal(".".join(filter(None, key))))
        panel.set_xticks([10, 100, 1000], ["10", "100", "1,000"])
        panel.set_ylim(0, 1.02)
        name(panel, TESTS[test].format(effect), "people in all", "power")
    legend(axes[0], "lower right")
    return figure


def sections(tables: Tables) -> list[Section]:
    plan = Picture(schedule(tables), "Triangles mark the trials that a rating follows. The rows are in schedule.csv.")
    found = Picture(errors(tables), "Root mean square errors of fresh people's estimates, with their standard errors.")
    caption = "Effects are on the true values. The tests are on estimates, whose error weakens them."
    return [
        Section("Schedule", [plan]),
        Section("Confirmation", [found, Table(tables["designs"])]),
        Section("Power", [Picture(power(tables), caption)]),
    ]
