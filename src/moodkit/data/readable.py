"""Columns that are read as numbers or labels, with errors that name the file, row and column."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from moodkit.data import cells
from moodkit.errors import InputError


class Readable:
    def _cells(self, column: str) -> pd.Series:
        raise NotImplementedError

    def _place(self, position: int, column: str) -> str:
        raise NotImplementedError

    def numbers(self, column: str) -> np.ndarray:
        return self.read(column, cells.numbers)

    def labels(self, column: str, verbatim: bool = False) -> np.ndarray:
        return self.read(column, lambda values: cells.labels(values, verbatim=verbatim))

    def read(self, column: str, parse: Callable[..., Any]) -> Any:
        try:
            return parse(self._cells(column))
        except cells.CellError as error:
            raise InputError(f"{self._place(error.position, column)}: {error.problem}.") from None

    def refuse(self, wrong: Any, column: str, problem: str | Callable[[int], str]) -> None:
        """Raise an error that names the first row where `wrong` holds, if there is one."""
        rows = np.flatnonzero(wrong)
        if len(rows):
            text = problem if isinstance(problem, str) else problem(rows[0])
            others = f" ({len(rows)} rows have this problem.)" if len(rows) > 1 else ""
            raise InputError(f"{self._place(rows[0], column)}: {text}.{others}")
