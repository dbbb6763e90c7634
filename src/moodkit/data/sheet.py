"""Small tables other than trials, such as evidence or participants."""

from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from moodkit.data.formats import open_table
from moodkit.data.gathering import Source
from moodkit.data.study import KEYS
from moodkit.data.table import Table, Wanted, column_key, from_frame
from moodkit.errors import InputError

IDENTIFIERS = ("participant_id", "subject", "subject_id", "subjid", "id")
"""What a table without the column `participant` may call it."""


def keys_of(sheet: Table) -> pd.DataFrame:
    """`participant` and `session`, which together name each row once."""
    found = pd.DataFrame({"participant": sheet.labels("participant", verbatim=True), "session": ""})
    sheet.refuse(found["participant"] == "", "participant", "the cell is empty")
    if "session" in sheet:
        found["session"] = sheet.labels("session")
        sheet.refuse((found["session"] == "") & np.any(found["session"] != ""), "session", "the cell is empty")
    sheet.refuse(found.duplicated(), "participant", lambda row: f"'{found['participant'][row]}' came before")
    return found


def read_sheet(source: Source, landmarks: Collection[str], columns: Mapping[str, str] | None = None) -> Table:
    """The header is the line with most `landmarks`. `columns` maps our names to the file's, where it has those."""
    ours = {column_key(theirs): column_key(name) for name, theirs in (columns or {}).items()}
    wanted = Wanted({*landmarks, *ours, *IDENTIFIERS}, {*KEYS, *ours, *IDENTIFIERS}, labelled=True)
    sheet = from_frame(source) if isinstance(source, pd.DataFrame) else open_table(Path(source).expanduser(), wanted)
    sheet, ours = sheet.trimmed(), {theirs: name for theirs, name in ours.items() if theirs in sheet}
    others = [name for name in IDENTIFIERS if name in sheet]
    if "participant" not in (*sheet.rows, *ours.values()) and len(others) == 1:
        ours[others[0]] = "participant"
    kept = [name in ours or name not in ours.values() for name in sheet.rows]
    sheet.rows, sheet.headings = sheet.rows.loc[:, kept].rename(columns=ours), np.array(sheet.headings)[kept].tolist()
    if sheet.rows.empty or sheet.rows.shape[1] < 2:
        raise InputError(f"{sheet.name} has no rows with two or more columns.")
    return sheet
