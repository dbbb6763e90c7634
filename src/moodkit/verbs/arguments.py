"""Checks on what the verbs are given."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from moodkit.data.reading import Source, read
from moodkit.data.study import Study
from moodkit.engine.problem import Screen
from moodkit.errors import InputError, suggest
from moodkit.inference.methods import METHODS
from moodkit.results import store
from moodkit.verbs.result import Folder


def as_study(data: Study | Source) -> Study:
    return data if isinstance(data, Study) else read(data)


def several(given: Any, absent: Any = (None,)) -> list[Any]:
    """One thing, or a list of them."""
    if given is None:
        return list(absent)
    return list(given) if isinstance(given, list | tuple | range | np.ndarray) else [given]


def method_of(method: str) -> str:
    if method not in METHODS:
        raise InputError(f"There is no method '{method}'. {suggest(str(method), METHODS)}")
    return method


def claimed(out: Folder | None, kind: str, tables: Iterable[str], checksums: Mapping[str, str]) -> Path | None:
    """The folder to save in, which is refused now rather than after the work."""
    folder = None if out is None else Path(out).expanduser()
    if folder:
        names = [name if "." in name else f"{name}.csv" for name in (*tables, "report.html")]
        store.claim(folder, kind, names, checksums.values())
    return folder


def screen_of(min_sd: float, unaided: bool = False) -> Screen:
    if not 0 <= min_sd < 1:
        raise InputError(f"min_sd is an SD on the 0-1 scale, not {min_sd}.")
    return Screen(min_sd, unaided)


def whole(name: str, value: Any, least: int, most: int = 2**63 - 1) -> int:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        limit = f"from {least} to {most:,}" if most < 2**63 - 1 else f"of at least {least}"
        raise InputError(f"{name} must be a whole number {limit}, not {value!r}.")
    return int(value)
