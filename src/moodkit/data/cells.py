"""What a column's cells mean: numbers, yes or no, or labels."""

import re
import unicodedata
from collections.abc import Callable

import numpy as np
import pandas as pd

MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "."}
MANY = 10_000
TRUTH = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?")
GROUPED = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
FORMULA_START = tuple("=+-@\t\r")


class CellError(Exception):
    """A cell that cannot be read; the caller adds the file and row."""

    def __init__(self, position: int, problem: str) -> None:
        self.position, self.problem = position, problem


def numbers(cells: pd.Series) -> np.ndarray:
    """Floats, with NaN for empty cells. Takes decimal commas, true/false and yes/no."""
    if pd.api.types.is_numeric_dtype(cells):
        values = cells.to_numpy(dtype=float, na_value=np.nan)
    else:
        codes, distinct = pd.factorize(cells)
        values = np.array([*_parse_numbers(list(distinct), lambda k: int(np.argmax(codes == k))), np.nan])[codes]
    if np.isinf(values).any():
        raise CellError(int(np.argmax(np.isinf(values))), "the value is infinite")
    return values


def is_number(word: str) -> bool:
    """For text in lower case."""
    return word in TRUTH or bool(NUMBER.fullmatch(word.replace("\u2212", "-")))


def _parse_numbers(distinct: list[object], position: Callable[[int], int]) -> list[float]:
    words = [str(cell).strip().lower().replace("\u2212", "-") for cell in distinct]
    for k, word in enumerate(words):
        if word not in MISSING and not is_number(word):
            raise CellError(position(k), f"'{distinct[k]}' is not a number")
    commas = [k for k, word in enumerate(words) if "," in word]
    typed = [word for word, cell in zip(words, distinct, strict=True) if isinstance(cell, str)]
    points = [word for word in typed if "." in word and word not in MISSING and float(word) % 1]
    if commas and (points or all(GROUPED.fullmatch(words[k]) for k in commas)):
        raise CellError(
            position(commas[0]),
            f"the comma in '{distinct[commas[0]]}' could mark decimals or thousands. "
            "Save the column with decimal points and no thousands separator",
        )
    return [np.nan if w in MISSING else TRUTH[w] if w in TRUTH else float(w.replace(",", ".")) for w in words]


def labels(cells: pd.Series, *, verbatim: bool = False) -> np.ndarray:
    """Text, with '' for empty cells. Unless `verbatim`, NA is empty and 1.0 is the label 1."""
    codes, distinct = coded(cells, verbatim)
    return distinct[codes]


def coded(cells: pd.Series, verbatim: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """The `labels`, as each cell's place among the distinct ones."""
    codes, found = _factorized(cells)
    merged, distinct = pd.factorize(np.array([*(_label(cell, verbatim) for cell in found.tolist()), ""], dtype=object))
    return merged.astype(np.int32)[codes], distinct


def _factorized(cells: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Identifiers mostly come in runs, and comparing neighbours is quicker than hashing."""
    if not (
        len(cells) > MANY and all(isinstance(cell, str) for cell in cells.iloc[:2]) and cells.iloc[:2].nunique() == 1
    ):
        return pd.factorize(cells)
    values = cells.to_numpy() if cells.dtype == object else cells.array
    runs = np.flatnonzero(np.append(True, pd.Series(values[1:] != values[:-1]).fillna(True).to_numpy(bool)))
    codes, found = pd.factorize(cells.iloc[runs])
    return np.repeat(codes.astype(np.int32), np.diff(runs, append=len(cells))), found


def filled(cells: pd.Series, verbatim: bool = False) -> np.ndarray:
    codes, distinct = coded(cells, verbatim)
    return (distinct != "")[codes]


def plain(cells: pd.Series) -> pd.Series:
    """Any objects, as numbers if they all are, and otherwise as text."""
    if pd.api.types.infer_dtype(cells) in ("floating", "mixed-integer-float", "empty"):
        return cells.astype(float)
    cells = cells.infer_objects()
    return cells.map(_spelt, "ignore").astype("str") if cells.dtype == object else cells


def _spelt(cell: object) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell).strip()


def _label(cell: object, verbatim: bool) -> str:
    text = unicodedata.normalize("NFC", _spelt(cell))
    if verbatim:
        return unguard(text)
    return "" if text.lower() in MISSING - {"none"} else re.sub(r"^(-?\d+)[.,]0+$", r"\1", unguard(text))


def guard(text: str) -> str:
    """Keep a spreadsheet from running text as a formula."""
    return "'" + text if _runs(text) else text


def unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and _runs(text) else text


def _runs(text: str) -> bool:
    bare = text.lstrip("'")
    return bare.startswith(FORMULA_START) and not NUMBER.fullmatch(bare)
