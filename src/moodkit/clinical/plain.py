"""Effects in units that a clinician can read: the parameter's own, points on the scale, and multipliers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from moodkit.engine.layout import Key, Layout
from moodkit.models.parameters import POSITIVE, UNIT

Interval = Callable[[np.ndarray], np.ndarray]
PLAIN = [f"{name}{end}" for name in ("change", "points", "multiplier") for end in ("", "_lower", "_upper")]
EFFECT_COLUMNS = ["question", "parameter", "term", "estimate", "sd", "lower", "upper"]


def central(draws: np.ndarray) -> np.ndarray:
    return np.quantile(draws, [0.025, 0.975])


@dataclass
class Units:
    link: Callable[[Any], Any] | None
    """None if the model's code is not at hand."""
    span: float
    """Of the rating scale."""
    baselines: dict[str, float]
    """The typical one, by question."""

    def of(self, key: Key, change: np.ndarray, multiplier: np.ndarray | None, interval: Interval) -> dict[str, float]:
        """From draws of the change in a parameter. A weight's points are for one unit of its event."""
        (name, question), found = key, {"change": change, "multiplier": multiplier}
        if self.link and question in self.baselines and (name == "baseline" or name.startswith("w_")):
            low, high = (np.asarray(self.link(self.baselines[question] + side * change / 2)) for side in (-1, 1))
            found["points"] = self.span * (high - low)
            with np.errstate(all="ignore"):
                steps = np.diff(logit(np.asarray(self.link(np.array([-0.5, 0.0, 0.5, 1.0])))))
            if np.isfinite(steps).all() and np.allclose(steps, steps[0], 1e-3):
                found["multiplier"] = np.exp(2 * steps[0] * change)
        return {
            kind + end: value
            for kind, draws in found.items()
            if draws is not None
            for end, value in zip(("", "_lower", "_upper"), (np.median(draws), *interval(draws)), strict=True)
        }


def with_plain_units(
    table: pd.DataFrame, draws: np.ndarray, group: pd.DataFrame, layout: Layout, span: float
) -> pd.DataFrame:
    """For a fit's effects, whose (chain, draw, effect) are on the unconstrained scale."""
    each = group.set_index(["statistic", "parameter", "question"])["estimate"]
    parameters = {parameter.name: parameter for parameter in layout.parameters}
    units, rows = Units(layout.model.link, span, each["typical"].get("baseline", pd.Series()).to_dict()), []
    for k, key in enumerate(zip(table["parameter"], table["question"], strict=True)):
        parameter, effect = parameters[key[0]], draws[..., k].ravel()
        centre, half = parameter.position(each["typical"][key]), effect / parameter.spread_unit / 2
        change = parameter.value(centre + half) - parameter.value(centre - half)
        multiplier = np.exp(effect) if parameter.range in (UNIT, POSITIVE) else None
        rows.append({"between_sd": each["spread"][key], **units.of(key, change, multiplier, central)})
    return table.join(pd.DataFrame(rows, columns=["between_sd", *PLAIN]))
