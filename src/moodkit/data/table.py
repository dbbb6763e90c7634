"""A table that remembers where each row came from, whatever the format of its file."""

import hashlib
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from moodkit.data import cells
from moodkit.data.readable import Readable
from moodkit.errors import InputError, suggest

HEADER_SEARCH_LINES = 50
MOST_ROWS, MOST_COLUMNS, MOST_CELLS, LARGEST_FILE = 20_000_000, 5000, 200_000_000, 2 * 1024**3
TOTALS = re.compile(r"(grand |sub)?(total|sum|mean|average|median|end of file)s?( \D*)?:?", re.IGNORECASE)


def column_key(name: object) -> str:
    """Column names match whatever their letter case and spacing."""
    return re.sub(r"\s+", "_", str(name).replace("\ufeff", "").strip().lower())


@dataclass(frozen=True)
class Wanted:
    """What is being looked for in a file."""

    landmarks: Collection[str]
    """The header is the line with most of these."""
    text: Collection[str] = ()
    """Columns to keep as typed."""
    table: str | None = None
    """The sheet or variable, in a file that holds several."""
    labelled: bool = False
    """Take SPSS's labels for a nominal variable, not its codes."""

    def score(self, names: Iterable[object]) -> int:
        return len(set(map(column_key, names)) & set(self.landmarks))


@dataclass
class Table(Readable):
    """Rows are indexed by their number in the source. Columns have their `column_key`, which two may share."""

    name: str
    rows: pd.DataFrame
    headings: list[str]
    """The columns' names as they were written."""
    checksum: str = ""
    layout: str = ""
    """How the file was understood."""
    skipped: list[pd.DataFrame] = field(default_factory=list)

    @classmethod
    def of(cls, name: str, rows: pd.DataFrame, headings: Sequence[object], layout: str, first: int = 1) -> "Table":
        written = ["" if pd.isna(one) else str(one).strip() for one in headings]
        rows = rows.set_axis(pd.Index(map(column_key, written), dtype=str), axis=1).set_axis(
            pd.RangeIndex(first, first + len(rows))
        )
        named = rows.columns != ""
        return cls(name, rows.loc[:, named], [one for one in written if column_key(one)], layout=layout)

    def __contains__(self, column: str) -> bool:
        return column_key(column) in self.rows

    def _cells(self, column: str) -> pd.Series:
        places = np.flatnonzero(self.rows.columns == column_key(column))
        if not len(places):
            raise InputError(f"{self.name} has no column '{column}'. {suggest(column_key(column), self.rows)}")
        if not all(self.rows.iloc[:, k].equals(self.rows.iloc[:, places[0]]) for k in places[1:]):
            places = places[[self.headings[k] == column for k in places]]
            if len(places) != 1:
                raise twice(self.name, column)
        return self.rows.iloc[:, places[0]]

    def column(self, name: str) -> pd.Series:
        return self._cells(name)

    def heading(self, column: str) -> str:
        return cells.unguard(dict(zip(self.rows, self.headings, strict=True)).get(column_key(column), column))

    def _place(self, position: int, column: str) -> str:
        return f"{self.name}, row {self.rows.index[position]}, column '{self.heading(column)}'"

    def skipping(self, numbers: Any, reason: Any) -> list[pd.DataFrame]:
        rows = pd.DataFrame({"file": Path(self.name).name, "row": numbers, "reason": reason})
        return [*self.skipped, rows] if len(rows) else self.skipped

    def without(self, marked: np.ndarray, reason: str) -> "Table":
        if not marked.any():
            return self
        return replace(self, rows=self.rows[~marked], skipped=self.skipping(self.rows.index[marked], reason))

    def trimmed(self) -> "Table":
        """Without empty rows, repeats of the header, and closing notes or totals."""
        table = self.without(self._empty(), "empty")
        table = table.without(table._headers(), "repeats the header")
        return table.without(np.arange(len(table.rows)) >= table._end(), "a note or a total below the table")

    def _empty(self) -> np.ndarray:
        empty = ~self.rows.select_dtypes(["number", "bool"]).notna().any(axis=1).to_numpy()
        for _, column in self.rows.select_dtypes(exclude=["number", "bool"]).items():
            if empty.any():
                empty[empty] = ~cells.filled(column[empty], verbatim=True)
        return empty

    def _headers(self) -> np.ndarray:
        repeats = np.full(len(self.rows), self.rows.select_dtypes(["number", "bool"]).empty)
        for name, column in self.rows.items():
            if repeats.any():
                codes, distinct = pd.factorize(column[repeats])
                repeats[repeats] = np.append([column_key(one) == name for one in distinct], False)[codes]
        return repeats

    def _end(self) -> int:
        """A closing line is text in the first column alone, or a total; and nothing above begins like it."""
        end = len(self.rows)
        while end > max(len(self.rows) - HEADER_SEARCH_LINES, 1):
            words = cells.labels(self.rows.iloc[end - 1], verbatim=True)
            place = int((words != "").argmax())
            prose = (
                " " in words[place]
                and not any(cells.is_number(word.lower()) for word in words)
                and (words != "").sum() < min(len(words), 4)
            )
            alone = place == 0 and not words[1:].any() and not cells.is_number(words[0].lower())
            above = str(self.rows.iat[end - 2, place])  # SD is a person's initials, unless it follows a mean.
            if not (alone or prose or TOTALS.fullmatch(above if words[place].lower() == "sd" else words[place])):
                break
            if (cells.coded(self.rows.iloc[: end - 1, place], verbatim=True)[1] == words[place]).any():
                break
            end -= 1
        return end


def twice(file: str, column: str) -> InputError:
    return InputError(f"{file} has two columns named '{column}'. Rename or remove one.")


def require_size(name: object, rows: int, columns: int) -> None:
    if rows > MOST_ROWS or columns > MOST_COLUMNS or rows * columns > MOST_CELLS:
        raise InputError(
            f"{name} has {rows:,} rows and {columns:,} columns. The limits are {MOST_ROWS:,} rows, "
            f"{MOST_COLUMNS:,} columns and {MOST_CELLS:,} cells."
        )


def from_frame(frame: pd.DataFrame, name: str = "the DataFrame", layout: str = "DataFrame") -> Table:
    rows = frame.reset_index(drop=not any(frame.index.names) or bool(set(frame.index.names) & set(frame.columns)))
    table = Table.of(name, rows, list(rows.columns), layout)
    for k in np.flatnonzero(table.rows.dtypes == np.dtype(object)):  # Lists and the like become text.
        table.rows.isetitem(k, cells.plain(table.rows.iloc[:, k]))
    table.checksum = hashlib.sha256(
        pd.util.hash_pandas_object(table.rows).to_numpy().tobytes() if table.rows.size else b""
    ).hexdigest()
    return table


def from_grid(name: str, grid: pd.DataFrame, wanted: Wanted, layout: str) -> Table:
    """From cells among which the header has yet to be found."""
    opening = grid.head(HEADER_SEARCH_LINES).fillna("").to_numpy()
    line = max(range(len(opening)), key=lambda k: (wanted.score(opening[k]), (opening[k] != "").sum() > 1, -k))
    body = grid.iloc[line + 1 :]
    table = Table.of(name, body.mask(body == "").infer_objects(), list(opening[line]), layout, line + 2)
    table.skipped = table.skipping(np.arange(line) + 1, "above the header")
    return table
