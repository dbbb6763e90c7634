"""Blank figures in one style. No global setting of Matplotlib is touched."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

DATA, MODEL, SECOND, FAINT = "#333c48", "#0072b2", "#d55e00", "#b9c2cd"
COLOURS = (MODEL, SECOND, "#009e73", "#cc79a7", "#e69f00", DATA)
"""Okabe and Ito's, which colour-blind readers can tell apart."""
WIDTH, PANEL_HEIGHT = 10.0, 2.35
MOST_POINTS = 60


def panels(count: int, across: int, tall: float = PANEL_HEIGHT) -> tuple["Figure", list["Axes"]]:
    """Margins are fixed, because working them out would double the time to draw."""
    from matplotlib.figure import Figure  # A fit that draws nothing need not wait for Matplotlib.

    down = max(-(-count // across), 1)
    figure = Figure(figsize=(WIDTH, tall * down))
    found = []
    for k in range(count):
        left, bottom, width = k % across * WIDTH / across, (down - 1 - k // across) * tall, WIDTH / across
        height = tall * down
        axes = figure.add_axes(
            ((left + 0.7) / WIDTH, (bottom + 0.5) / height, (width - 0.85) / WIDTH, (tall - 0.8) / height)
        )
        found.append(_styled(axes))
    return figure, found


def _styled(axes: "Axes") -> "Axes":
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=8, length=2.5)
    axes.locator_params(nbins=4)
    axes.yaxis.get_offset_text().set_fontsize(8)
    return axes


def literal(text: str, longest: int = 44) -> str:
    """Users' text, short enough for a panel, with its dollar signs kept from starting a formula."""
    short = text if len(text) <= longest else text[: longest - 1] + "…"
    return short.replace("$", r"\$")


def name(axes: "Axes", title: str, x: str = "", y: str = "") -> None:
    axes.set_title(literal(title), loc="left", fontsize=9.5, y=1.03, usetex=False)
    axes.set_xlabel(x, fontsize=8.5)
    axes.set_ylabel(y, fontsize=8.5)


def legend(axes: "Axes", place: Any = "best") -> None:
    axes.legend(loc=place, fontsize=7.5, frameon=False, handlelength=1.2, borderaxespad=0.2)


def over_trials(trials: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """Means over people, in up to `MOST_POINTS` stretches of trials."""
    stretch = trials["trial"].rank(pct=True) * min(MOST_POINTS, max(len(trials) // 40, 10)) // 1.000001
    return trials.groupby(stretch)[["trial", *columns]].mean()


def rows(labels: list[str], count: int, below: float = 0) -> tuple["Figure", list["Axes"]]:
    """Panels side by side that share a row for each label, from the top down."""
    from matplotlib.figure import Figure

    labels = [literal(label, 64) for label in labels]
    height, margin = 1 + below + 0.3 * len(labels), 0.25 + 0.064 * max(map(len, labels))
    figure, width, found = Figure(figsize=(WIDTH, height)), (WIDTH - margin) / count, []
    for k in range(count):
        axes = _styled(
            figure.add_axes(
                (
                    (margin + k * width) / WIDTH,
                    (0.5 + below) / height,
                    (width - 0.3) / WIDTH,
                    1 - (0.85 + below) / height,
                )
            )
        )
        axes.set_yticks(range(len(labels)), labels if k == 0 else [""] * len(labels))
        axes.set_ylim(len(labels) - 0.5, -0.5)
        found.append(axes)
    return figure, found


def matrix(values: pd.DataFrame, title: str, x: str) -> "Figure":
    """Numbers from -1 to 1, as coloured and labelled cells."""
    slanted = values.columns.str.len().max() * values.shape[1] > 70
    figure, (axes,) = rows(list(values.index), 1, 0.045 * values.columns.str.len().max() * slanted)
    axes.imshow(values.to_numpy(float), cmap="RdBu", vmin=-1.15, vmax=1.15, aspect="auto", interpolation="nearest")
    slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    axes.set_xticks(range(values.shape[1]), list(map(literal, values.columns)), **slant)
    for (row, column), value in np.ndenumerate(values.to_numpy(float)):
        if np.isfinite(value) and (values.size < 200 or abs(value) > 0.3):
            colour = "white" if abs(value) > 0.6 else DATA
            axes.text(column, row, f"{value:z.2f}", color=colour, fontsize=7.5, ha="center", va="center")
    name(axes, title, x)
    return figure
