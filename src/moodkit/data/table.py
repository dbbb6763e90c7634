"""From a delimited text file to a table that remembers where each row came from."""

import csv
import hashlib
import io
import re
import warnings
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer
import pandas as pd

from moodkit.errors import InputError

SEPARATORS = ",;\t|"
HEADER_SEARCH_LINES = 50
LARGEST_FILE = 2 * 1024**3


@dataclass
class Table:
    """Rows as the source has them, indexed by their row number there."""

    name: str
    rows: pd.DataFrame
    checksum: str
    headings: list[str]
    """The columns' names as they were written."""


def column_key(name: object) -> str:
    """Column names match whatever their letter case and spacing."""
    return re.sub(r"\s+", "_", str(name).strip().lower())


def from_frame(frame: pd.DataFrame) -> Table:
    rows = frame.reset_index(drop=not any(frame.index.names) or bool(set(frame.index.names) & set(frame.columns)))
    rows.index = pd.RangeIndex(1, len(rows) + 1)
    headings = [str(name).strip() for name in rows.columns]
    rows.columns = pd.Index([column_key(name) for name in headings])
    hashes = pd.util.hash_pandas_object(rows.astype(dict.fromkeys(rows.select_dtypes(object, "str"), str)))
    return Table("the DataFrame", rows, hashlib.sha256(hashes.to_numpy().tobytes()).hexdigest(), headings)


def from_file(path: Path, landmarks: Collection[str], text_columns: Collection[str]) -> Table:
    """Read the table whose header holds most of `landmarks`, keeping `text_columns` as typed."""
    content = _bytes_of(path)
    decoded = charset_normalizer.from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if decoded is None or "\0" in str(decoded):
        raise InputError(f"{path} is not a text table. Save it as CSV (UTF-8).")
    stream = io.StringIO(str(decoded).lstrip("\ufeff"), newline=None)
    opening = [stream.readline() for _ in range(HEADER_SEARCH_LINES)]
    if not "".join(opening).strip():
        raise InputError(f"{path} is empty.")
    header_line, separator, names = _find_header(opening, landmarks)
    # Blank lines stand in for the title, so that the parser's line numbers are the file's.
    body = "\n" * (header_line + 1) + "".join(opening[header_line + 1 :]) + stream.read()
    rows = _parse(path, body, header_line + 1, separator, names, text_columns)
    headings = [cell.strip() for cell in _cells(opening[header_line], separator)]
    return Table(str(path), rows, hashlib.sha256(content).hexdigest(), headings)


def _bytes_of(path: Path) -> bytes:
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise InputError(f"{path} is larger than the limit of 2 GiB a file.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def _find_header(lines: list[str], landmarks: Collection[str]) -> tuple[int, str, list[str]]:
    candidates = [
        (number, separator, [column_key(cell) for cell in _cells(line, separator)])
        for number, line in enumerate(lines)
        for separator in SEPARATORS
    ]
    return max(candidates, key=lambda found: (len(set(found[2]) & set(landmarks)), len(found[2]) > 1, -found[0]))


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True), [])


def _parse(
    path: Path, body: str, skip: int, separator: str, names: list[str], text_columns: Collection[str]
) -> pd.DataFrame:
    # One spare column takes a trailing separator, and shows up rows that are too long.
    spare = len(names)
    text = {position for position, name in enumerate(names) if name in text_columns}
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", pd.errors.ParserWarning)
            rows = pd.read_csv(
                io.StringIO(body + "\n" + separator * spare),
                sep=separator,
                skiprows=skip,
                header=None,
                names=range(spare + 1),
                index_col=False,
                dtype=dict.fromkeys(text, str),
                keep_default_na=False,
                na_values=[""],
                skip_blank_lines=False,
                skipinitialspace=True,
                low_memory=False,
            )
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        raise InputError(f"{path} is not a regular table: {str(error).strip()}") from None
    rows.index = rows.index + skip + 1
    overflow = rows[spare].first_valid_index()
    if overflow is not None:
        raise InputError(
            f"{path}, row {overflow}: there are more cells than column names. "
            f"Is a name missing, or does a cell hold an unquoted '{separator}'?"
        )
    return rows.drop(columns=spare).set_axis(names, axis=1)
