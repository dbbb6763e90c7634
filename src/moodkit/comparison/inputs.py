"""Users' tables of evidence and of groups."""

import numpy as np
import pandas as pd

from moodkit.data.sheet import keys_of
from moodkit.data.study import KEYS
from moodkit.data.table import Table, column_key
from moodkit.errors import InputError


def read_groups(sheet: Table | None, group: str | None, needed: bool) -> pd.Series | None:
    """Each participant's group."""
    if group is None and not needed:
        return None
    if group is None or sheet is None:
        raise InputError("To compare groups, give both a table of participants and its column, as --group COLUMN.")
    names, levels = keys_of(sheet)["participant"], sheet.labels(column_key(group))
    changes = pd.Series(levels).groupby(names).transform("nunique") > 1
    sheet.refuse(changes, column_key(group), "this person is in two groups")
    return pd.Series(levels, names, name=sheet.heading(column_key(group))).groupby(level=0).first()


def read_evidence(sheet: Table, group: str | None) -> tuple[pd.DataFrame, list[str]]:
    """A row for each session and a column for each model; and notes."""
    index, others = pd.MultiIndex.from_frame(keys_of(sheet)), (*KEYS, column_key(group or ""))
    names = [name for name in sheet.rows if name not in others]
    remarks = [name for name in names if not pd.Series(sheet.labels(name), dtype=str).str.match(r"\W*\d").any()]
    names = [name for name in names if name not in remarks]
    if len(names) < 2:
        raise InputError(f"{sheet.name} needs a column of log evidence for each of two or more models.")
    values = np.column_stack([sheet.numbers(name) for name in names])
    for name, column in zip(names, values.T, strict=True):
        sheet.refuse(np.abs(column) > 1e100, name, "this cannot be a log evidence")
    if len(values) > 3 and np.ptp(values[:-1], axis=0).all():
        sums = np.nansum(values[:-1], axis=0)
        if any(np.allclose(values[-1], sums / count, 1e-4, 0) for count in (1, len(values) - 1)):
            sheet.refuse(
                np.arange(len(values)) == len(values) - 1, "participant", "this row is a total or a mean. Remove it"
            )
    notes = [f"The column '{sheet.heading(name)}' holds no numbers, and was ignored." for name in remarks]
    return pd.DataFrame(values, index, [sheet.heading(name) for name in names]), notes
