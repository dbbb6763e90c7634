"""What the reports of a reliability analysis, and of people scored against a reference, say and show."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from moodkit.clinical.retest import WHAT, matrices
from moodkit.report import canvas, fit_page
from moodkit.report.canvas import COLOURS, DATA, FAINT, MODEL, legend, name, panels
from moodkit.report.effects_page import intervals
from moodkit.report.fit_figures import Tables, reported
from moodkit.report.page import Picture, Section, Table, number
from moodkit.wording import named, who

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MEASURES = {
    "latent_icc": "latent ICC",
    "icc": "ICC of estimates",
    "correlation": "correlation",
    "split_half": "split-half",
}
MOST_PANELS, MOST_PEOPLE = 36, 6
RETEST = (
    "The latent ICC is the share of true differences that lasts from one session to the next. The other measures are "
    "of estimates, which noise also changes: they say how far one session's estimate can be trusted."
)
ONE_SESSION = (
    "Nobody has a second session, so this is the agreement between the halves of one, stepped up to the whole."
)


def _wide(table: pd.DataFrame) -> pd.DataFrame:
    table = reported(table).dropna(subset="estimate")
    cells = ["{:z.2f} [{:z.2f}, {:z.2f}]".format(*row) for row in table[["estimate", "lower", "upper"]].to_numpy()]
    wide = table.assign(cell=cells).pivot(index=WHAT, columns="measure", values="cell")
    order = pd.MultiIndex.from_frame(table[WHAT].drop_duplicates())
    return wide.loc[order, [measure for measure in MEASURES if measure in wide]].rename(columns=MEASURES).reset_index()


def verdict(tables: Tables, run: Mapping[str, Any]) -> Section:
    fit, table = fit_page.verdict(tables, run), tables["reliability"]
    caption = ONE_SESSION if (table["measure"] == "split_half").all() else RETEST
    return Section("Verdict", [*fit.parts[:-1], Table(_wide(table), caption)], fit.tone)


def forest(table: pd.DataFrame) -> "Figure":
    table = reported(table[table["measure"].isin(list(MEASURES))])
    labels, shown = pd.Index(named(table).unique()), [one for one in MEASURES if one in set(table["measure"])]
    figure, axes = canvas.rows(list(labels), len(shown))
    for panel, measure, colour in zip(axes, shown, COLOURS, strict=False):
        rows = table[table["measure"] == measure]
        panel.axvline(0, color=FAINT, linewidth=1)
        intervals(panel, labels.get_indexer(named(rows)), rows, colour)
        panel.set_xlim(-0.5, 1.03)
        name(panel, MEASURES[measure], "reliability")
    return figure


def scatter(values: pd.DataFrame) -> "Figure":
    """The two visits that most people share."""
    found = [(key, wide) for key, wide in matrices(reported(values)) if wide.shape[1] > 1][:MOST_PANELS]
    figure, axes = panels(len(found), 4)
    for panel, (key, wide) in zip(axes, found, strict=True):
        shared = np.triu(wide.notna().T.to_numpy(int) @ wide.notna().to_numpy(int), 1)
        both = wide.iloc[:, list(np.unravel_index(shared.argmax(), shared.shape))].dropna()
        panel.plot(*both.to_numpy().T, ".", color=DATA, markersize=4 if len(both) < 300 else 1.5)
        panel.axline((np.median(both) if len(both) else 0,) * 2, slope=1, color=MODEL, linewidth=1)
        panel.locator_params("x", nbins=3)
        name(panel, ".".join(filter(None, key)), *(canvas.literal(f"session {visit}", 24) for visit in both))
    return figure


def _changes(tables: Tables, folded: bool) -> list[Section]:
    changes = reported(tables["changes"])
    if not len(changes):
        return []
    clear = int((changes["lower"] * changes["upper"] > 0).sum())
    text = f"{clear:,} of {len(changes):,} changes from one session to the next have a 95% interval that excludes 0."
    return [Section("Each person's change", [text, Table(changes, "The changes, and the chance of a rise", folded)])]


def sections(tables: Tables, run: Mapping[str, Any]) -> list[Section]:
    parts: list[Picture | Table] = [Picture(forest(tables["reliability"]), "Estimates and 95% intervals.")]
    if len(tables["pairs"]):
        caption = (
            f"Each session was fitted by {run['two_step']}, without the person's other sessions. Lines mark equality."
        )
        parts += [Picture(scatter(tables["two_step"]), caption), Table(tables["pairs"], "Each pair of sessions", True)]
        parts.append(Table(_wide(tables["split_half"]), "Within a session."))
    found = [Section("Reliability", parts)]
    if len(tables["comparisons"]):
        caption = "Fisher's test between retest correlations. It takes the two samples to be different people."
        found.append(Section("Comparisons", [Table(tables["comparisons"], caption)]))
    return [*found, *_changes(tables, True)]


def standing(tables: Tables, run: Mapping[str, Any]) -> Section:
    fit, scores = fit_page.verdict(tables, run), reported(tables["scores"])
    text = f"The reference sample has {run['reference']['people']:,} people, and was not refitted."
    columns = ["estimate", "lower", "upper"]
    shown = scores.drop(columns=[name for name in scores if name.startswith("percentile")])
    shown["percentile"] = [
        "{:.0f} [{:.0f}, {:.0f}]".format(*row) for row in scores.filter(like="percentile").to_numpy()
    ]
    shown[columns] = shown[columns].map(number)
    few = scores["participant"].nunique() <= MOST_PEOPLE
    return Section(
        "Verdict", [*fit.parts[:-1], text, Table(shown, "Estimates and their percentiles", not few)], fit.tone
    )


def percentiles(scores: pd.DataFrame) -> "Figure":
    scores = reported(scores).drop(columns=["estimate", "lower", "upper"]).assign(who=who(reported(scores)))
    scores = scores.rename(columns={"percentile": "estimate", "percentile_lower": "lower", "percentile_upper": "upper"})
    labels, groups = pd.Index(named(scores).unique()), list(scores.groupby("who", sort=False))[:MOST_PEOPLE]
    figure, (panel,) = canvas.rows(list(labels), 1)
    for k, (colour, (label, rows)) in enumerate(zip(COLOURS, groups, strict=False)):
        at = labels.get_indexer(named(rows)) + 0.7 * ((k + 0.5) / len(groups) - 0.5)
        intervals(panel, at, rows, colour, " " + canvas.literal(label, 16))
    panel.set_xlim(-1, 118)
    panel.set_xticks([0, 25, 50, 75, 100])
    name(panel, "Against the reference sample", "percentile")
    legend(panel, "upper right")
    return figure


def score_sections(tables: Tables) -> list[Section]:
    picture = Picture(percentiles(tables["scores"]), f"Up to {MOST_PEOPLE} sessions, with 95% intervals.")
    return [Section("Percentiles", [picture]), *_changes(tables, len(tables["changes"]) > 60)]
