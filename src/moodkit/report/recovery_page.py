"""What a recovery study's report says and shows."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from moodkit.planning.summaries import FACTORS
from moodkit.report import canvas, fit_figures
from moodkit.report.canvas import MODEL, name
from moodkit.report.page import Picture, Section, Table
from moodkit.wording import counted, listed, named

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Tables = Mapping[str, pd.DataFrame]
GOOD, FAIR, IDENTIFIED, TRADE_OFF = 0.8, 0.6, 0.9, 0.6
MODELS_IN_DETAIL = 3


def _first(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["condition"] == table["condition"].min()]


def describe(condition: Mapping[str, Any]) -> str:
    words = {"trials": "{:.0f} trials", "rating_every": "rated every {:g}", "reliability": "reliability {:.2f}"}
    said = [text.format(condition[factor]) for factor, text in words.items() if pd.notna(condition[factor])]
    said += ["at random"] * (condition["placement"] == "random") + ["interpolated"] * bool(condition["interpolated"])
    return ", ".join(said) or "as given"


def verdict(tables: Tables, run: Mapping[str, Any]) -> Section:
    recovery, count = _first(tables["recovery"]), tables["recovery"]["condition"].max()
    size = f"{run['n']:,} simulated people of each model played {run['played']}, {counted(run['repeats'], 'time')}."
    parts: list[str | Table] = [f"{size} They were fitted by {run['method']}."]
    if count > 1 or describe(recovery.iloc[0]) != "as given":
        parts.append(
            f"{f'The first of {count} conditions' if count > 1 else 'Condition'}: {describe(recovery.iloc[0])}."
        )
    parts += [_trust(rows, _first(tables["tradeoffs"])) for _, rows in recovery.groupby("model", sort=False)]
    parts += [*_confusions(_first(tables["confusion"])), *run["notes"]]
    if (tables["recovery"]["reliability"] < 1).any():
        parts.append(
            "A reliability below 1 pulls ratings to the middle, so weights come back smaller and coverage falls."
        )
    if recovery["model"].nunique() == 1:
        parts.append(Table(recovery[["question", "parameter", "correlation", "bias", "coverage"]]))
    if count > 1:
        parts.append(Table(by_condition(tables).drop(columns=FACTORS), "Means over the models and their parameters."))
    return Section("Verdict", parts)


def _trust(rows: pd.DataFrame, tradeoffs: pd.DataFrame) -> str:
    model, rows = rows["model"].iloc[0], fit_figures.reported(rows)
    grades = {"Trust": (GOOD, 2), "Use only for groups:": (FAIR, GOOD), "Do not interpret": (-2, FAIR)}
    sentences = [
        f"{words} {listed(list(named(rows[chosen])))}."
        for words, bounds in grades.items()
        if (chosen := rows["correlation"].between(*bounds, inclusive="left")).any()
    ]
    pairs = tradeoffs.query("model == @model and parameter < estimated")
    pairs = pairs[pairs["error_correlation"].abs() > max(TRADE_OFF, 3 / np.sqrt(rows["n"].min()))]
    traded = [f"{row.parameter} with {row.estimated} ({row.error_correlation:.2f})" for row in pairs.itertuples()]
    return f"{model}: " + " ".join(sentences + [f"These trade off: {listed(traded)}."] * bool(traded))


def _confusions(confusion: pd.DataFrame) -> list[str]:
    own = confusion[confusion["generating"] == confusion["fitted"]]
    if len(own) < 2:
        return []
    found = [f"{(own['exceedance'] >= IDENTIFIED).sum()} of {len(own)} models are identified when they are true."]
    for label in own["generating"][own["exceedance"] < IDENTIFIED]:
        rival = confusion.query("generating == @label and fitted != @label").nlargest(1, "exceedance").iloc[0]
        found.append(f"{label} is taken for {rival['fitted']} (exceedance {rival['exceedance']:.2f}).")
    return found


def by_condition(tables: Tables) -> pd.DataFrame:
    recovery, own = tables["recovery"].groupby("condition"), tables["confusion"].query("generating == fitted")
    table = recovery[FACTORS].first(skipna=False)
    table.insert(0, "condition", [describe(row) for _, row in table.iterrows()])
    table["correlation"] = recovery["correlation"].mean()
    several = own["generating"].nunique() > 1
    return table.assign(exceedance=own.groupby("condition")["exceedance"].mean() if several else np.nan)


def _wide(table: pd.DataFrame, rows: Any, columns: Any, values: str) -> pd.DataFrame:
    long = pd.DataFrame({"row": rows, "column": columns, "value": table[values]})
    return long.pivot(index="row", columns="column", values="value").loc[long["row"].unique(), long["column"].unique()]


def recovery_matrix(recovery: pd.DataFrame, title: str = "Correlation of true and estimated values") -> "Figure":
    rows = fit_figures.reported(_first(recovery))
    return canvas.matrix(_wide(rows, rows["model"], named(rows), "correlation"), title, "parameter")


def confusion_matrix(confusion: pd.DataFrame, title: str = "Exceedance probability") -> "Figure":
    rows = _first(confusion)
    wide = _wide(rows, rows["generating"], rows["fitted"], "exceedance")
    numbers = [str(k + 1) for k in range(len(wide))]
    wide.index = [f"{label}  {number}" for number, label in zip(numbers, wide.index, strict=True)]
    return canvas.matrix(wide.set_axis(numbers, axis=1), title, "fitted model (the rows generated the data)")


def tradeoff_matrix(tradeoffs: pd.DataFrame, model: str) -> "Figure":
    rows = fit_figures.reported(_first(tradeoffs).query("model == @model"))
    rows = rows[rows["estimated"].isin(rows["parameter"])]
    wide = _wide(rows, "true " + rows["parameter"], rows["estimated"], "correlation")
    return canvas.matrix(wide, model, "estimate")


def scatter(estimates: pd.DataFrame, model: str) -> "Figure":
    rows = fit_figures.reported(estimates.query("model == @model"))
    return fit_figures.against_truth(rows.assign(parameter=named(rows), value=rows["truth"]))


def conditions(tables: Tables) -> "Figure":
    table = by_condition(tables).dropna(axis=1, how="all")
    titles = {"correlation": "Parameters: mean correlation", "exceedance": "Models: mean exceedance of the true one"}
    shown = [column for column in titles if column in table]
    figure, axes = canvas.rows(list(table["condition"]), len(shown))
    for panel, column in zip(axes, shown, strict=True):
        panel.barh(range(len(table)), table[column], 0.6, color=MODEL)
        panel.set_xlim(0, 1)
        name(panel, titles[column], column)
    return figure


def sections(tables: Tables) -> list[Section]:
    models = list(tables["recovery"]["model"].unique())
    rule = f"Spearman's correlation. From {GOOD}, a parameter can rank individuals; under {FAIR}, it says little."
    parts: list[Picture | Table] = [Picture(recovery_matrix(tables["recovery"]), rule)]
    for model in models[:MODELS_IN_DETAIL]:
        parts.append(Picture(scatter(tables["estimates"], model), f"{model}: estimates and 95% intervals."))
        caption = "A cell off the diagonal shows one parameter leaking into another's estimate."
        parts.append(Picture(tradeoff_matrix(tables["tradeoffs"], model), caption))
    found = [Section("Parameters", [*parts, Table(tables["recovery"], "Every parameter in every condition", True)])]
    if len(models) > 1:
        caption = "Each row's people were compared by random-effects selection."
        found.append(Section("Models", [Picture(confusion_matrix(tables["confusion"]), caption)]))
    if tables["recovery"]["condition"].max() > 1:
        found.append(Section("Conditions", [Picture(conditions(tables), "Each condition has the same people.")]))
    return found
