"""Open a file of any format as a table."""

import bz2
import gzip
import hashlib
import lzma
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from moodkit.data import documents
from moodkit.data.delimited import as_utf8, read_delimited
from moodkit.data.table import LARGEST_FILE, Table, Wanted, from_frame, from_grid, require_size
from moodkit.errors import InputError, extra, suggest

LARGEST_UNPACKED, CHUNK = 1024**3, 2**24
TEXT, JSON = (".csv", ".tsv", ".txt"), (".json", ".jsonl", ".ndjson")
Tables = Mapping[str, Table]


class EmptyFile(InputError):
    pass


def open_table(path: Path, wanted: Wanted) -> Table:
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise InputError(f"{path} is larger than the limit of 2 GiB a file.")
        content = path.read_bytes()
        with ThreadPoolExecutor(1) as pool:
            checksum = pool.submit(hashlib.sha256, content)
            table = _table(path, content, wanted)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except MemoryError:
        raise InputError(f"There is not enough memory to read {path}.") from None
    table.checksum = checksum.result().hexdigest()
    return table


def _table(path: Path, content: bytes, wanted: Wanted) -> Table:
    if content and path.suffix.lower() in BINARY:
        return _binary(path, wanted)
    content, encoding = as_utf8(path, content)
    if not content or content.isspace():
        raise EmptyFile(f"{path} is empty.")
    is_json = path.suffix.lower() in JSON or documents.OPENING.match(content)
    return documents.read_json(path, content) if is_json else read_delimited(path, content, encoding, wanted)


def _binary(path: Path, wanted: Wanted) -> Table:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tables = BINARY[path.suffix.lower()](path, wanted)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Each library has errors of its own.
        raise InputError(f"{path} is damaged, or is not a {path.suffix} file: {error}") from None
    if not tables:
        raise EmptyFile(f"{path} holds no table.")
    if wanted.table is not None and list(tables) != [""]:
        if wanted.table not in tables:
            raise InputError(f"{path} has no table '{wanted.table}'. {suggest(wanted.table, tables)}")
        return tables[wanted.table]
    scores = {name: wanted.score(table.rows.columns) for name, table in tables.items()}
    best = [name for name, score in scores.items() if score == max(scores.values())]
    if len(best) > 1 and scores[best[0]]:
        raise InputError(f"{path} has several tables that could be meant: {', '.join(best)}. Name one with --table.")
    return tables[best[0]]


def _too_large(path: Path) -> InputError:
    return InputError(f"{path} unpacks to more than the limit of 1 GiB.")


def _excel(path: Path, wanted: Wanted) -> Tables:
    extra("excel", "python_calamine")
    if zipfile.is_zipfile(path):
        _require_small_sheets(path)
    sheets = pd.read_excel(path, None, header=None, dtype=object, keep_default_na=False, engine="calamine")
    return {name: from_grid(str(path), grid, wanted, f"sheet '{name}'") for name, grid in sheets.items() if grid.size}


def _require_small_sheets(path: Path) -> None:
    """A sheet is read as a full grid, so one far cell could take all memory."""
    with zipfile.ZipFile(path) as book:
        if sum(member.file_size for member in book.infolist()) > LARGEST_UNPACKED:
            raise _too_large(path)
        for name in (name for name in book.namelist() if re.match(r"xl/worksheets/[^/]*\.xml", name)):
            far = re.findall(rb'<c r="([A-Z]{2,3})(\d+)"[^>]*[^/]>', text := book.read(name))
            last = re.match(rb'<row r="(\d+)', text[max(text.rfind(b'<row r="'), 0) :][:20])
            widths = (sum((letter - 64) * 26**k for k, letter in enumerate(letters[::-1])) for letters in dict(far))
            require_size(path, int(last[1]) if last else 0, max(widths, default=26))


def _parquet(path: Path, wanted: Wanted) -> Tables:
    about = extra("parquet", "pyarrow.parquet").read_metadata(path)
    require_size(path, about.num_rows, about.num_columns)
    return {"": from_frame(pd.read_parquet(path), str(path), "Parquet")}


def _spss(path: Path, wanted: Wanted) -> Tables:
    library = extra("spss", "pyreadstat")
    about = library.read_sav(path, metadataonly=True)[1]
    require_size(path, about.number_rows or 0, about.number_columns)
    rows = library.read_sav(path)[0]
    for name, labels in about.variable_value_labels.items() if wanted.labelled else ():
        if about.variable_measure[name] not in ("scale", "ordinal") and rows[name].dropna().isin(list(labels)).all():
            rows[name] = rows[name].map(labels)
    return {"": from_frame(rows, str(path), "SPSS")}


def _rds(path: Path, wanted: Wanted) -> Tables:
    library = extra("rds", "rdata")
    with path.open("rb") as file:
        packing = {b"\x1f\x8b": gzip, b"BZ": bz2, b"\xfd7": lzma}.get(file.read(2))
    if packing:
        with packing.open(path) as stream:
            if all(stream.read(CHUNK) for _ in range(LARGEST_UNPACKED // CHUNK + 1)):
                raise _too_large(path)
    found = library.read_rds(path) if path.suffix.lower() == ".rds" else library.read_rda(path)
    frames = found.items() if isinstance(found, dict) else [("", found)]
    return {
        str(name): from_frame(rows, str(path), f"R {name}".strip())
        for name, rows in frames
        if isinstance(rows, pd.DataFrame)
    }


def _matlab(path: Path, wanted: Wanted) -> Tables:
    variables = extra("matlab", "matio").load_from_mat(path)
    frames = dict(
        _matlab_frames({name: value for name, value in variables.items() if not name.startswith("__")}, "variables")
    )
    return {name: from_frame(rows, str(path), f"MATLAB {name}") for name, rows in frames.items()}


def _matlab_frames(fields: Mapping[str, Any], label: str) -> Iterator[tuple[str, pd.DataFrame]]:
    """Tables; struct arrays; and vectors of one length, in a struct or side by side."""
    columns = {}
    for name, value in fields.items():
        if isinstance(value, pd.DataFrame):
            yield name, value
        elif isinstance(value, np.ndarray) and value.dtype.names and value.size == 1:
            yield from _matlab_frames({part: value[part].item() for part in value.dtype.names}, name)
        elif isinstance(value, np.ndarray) and value.dtype.names:
            yield name, pd.DataFrame({part: _matlab_cells(value[part]) for part in value.dtype.names})
        elif isinstance(value, np.ndarray) and value.size == max(value.shape, default=1):
            columns[name] = _matlab_cells(value)
    longest = max(map(len, columns.values()), default=0)
    if longest > 1:
        yield (
            label,
            pd.DataFrame({name: np.resize(own, longest) for name, own in columns.items() if len(own) in (1, longest)}),
        )


def _matlab_cells(values: np.ndarray) -> np.ndarray:
    if values.dtype != object:
        return values.ravel()
    each = (np.ravel(cell) for cell in values.ravel())
    return np.array([cell[0] if len(cell) == 1 else str(cell) if len(cell) else None for cell in each], object)


BINARY: dict[str, Callable[[Path, Wanted], Tables]] = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xls"), _excel),
    **{".parquet": _parquet, ".sav": _spss, ".zsav": _spss, ".mat": _matlab},
    **dict.fromkeys((".rds", ".rdata", ".rda"), _rds),
}
SUFFIXES = (*TEXT, *BINARY, *JSON)
"""In order of preference, where a folder has the same data in two formats."""
