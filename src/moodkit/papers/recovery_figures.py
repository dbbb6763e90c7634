"""The figures of the recovery studies."""

from typing import TYPE_CHECKING

import pandas as pd

from moodkit.papers.carrillo import EMPIRICAL, SELECTED
from moodkit.report import fit_figures, recovery_page
from moodkit.report.canvas import COLOURS, legend, name, panels
from moodkit.report.fit_figures import Tables
from moodkit.report.page import Picture

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SHOWN = {
    "binary": {1: ("noiseless", "Figure 2"), 2: ("noisy", "Figure 3"), 3: ("sparse", "Figures 4B and 5B")}
    | {4: ("interpolated", "Figures 4B and 5B, below")},
    "continuous": {1: ("noiseless", "Figure S1"), 2: ("noisy", "As Figure 3"), 4: ("interpolated", "As Figure 4B")},
}
MEASURES = {"exceedance": "exceedance of the true model", "correlation": "mean correlation"}


def carrillo(tables: Tables) -> dict[str, Picture]:
    found = {"summary": _summary({kind: rows.query("outcomes == 'binary'") for kind, rows in _own(tables).items()})}
    for outcomes, shown in SHOWN.items():
        for number, (key, source) in shown.items():
            own = {
                kind: rows[(rows["outcomes"] == outcomes) & (rows["condition"] == number)]
                for kind, rows in _own(tables).items()
            }
            caption = f"{source}. {outcomes.capitalize()} outcomes, {recovery_page.describe(own['recovery'].iloc[0])}."
            found[f"{outcomes}-{key}-models"] = Picture(recovery_page.confusion_matrix(own["confusion"]), caption)
            found[f"{outcomes}-{key}-parameters"] = Picture(recovery_page.recovery_matrix(own["recovery"]), caption)
            found[f"{outcomes}-{key}-cross"] = Picture(
                recovery_page.tradeoff_matrix(own["tradeoffs"], SELECTED), caption
            )
    return found


def _own(tables: Tables) -> Tables:
    return {kind: tables[kind] for kind in ("recovery", "confusion", "tradeoffs")}


def _summary(tables: Tables) -> Picture:
    means, (figure, axes) = recovery_page.by_condition(tables), panels(4, 2, 3.0)
    for (by_noise, by_gap), (measure, label) in zip((axes[:2], axes[2:]), MEASURES.items(), strict=True):
        rows = means.query("rating_every == 1").sort_values("reliability")
        by_noise.plot(rows["reliability"], rows[measure], "o-", color=COLOURS[0], markersize=4)
        name(by_noise, "Noise", "reliability", label)
        _by_gap(by_gap, means[means["reliability"] == EMPIRICAL].sort_values("rating_every"), measure)
        name(by_gap, "Fewer ratings", "trials from one rating to the next", label)
    return Picture(figure, "Figures 3A, 3D, 4A, 5A, S3 and S4: means over the ten models, with binary outcomes.")


def _by_gap(panel: "Axes", means: pd.DataFrame, measure: str) -> None:
    held = {"75 trials": means["trials"] == 75, "75 ratings": means["trials"] == 75 * means["rating_every"]}
    filled, scattered = means["interpolated"], means["placement"] == "random"
    for colour, (label, rows) in zip(COLOURS, held.items(), strict=False):
        styles = {"o-": ~filled & ~scattered, "o--": filled | (means["rating_every"] == 1), "x": scattered}
        for (style, chosen), words in zip(styles.items(), ("", ", interpolated", ", at random"), strict=True):
            shown = means[rows & chosen]
            panel.plot(shown["rating_every"], shown[measure], style, color=colour, markersize=4, label=label + words)
    panel.margins(x=0.03)
    panel.set_xticks([1, 2, 3, 4])
    panel.set_xlim(right=6.3)
    legend(panel, "center right")


def dercon(tables: Tables) -> dict[str, Picture]:
    return {
        f"{study}-{condition.split()[0]}-noise": Picture(
            fit_figures.against_truth(rows.assign(value=rows["truth"])),
            f"Figure S1: memory={study}, with {condition}. The three questions are pooled.",
        )
        for (study, condition), rows in tables["estimates"].groupby(["experiment", "condition"], sort=False)
    }
