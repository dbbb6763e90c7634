"""Tables as CSV files that are safe to open in a spreadsheet, and come back as they were."""

from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from moodkit.data.cells import guard, unguard
from moodkit.errors import InputError

DTYPES = {"text": "str", "number": "float64", "integer": "int64", "boolean": "bool"}


def schema(table: pd.DataFrame) -> dict[str, str]:
    kinds = {"f": "number", "i": "integer", "u": "integer", "b": "boolean"}
    return {name: kinds.get(dtype.kind, "text") for name, dtype in table.dtypes.items()}


def plain(table: pd.DataFrame) -> pd.DataFrame:
    """The table in the four types that a file keeps. Text that does not apply is ''."""
    kinds = schema(table)
    kinds |= {name: "number" for name, kind in kinds.items() if kind != "text" and table[name].hasnans}
    table = table.astype({name: DTYPES[kind] for name, kind in kinds.items()}).reset_index(drop=True)
    return table.fillna({name: "" for name, kind in kinds.items() if kind == "text"})


def _each_text(table: pd.DataFrame, change: Callable[[str], str]) -> pd.DataFrame:
    table = table.copy()
    for name in (name for name, kind in schema(table).items() if kind == "text"):
        codes, distinct = pd.factorize(table[name])
        table[name] = np.array([*map(change, distinct), ""], object)[codes]
    return table


def write_table(table: pd.DataFrame, path: Path) -> None:
    _each_text(table, guard).rename(columns=guard).to_csv(path, index=False, lineterminator="\r\n")


def read_table(path: Path, kinds: Mapping[str, str]) -> pd.DataFrame:
    try:
        table = pd.read_csv(
            path,
            dtype={guard(name): DTYPES[kind] for name, kind in kinds.items()},
            keep_default_na=False,
            na_values=[""],
        )
        return plain(_each_text(table.rename(columns=unguard)[list(kinds)], unguard))
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"Cannot read the saved table {path}: {error}") from None
