"""The chance of a significant result, when an effect on a parameter is tested on people's estimates."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import stats

ALPHA, ENOUGH = 0.05, 0.8
SIZES = np.array([10, 20, 30, 40, 60, 80, 100, 150, 200, 300, 500, 750, 1000, 2000])
SEARCHED = np.unique(np.geomspace(4, 100_000, 4000).round())


def power(test: str, effect: float, fidelity: float, n: np.ndarray) -> np.ndarray:
    """Two-sided, for `n` people in all. `fidelity` is the correlation of the estimates with the truth."""
    if test == "difference":
        limit, shift = stats.t.isf(ALPHA / 2, n - 2), effect * fidelity * np.sqrt(n) / 2
        return stats.nct.sf(limit, n - 2, shift) + stats.nct.sf(limit, n - 2, -shift)
    # A retest is noisy at both ends.
    seen, limit = np.clip(effect * fidelity ** (1 + (test == "retest")), -0.999999, 0.999999), stats.norm.isf(ALPHA / 2)
    shift = np.arctanh(seen) * np.sqrt(n - 3)
    return stats.norm.sf(limit - shift) + stats.norm.sf(limit + shift)


def power_tables(designs: pd.DataFrame, effects: Mapping[str, float]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Power at each of `SIZES`, and the people needed for `ENOUGH`."""
    curves, needed = [], []
    for row in designs.dropna(subset="correlation").itertuples():
        for test, effect in effects.items():
            labels = {"design": row.design, "question": row.question, "parameter": row.parameter}
            labels |= {"test": test, "effect": effect}
            fidelity = max(row.correlation, 0)
            curves.append(pd.DataFrame(labels | {"n": SIZES, "power": power(test, effect, fidelity, SIZES)}))
            enough = SEARCHED[power(test, effect, fidelity, SEARCHED) >= ENOUGH]
            needed.append(labels | {"n": enough[0] if len(enough) else np.nan})
    return pd.concat(curves), pd.DataFrame(needed)
