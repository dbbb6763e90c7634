"""What a reproduction measured, beside what its paper says."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from moodkit.agents.summary import mean_and_error
from moodkit.engine.workers import Workers

COLUMNS = ["experiment", "condition", "measure", "value", "se", "paper", "agrees"]
CLEAR = 3
"""Standard errors by which a difference must show."""


@dataclass
class Findings:
    seed: int
    progress: Callable[[str, float], None]
    workers: Workers = field(default_factory=Workers)
    n: int | None = None
    """People in a recovery study, if not as many as in the paper."""
    rows: list[tuple] = field(default_factory=list)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    """What the figures are drawn from."""

    def add(
        self, experiment: str, condition: str, measure: str, value: Any, paper: str = "", agrees: Any = None
    ) -> None:
        """`value` is exact, or an array with an entry for each independent run."""
        estimate, error = mean_and_error(value) if np.ndim(value) else (value, np.nan)
        verdict = "" if agrees is None else str(bool(agrees)).lower()
        self.rows.append((experiment, condition, measure, float(estimate), float(error), paper, verdict))

    def keep(self, name: str, table: pd.DataFrame, **labels: str) -> None:
        earlier = [self.tables[name]] if name in self.tables else []
        self.tables[name] = pd.concat([*earlier, table.assign(**labels)[[*labels, *table]]], ignore_index=True)

    @property
    def results(self) -> pd.DataFrame:
        return pd.DataFrame(self.rows, columns=COLUMNS)


def above(first: np.ndarray, second: np.ndarray | float) -> bool:
    """Whether the first mean is clearly the larger. Runs with the same number share their random draws."""
    gap, error = mean_and_error(first - second)
    return bool(gap > CLEAR * error)
