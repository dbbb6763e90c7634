"""Small tables other than trials, such as evidence or participants."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from moodkit.data import cells, table
from moodkit.data.readable import Readable
from moodkit.data.reading import Source, without_margins
from moodkit.data.study import KEYS
from moodkit.errors import InputError, suggest

BIDS_KEY = "participant_id"


@dataclass
class Sheet(Readable):
    name: str
    rows: pd.DataFrame
    headings: dict[str, str]
    """Each column's name as it was written."""
    checksum: str

    def _cells(self, column: str) -> pd.Series:
        if column not in self.rows:
            raise InputError(f"{self.name} has no column '{column}'. {suggest(column, self.rows)}")
        return self.rows[column]

    def _place(self, position: int, column: str) -> str:
        return f"{self.name}, row {self.rows.index[position]}, column '{self.headings[column]}'"

    def keys(self) -> pd.DataFrame:
        """`participant` and `session`, which together name each row once."""
        found = pd.DataFrame({"participant": self.labels("participant", verbatim=True), "session": ""})
        self.refuse(found["participant"] == "", "participant", "the cell is empty")
        if "session" in self.rows:
            found["session"] = self.labels("session", verbatim=True)
            self.refuse((found["session"] == "") & np.any(found["session"] != ""), "session", "the cell is empty")
        self.refuse(found.duplicated(), "participant", lambda row: f"'{found['participant'][row]}' came before")
        return found


def read_sheet(source: Source, landmarks: Collection[str], columns: Mapping[str, str] | None = None) -> Sheet:
    """The header is the line with most `landmarks`. `columns` maps our names to the file's, where it has those."""
    ours = {table.column_key(theirs): table.column_key(name) for name, theirs in (columns or {}).items()}
    if isinstance(source, pd.DataFrame):
        given = table.from_frame(source)
    else:
        given = table.from_file(Path(source), {*landmarks, *ours, BIDS_KEY}, {*KEYS, *ours, BIDS_KEY})
    if "participant" not in given.rows and not set(ours) & set(given.rows):
        ours[BIDS_KEY] = "participant"
    rows = given.rows.rename(columns=ours)
    headings = dict(zip(rows.columns, map(cells.unguard, given.headings), strict=True))
    rows = rows.loc[:, rows.columns != ""]
    if len(repeated := rows.columns[rows.columns.duplicated()]):
        raise InputError(f"{given.name} has two columns named '{repeated[0]}'. Rename or remove one.")
    if (rows := without_margins(rows)).empty:
        raise InputError(f"{given.name} has no rows with two or more columns.")
    return Sheet(given.name, rows, {name: headings[name] for name in rows}, given.checksum)
