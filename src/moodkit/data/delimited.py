"""Text files with a separator between cells."""

import codecs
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
LARGE = 2**20
SETTINGS: dict[str, Any] = {"header": None, "index_col": False, "compression": None, "skip_blank_lines": False}
SETTINGS |= {"keep_default_na": False, "na_values": [""]}
MALFORMED = (pd.errors.ParserError, pd.errors.ParserWarning)
WORD = re.compile(r"(?!nan|inf|true|false)[a-z]", re.IGNORECASE)
LINE = re.compile(rb"([^\r\n]*)(?:\r\n|\r|\n|\Z)")


def as_utf8(path: Path, content: bytes) -> tuple[bytes, str]:
    """And the encoding that it had."""
    possible = charset_normalizer.from_bytes(content, cp_isolation=ENCODINGS, threshold=1)
    decoded = min(possible, key=lambda match: ENCODINGS.index(match.encoding), default=None)
    if decoded is None or "\0" in str(decoded):
        raise InputError(f"{path} is not a text table. Save it as CSV (UTF-8).")
    text = content if decoded.encoding == ENCODINGS[0] else str(decoded).encode()
    return text.removeprefix(codecs.BOM_UTF8), decoded.encoding.replace("_", "-").upper()


def read_delimited(path: Path, content: bytes, encoding: str, wanted: Wanted) -> Table:
    lines = list(islice(LINE.finditer(content), HEADER_SEARCH_LINES + 1))
    opening = [line[1][: csv.field_size_limit()].decode(errors="ignore") for line in lines]
    number, separator, names = _find_header(opening[:HEADER_SEARCH_LINES], wanted)
    require_size(
        path,
        _count_lines(content),
        max(len(names), lines[number][1].count(separator.encode())),
    )
    below = opening[number + 1] if opening[number + 1 :] else ""
    # R writes a name before each row, and none above them. Unquoted, a comma could be a decimal one.
    named_rows = len(_cells(below, separator)) == len(names) + 1 and (separator != "," or below.startswith('"'))
    named_rows = named_rows and bool(re.fullmatch(r"\d+", _cells(below, separator)[0]) and _cells(below, separator)[-1])
    names = [""] * named_rows + names
    text = [k for k, name in enumerate(map(column_key, names)) if name in wanted.text]
    # Skipping spaces slows the parser, and matters only before a quote or where they separate.
    settings = SETTINGS | {"sep": separator, "skiprows": number + 1, "dtype": dict.fromkeys(text, object)}
    settings["skipinitialspace"] = separator == " " or (b'"' in content and b' "' in content)
    rows, overflow = None, None
    if encoding == "UTF-8" and len(content) > LARGE and number == 0 and len(_cells(below, separator)) == len(names):
        # A column that opens with letters stays text by itself, which is quicker than being told so.
        told = [k for k in text if not WORD.match(_cells(below, separator)[k])]
        rows = _regular(path, len(names), settings | {"dtype": dict.fromkeys(told, object)})
    if rows is None:
        rows = _irregular(path, content[lines[number].end() :], len(names), settings)
        overflow = rows.pop(len(names)).first_valid_index()
    if overflow is not None or (named_rows and rows[0].dropna().duplicated().any()):
        raise InputError(
            f"{path}, row {(overflow or 0) + number + 2}: there are more cells than column names. "
            f"Is a name missing, or does a cell hold an unquoted '{separator}'?"
        )
    table = Table.of(str(path), rows, names, f"{encoding} text with {SEPARATORS[separator]}", number + 2)
    table.skipped = table.skipping(np.arange(number) + 1, "above the header")
    return table


def _count_lines(content: bytes) -> int:
    feeds = np.count_nonzero(np.frombuffer(content, np.uint8) == ord("\n"))
    return int(feeds) + (content.count(b"\r") - content.count(b"\r\n") if b"\r" in content else 0)


def _find_header(lines: list[str], wanted: Wanted) -> tuple[int, str, list[str]]:
    def merit(found: tuple[int, str, list[str]]) -> tuple:
        number, separator, names = found
        score, split = wanted.score(names), len(names) > 1
        # A title has spaces too, and may well mention participants.
        return split and score > (separator == " "), separator != " ", score, split, -number

    return max(((k, one, _cells(line, one)) for k, line in enumerate(lines) for one in SEPARATORS), key=merit)


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _strictly(source: Path | io.BytesIO, columns: int, settings: dict[str, Any]) -> pd.DataFrame:
    with warnings.catch_warnings():
        warnings.simplefilter("error", pd.errors.ParserWarning)
        warnings.simplefilter("error", pd.errors.DtypeWarning)
        return pd.read_csv(source, names=range(columns), **settings)


def _regular(path: Path, columns: int, settings: dict[str, Any]) -> pd.DataFrame | None:
    """From a path, pandas reads in parts on every core. None if a row is long, or the parts differ in type."""
    try:
        return _strictly(path, columns, settings)
    except (*MALFORMED, pd.errors.DtypeWarning):
        return None


def _irregular(path: Path, body: bytes, columns: int, settings: dict[str, Any]) -> pd.DataFrame:
    """With a spare column, which takes a trailing separator and shows up long rows."""
    # Blank lines stand in for the title, so that line numbers are the file's. A last line has every column.
    widest = settings["sep"].join(['""'] * (columns + 1)).encode()
    padded = b"".join([b"\n" * settings["skiprows"], body, b"\n" * (body[-1:] not in b"\r\n"), widest])
    try:
        return _strictly(io.BytesIO(padded), columns + 1, settings | {"low_memory": False}).iloc[:-1]
    except MALFORMED as error:
        raise InputError(f"{path} is not a regular table: {str(error).strip()}") from None
