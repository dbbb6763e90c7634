"""Text files with a separator between cells."""

import csv
import io
import re
import warnings
from itertools import islice
from pathlib import Path
from typing import Any

import charset_normalizer
import numpy as np
import pandas as pd

from moodkit.data.table import HEADER_SEARCH_LINES, Table, Wanted, column_key, require_size
from moodkit.errors import InputError

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
"""The strictest comes first, as almost any bytes pass for the last."""
LINE = re.compile(rb"([^\r\n]*)(?:\r\n|\r|\n|\Z)")


def as_utf8(path: Path, content: bytes) -> tuple[bytes, str]:
    """And the encoding that it had."""
    possible = charset_normalizer.from_bytes(content, cp_isolation=ENCODINGS, threshold=1)
    decoded = min(possible, key=lambda match: ENCODINGS.index(match.encoding), default=None)
    if decoded is None or "\0" in str(decoded):
        raise InputError(f"{path} is not a text table. Save it as CSV (UTF-8).")
    return str(decoded).lstrip("\ufeff").encode(), decoded.encoding.replace("_", "-").upper()


def read_delimited(path: Path, content: bytes, encoding: str, wanted: Wanted) -> Table:
    lines = list(islice(LINE.finditer(content), HEADER_SEARCH_LINES + 1))
    opening = [line[1][: csv.field_size_limit()].decode(errors="ignore") for line in lines]
    number, separator, names = _find_header(opening[:HEADER_SEARCH_LINES], wanted)
    require_size(
        path,
        content.count(b"\n") + (content.count(b"\r") - content.count(b"\r\n") if b"\r" in content else 0),
        max(len(names), lines[number][1].count(separator.encode())),
    )
    below = opening[number + 1] if opening[number + 1 :] else ""
    # R writes a name before each row, and none above them. Unquoted, a comma could be a decimal one.
    named_rows = len(_cells(below, separator)) == len(names) + 1 and (separator != "," or below.startswith('"'))
    named_rows = named_rows and bool(re.fullmatch(r"\d+", _cells(below, separator)[0]) and _cells(below, separator)[-1])
    names = [""] * named_rows + names
    # Blank lines stand in for the title, so that the parser's line numbers are the file's.
    body = b"".join(
        [
            b"\n" * (number + 1),
            memoryview(content)[lines[number].end() :],
            b"\n" * (content[-1:] not in b"\r\n"),
            (f'""{separator}' * len(names) + '""').encode(),
        ]
    )
    rows = _parse(path, body, number + 1, separator, names, wanted)
    overflow = rows.pop(len(names)).first_valid_index()
    if overflow is not None or (named_rows and rows[0].dropna().duplicated().any()):
        raise InputError(
            f"{path}, row {(overflow or 0) + number + 2}: there are more cells than column names. "
            f"Is a name missing, or does a cell hold an unquoted '{separator}'?"
        )
    table = Table.of(str(path), rows, names, f"{encoding} text with {SEPARATORS[separator]}", number + 2)
    table.skipped = table.skipping(np.arange(number) + 1, "above the header")
    return table


def _find_header(lines: list[str], wanted: Wanted) -> tuple[int, str, list[str]]:
    def merit(found: tuple[int, str, list[str]]) -> tuple:
        number, separator, names = found
        score, split = wanted.score(names), len(names) > 1
        # A title has spaces too, and may well mention participants.
        return split and score > (separator == " "), separator != " ", score, split, -number

    return max(((k, one, _cells(line, one)) for k, line in enumerate(lines) for one in SEPARATORS), key=merit)


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _parse(path: Path, body: bytes, skip: int, separator: str, names: list[str], wanted: Wanted) -> pd.DataFrame:
    """With a spare column, which takes a trailing separator and shows up long rows. The body's last line has it."""
    text = [k for k, name in enumerate(map(column_key, names)) if name in wanted.text]
    settings: dict[str, Any] = {"header": None, "names": range(len(names) + 1), "index_col": False}
    settings |= {"keep_default_na": False, "na_values": [""], "skip_blank_lines": False, "skipinitialspace": True}
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", pd.errors.ParserWarning)
            warnings.simplefilter("error", pd.errors.DtypeWarning)
            settings |= {"sep": separator, "skiprows": skip, "dtype": dict.fromkeys(text, object)}
            try:
                rows = pd.read_csv(io.BytesIO(body), **settings)
            except pd.errors.DtypeWarning:  # Reading in parts is quicker, but a column must be of one type throughout.
                rows = pd.read_csv(io.BytesIO(body), low_memory=False, **settings)
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        raise InputError(f"{path} is not a regular table: {str(error).strip()}") from None
    return rows.iloc[:-1]
