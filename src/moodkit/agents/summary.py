"""Means over runs."""

import numpy as np
import pandas as pd

from moodkit.agents.running import Record


def mean_and_error(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Over the last axis."""
    count = values.shape[-1]
    error = values.std(axis=-1, ddof=1) / np.sqrt(count) if count > 1 else np.full(values.shape[:-1], np.nan)
    return values.mean(axis=-1, dtype=float), error


def curves(record: Record, clock: str) -> pd.DataFrame:
    table = pd.DataFrame({clock: np.arange(1, len(record["reward"]) + 1)})
    for name, values in record.items():
        table[name], table[f"{name}_se"] = mean_and_error(values)
    return table
