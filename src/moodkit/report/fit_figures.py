"""A fit's figures, drawn from its tables."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from moodkit.data.study import KEYS
from moodkit.errors import InputError, suggest
from moodkit.report.canvas import COLOURS, DATA, FAINT, MODEL, SECOND, legend, literal, name, over_trials, panels
from moodkit.wording import who

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Tables = Mapping[str, pd.DataFrame]
EXAMPLES = 6


def reported(table: pd.DataFrame) -> pd.DataFrame:
    """Without the deviations that derived parameters already hold."""
    return table[~table["parameter"].str.match(r"d_.*_\d+$")]


def estimates(tables: Tables, question: str) -> "Figure":
    people = reported(tables["parameters"])
    people = people[people["question"].isin([question, ""])]
    typical = tables["group"].query("statistic == 'typical' and question in (@question, '')").set_index("parameter")
    figure, axes = panels(people["parameter"].nunique(), 4)
    for panel, (parameter, rows) in zip(axes, people.groupby("parameter", sort=False), strict=True):
        rows, rank = rows.sort_values("estimate"), np.arange(1, len(rows) + 1)
        bars = np.column_stack([rows["lower"], rows["upper"], np.full(len(rows), np.nan)]).clip(-1e30, 1e30)
        panel.plot(np.repeat(rank, 3), bars.ravel(), color=FAINT, linewidth=np.clip(60 / len(rows), 0.15, 1.5))
        panel.plot(rank, rows["estimate"], ".", color=DATA, markersize=4 if len(rows) < 100 else 1.5)
        if parameter in typical.index:
            panel.axhspan(*typical.loc[parameter, ["lower", "upper"]], color=MODEL, alpha=0.2, linewidth=0, zorder=3)
            panel.axhline(typical.loc[parameter, "estimate"], color=MODEL, linewidth=1)
        _limit_to_most(panel, rows)
        name(panel, str(parameter), "people, in order", "estimate")
    return figure


def _limit_to_most(panel: "Axes", rows: pd.DataFrame) -> None:
    """A few boundless intervals must not flatten all the others."""
    inner, outer = rows["estimate"].quantile([0.1, 0.9]).to_numpy(), (rows["lower"].min(), rows["upper"].max())
    reach = 3 * (np.ptp(inner) + (rows["upper"] - rows["lower"]).quantile(0.25))
    low, high = max(outer[0], inner[0] - reach), min(outer[1], inner[1] + reach)
    if 0 < high - low < 1e30:
        panel.set_ylim(low - 0.04 * (high - low), high + 0.04 * (high - low))


def ratings(tables: Tables, question: str, participants: Sequence[str] = ()) -> "Figure":
    quality = tables["quality"].query("question == @question").dropna(subset="r2").sort_values("r2", ascending=False)
    participants = [participants] if isinstance(participants, str) else list(participants)
    for participant in set(participants) - set(quality["participant"]):
        raise InputError(
            f"No participant '{participant}' was fitted. {suggest(str(participant), quality['participant'])}"
        )
    spanning = np.unique(np.linspace(0, len(quality) - 1, min(EXAMPLES, len(quality))).round().astype(int))
    shown = quality[quality["participant"].isin(participants)] if participants else quality.iloc[spanning]
    trials = tables["trials"].merge(shown[[*KEYS, "question"]])
    figure, axes = panels(len(shown), 2)
    for panel, label, (_, row) in zip(axes, who(shown), shown.iterrows(), strict=True):
        own = trials[(trials[KEYS] == row[KEYS]).all(axis=1)]
        panel.plot(own["trial"], own["rating"], ".", color=DATA, markersize=3.5)
        panel.plot(own["trial"], own["predicted"], color=MODEL, linewidth=1)
        panel.set_ylim(-0.04, 1.04)
        name(panel, f"{label[:28]}: r² = {row['r2']:.2f}", "trial", "rating")
    return figure


def course(tables: Tables, questions: Sequence[str]) -> "Figure":
    learning, rated = tables.get("learning"), "predicted" in tables["trials"]
    count = 2 * rated + (learning is not None)
    figure, axes = panels(count, max(count, 2))
    if rated:
        _mean_ratings(axes, tables, questions)
    if learning is not None:
        for colour, (options, curve) in zip(COLOURS, learning.groupby("options"), strict=False):
            _paired(axes[0], curve[["encounter", "observed", "predicted"]], colour, str(options))
        name(axes[0], "Learning", "times offered", "chose the better option")
        if len(learning):
            legend(axes[0])
    return figure


def _mean_ratings(axes: Sequence["Axes"], tables: Tables, questions: Sequence[str]) -> None:
    for colour, question in zip(COLOURS, questions, strict=False):
        rated = tables["trials"].query("question == @question").dropna(subset=["rating", "predicted"])
        _paired(axes[-2], over_trials(rated, ["rating", "predicted"]), colour, question)
        r2 = tables["quality"].query("question == @question")["r2"].dropna().clip(lower=-0.5)
        axes[-1].stairs(*np.histogram(r2, np.linspace(-0.5, 1, 21)), color=colour, fill=len(questions) == 1)
    name(axes[-2], "Mean rating", "trial", "rating")
    name(axes[-1], "Variance explained", "r² (from -0.5)", "people")
    if len(questions) > 1:
        legend(axes[-2])


def _paired(panel: "Axes", means: pd.DataFrame, colour: str, label: str) -> None:
    along, observed, predicted = means.to_numpy().T
    panel.plot(along, observed, ".", color=colour if label else DATA, markersize=4)
    panel.plot(along, predicted, color=colour, linewidth=1.2, label=" " + literal(label))


def checks(tables: Tables, question: str) -> "Figure":
    table = tables["checks"].query("question == @question")
    figure, (events, drift, memory, ends) = panels(4, 4)
    places = {
        "after a win": (events, MODEL),
        "after a loss": (events, SECOND),
        "drift": (drift, MODEL),
        "residual autocorrelation": (memory, MODEL),
        "share on an end": (ends, MODEL),
    }
    for check, rows in table.groupby("check"):
        panel, colour = places[check]
        if panel is ends:
            panel.bar(rows["at"], rows["upper"] - rows["lower"], 0.5, rows["lower"], color=colour, alpha=0.25)
            panel.hlines(rows["predicted"], rows["at"] - 0.25, rows["at"] + 0.25, color=colour, linewidth=1)
        else:
            panel.fill_between(rows["at"], rows["lower"], rows["upper"], color=colour, alpha=0.25, linewidth=0)
            panel.plot(rows["at"], rows["predicted"], color=colour, linewidth=1, label=check)
        panel.plot(rows["at"], rows["observed"], "o", color=colour if panel is events else DATA, markersize=3.5)
    name(events, "Wins and losses", "trials since", "rating - own mean")
    name(drift, "Drift", "share of the session", "mean rating")
    name(memory, "Residuals", "lag, in ratings", "autocorrelation")
    name(ends, "Ends of the scale", "rating", "share of ratings")
    ends.use_sticky_edges = False
    ends.set_xticks([0, 1], ["lowest", "highest"])
    if events.lines:
        legend(events)
    return figure


def against_truth(both: pd.DataFrame) -> "Figure":
    """For estimates beside each true `value`."""
    figure, axes = panels(both["parameter"].nunique(), 4)
    for panel, (parameter, rows) in zip(axes, both.groupby("parameter", sort=False), strict=True):
        panel.vlines(rows["value"], rows["lower"], rows["upper"], color=FAINT, linewidth=1)
        panel.plot(rows["value"], rows["estimate"], ".", color=DATA, markersize=4)
        panel.axline((rows["value"].mean(),) * 2, slope=1, color=MODEL, linewidth=1)
        panel.locator_params("x", nbins=3)
        name(panel, f"{parameter}: r = {rows['value'].corr(rows['estimate']):.2f}", "true value", "estimate")
    return figure
