"""A recipe says which rows of a raw export are trials, and where each column comes from. It is data, not code."""

import math
import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from moodkit.data import cells
from moodkit.data.delimited import as_utf8
from moodkit.data.documents import inside
from moodkit.data.table import Table, column_key
from moodkit.errors import InputError, suggest

LARGEST_RECIPE, ANYTHING = 100_000, "*"
SETTINGS = {"scale": str | list, "rating_before": bool, "keep": list, "table": str, "trials": dict, "columns": dict}
FILTER = {"where": dict, "unless": dict}
SOURCE = {"from": str, **FILTER, "recode": dict, "times": int | float, "before": str, "take": str}
KINDS = {str: "text in quotes", bool: "true or false", list: "a list", dict: "a table"}
Conditions = Mapping[str, list[str]]


def _word(value: object) -> str:
    """Cells match whatever their letter case, and 1 matches 1.0, true and yes."""
    word = cells.labels(pd.Series([value], dtype=object))[0].lower()
    return f"{cells.TRUTH[word]:g}" if word in cells.TRUTH else word


def _words(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    codes, distinct = cells.coded(column)
    return codes, [f"{cells.TRUTH[word]:g}" if word in cells.TRUTH else word for word in map(str.lower, distinct)]


def has(table: Table, name: str) -> bool:
    return name in table or name.partition(".")[0] in table


def column_of(table: Table, name: str) -> pd.Series:
    """`response.Q0` is a column, or a value within the JSON of the column `response`."""
    outer, _, path = name.partition(".")
    if name in table or outer not in table:
        return table.column(name)
    found = table.column(outer).astype(object).map(lambda cell: inside(cell, path.lower()), "ignore")
    return cells.plain(found) if found.notna().any() else table.column(name)


@dataclass(frozen=True)
class Filter:
    where: Conditions = field(default_factory=dict)
    """A row must meet all of these."""
    unless: Conditions = field(default_factory=dict)
    """And none of these."""

    def marks(self, table: Table) -> tuple[np.ndarray, np.ndarray]:
        """The rows that meet `where`, and those that meet `unless`. A file may lack a column of the latter."""

        def meets(name: str, values: list[str]) -> np.ndarray:
            codes, words = _words(column_of(table, name))
            return np.array([word in values or (ANYTHING in values and word != "") for word in words])[codes]

        everywhere, unless = np.ones(len(table.rows), bool), {k: v for k, v in self.unless.items() if has(table, k)}
        wanted = np.all([everywhere, *(meets(*one) for one in self.where.items())], axis=0)
        return wanted, np.any([~everywhere, *(meets(*one) for one in unless.items())], axis=0)


@dataclass(frozen=True)
class Origin:
    """Where one of our columns comes from."""

    column: str
    rows: Filter | None = None
    """Its own screens. Each gives its value to the trial that it follows."""
    recode: Mapping[str, Any] = field(default_factory=dict)
    times: float | None = None
    before: str | None = None
    take: str | None = None

    def values(self, table: Table, used: np.ndarray | None = None) -> pd.Series:
        column = column_of(table, self.column)
        column = column if used is None else column.where(used)
        if self.before:
            column = pd.Series(cells.labels(column, verbatim=True), column.index).str.partition(self.before)[0]
        if self.recode:
            (codes, words), labels = _words(column), cells.coded(column)[1]
            unknown = np.array([word not in self.recode and word != "" for word in words])[codes]
            if ANYTHING not in self.recode:
                table.refuse(unknown, self.column, lambda row: f"the recipe does not recode '{column.iloc[row]}'")
            other = self.recode.get(ANYTHING)
            new = [
                self.recode.get(word, label if other == ANYTHING or not word else other)
                for word, label in zip(words, labels, strict=True)
            ]
            column = pd.Series(np.array(new, object)[codes], column.index)
        if self.times is not None:
            column = pd.Series(self.times * table.read(self.column, lambda _: cells.numbers(column)), column.index)
        return column


@dataclass(frozen=True)
class Recipe:
    columns: Mapping[str, Origin] = field(default_factory=dict)
    trials: Filter | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    text: str = ""

    @property
    def filters(self) -> list[Filter]:
        return [one for one in (self.trials, *(origin.rows for origin in self.columns.values())) if one]


def read_recipe(source: str | os.PathLike[str]) -> Recipe:
    path = Path(source).expanduser()
    try:
        if path.stat().st_size > LARGEST_RECIPE:
            raise InputError(f"{path} is larger than the limit of {LARGEST_RECIPE:,} bytes for a recipe.")
        text = as_utf8(path, path.read_bytes())[0].decode().replace("\r\n", "\n").replace("\r", "\n")
        given = _checked(tomllib.loads(text), SETTINGS, f"{path}")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}. Text goes in straight quotes.") from None
    columns = {
        column_key(name): _origin(own, f"{path}, column '{name}'") for name, own in given.pop("columns", {}).items()
    }
    trials = _filter(_checked(given.pop("trials", {}), FILTER, f"{path}, [trials]"), f"{path}, [trials]")
    if not (columns or trials or given):
        raise InputError(f"{path} is empty.")
    return Recipe(columns, trials, given, text)


def _checked(given: dict[str, Any], kinds: Mapping[str, Any], place: str) -> dict[str, Any]:
    given = {name.lower(): value for name, value in given.items()}
    for name, value in given.items():
        if name not in kinds:
            raise InputError(f"{place}: a recipe has no '{name}' here. {suggest(name, kinds)}")
        if not isinstance(value, kinds[name]):
            raise InputError(f"{place}: '{name}' is {KINDS.get(kinds[name], 'of another kind')}, not {value!r}.")
    return given


def _single(value: Any, place: str) -> Any:
    if isinstance(value, dict | list):
        raise InputError(f"{place}: {value!r} is not a single value. A name with a dot in it needs quotes.")
    return value


def _filter(given: dict[str, Any], place: str) -> Filter | None:
    parts = [
        {
            name: [_word(_single(one, place)) for one in (own if isinstance(own, list) else [own])]
            for name, own in given.get(kind, {}).items()
        }
        for kind in FILTER
    ]
    return Filter(*parts) if any(parts) else None


def _origin(given: Any, place: str) -> Origin:
    given = _checked(given if isinstance(given, dict) else {"from": given}, SOURCE, place)
    if "from" not in given:
        raise InputError(f'{place}: say which column it comes from, as from = "NAME".')
    if given.get("take", "last") not in ("first", "last") or not math.isfinite(given.get("times", 1)):
        raise InputError(f'{place}: take is "first" or "last", and times is a finite number.')
    recode = {_word(old): _single(new, place) for old, new in given.get("recode", {}).items()}
    return Origin(
        given["from"], _filter(given, place), recode, given.get("times"), given.get("before"), given.get("take")
    )
