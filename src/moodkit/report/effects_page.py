"""Effects of predictors, in words and as forest plots."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from moodkit.report import canvas
from moodkit.report.canvas import DATA, FAINT, MODEL, name
from moodkit.report.page import Picture, Section, Table, number
from moodkit.wording import counted, named

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

ACROSS, MOST_TERMS = 3, 12
ANALYSES = {"glm": "Generalised linear models", "lag": "The lag model", "robust": "Robust regression"}
UNITS = (
    "Each is for one unit of the term. Points are on the rating scale; a weight's are for one unit of its event. "
    "A multiplier acts on the odds of a rating or a rate, or on a positive parameter itself; in a two-step GLM, on a "
    "rate itself."
)


def intervals(panel: "Axes", at: Any, rows: pd.DataFrame, colour: Any, label: str | None = None) -> None:
    panel.hlines(at, rows["lower"], rows["upper"], color=colour, linewidth=1.2)
    panel.scatter(rows["estimate"], at, 14, colour, zorder=3, label=label)


def _clear(table: pd.DataFrame) -> pd.Series:
    return table["lower"] * table["upper"] > 0


def forest(effects: pd.DataFrame) -> "Figure":
    """A panel for each term."""
    labels, terms = pd.Index(named(effects).unique()), effects["term"].unique()[:MOST_TERMS]
    figure, axes = canvas.rows(list(labels), len(terms))
    for panel, term in zip(axes, terms, strict=True):
        rows = effects[effects["term"] == term]
        scaled = rows[["estimate", "lower", "upper"]].div(rows["between_sd"], axis=0)
        panel.axvline(0, color=FAINT, linewidth=1)
        intervals(panel, labels.get_indexer(named(rows)), scaled, np.where(_clear(rows), MODEL, DATA))
        name(panel, term, "effect, in SDs between people")
    return figure


def _pictures(effects: pd.DataFrame) -> list[Picture]:
    terms, caption = (
        effects["term"].unique()[:MOST_TERMS],
        "Effects of one unit, with 95% intervals. Blue ones exclude 0.",
    )
    groups = (terms[start : start + ACROSS] for start in range(0, len(terms), ACROSS))
    return [Picture(forest(effects[effects["term"].isin(some)]), caption) for some in groups]


def _in_words(effects: pd.DataFrame, caption: str) -> Table:
    table = effects[["question", "parameter", "term"]].copy()
    for kind in ("change", "points", "multiplier"):
        numbers = effects[[kind, f"{kind}_lower", f"{kind}_upper"]].to_numpy(float)
        spell = "{:.3f}".format if kind == "multiplier" else number
        table[kind] = ["" if np.isnan(row[0]) else "{} [{}, {}]".format(*map(spell, row)) for row in numbers]
    return Table(table, caption)


def summary(effects: pd.DataFrame, heading: str = "") -> list[str | Table]:
    clear = effects[_clear(effects)]
    text = (
        f"{heading}{len(clear)} of {counted(len(effects), 'effect')} {'has' if len(clear) == 1 else 'have'} a 95% "
        f"interval that excludes 0. Without any true effect, {0.05 * len(effects):.1f} would on average."
    )
    return [text, *[_in_words(clear, "")] * bool(len(clear))]


def section(effects: pd.DataFrame, title: str = "Effects") -> Section:
    return Section(title, [*_pictures(effects), _in_words(effects, UNITS)])


def loadings(table: pd.DataFrame) -> "Figure":
    table = table[(table["side"] != "difference") & (table["component"] <= ACROSS)]
    figure, axes = canvas.rows(list(table.query("component == 1")["name"]), table["component"].max())
    for panel, (component, rows) in zip(axes, table.groupby("component"), strict=True):
        panel.axvline(0, color=FAINT, linewidth=1)
        intervals(panel, range(len(rows)), rows, np.where(rows["side"] == "predictor", MODEL, DATA))
        name(panel, f"Component {component}", "loading")
    return figure


def verdict(tables: Mapping[str, pd.DataFrame], run: Mapping[str, Any]) -> Section:
    parts: list[str | Table] = [
        f"The estimates of {run['model']} were regressed on {'; '.join(run['predictors'])}, as if they were exact. "
        "That understates effects on weakly measured parameters; fit --predictors does not."
    ]
    for analysis, rows in tables["effects"].groupby("analysis", sort=False):
        parts += summary(rows, f"{ANALYSES[analysis]}: ")
    if test := run.get("pls"):
        parts.append(
            f"Partial least squares with {counted(test['components'], 'component')} explains {test['r2']:.1%} of the "
            f"variance in {test['held_out']} people who were held out (permutation p = {test['p']:.3g})."
        )
    return Section("Verdict", [*parts, *run["notes"]])


def sections(tables: Mapping[str, pd.DataFrame]) -> list[Section]:
    found = [section(rows, ANALYSES[analysis]) for analysis, rows in tables["effects"].groupby("analysis", sort=False)]
    if len(table := tables["loadings"]):
        caption = "Loadings of the predictors (blue) and the parameters, with 95% BCa intervals."
        found.append(Section("Partial least squares", [Picture(loadings(table), caption), Table(table)]))
    return found
