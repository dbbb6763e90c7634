"""A checked study: one row a trial, each session's rows together and in order."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from moodkit.data.readable import Readable
from moodkit.data.scale import Scale
from moodkit.data.table import twice
from moodkit.errors import InputError, suggest
from moodkit.wording import KEYS as KEYS


@dataclass
class Provenance:
    """How the files were understood."""

    files: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["file", "read_as", "rows"]))
    skipped: pd.DataFrame = field(
        default_factory=lambda: pd.DataFrame({"file": [], "row": np.zeros(0, int), "reason": []}).astype(
            {"file": str, "reason": str}
        )
    )
    recipe: str = ""


@dataclass(repr=False)
class Study(Readable):
    """Trials with ratings on 0-1. Made by `moodkit.read`."""

    trials: pd.DataFrame
    origin: pd.DataFrame
    """The `file` and `row` that each trial came from."""
    scale: Scale = field(default_factory=Scale)
    checksums: dict[str, str] = field(default_factory=dict)
    renamed: dict[str, str] = field(default_factory=dict)
    keep: tuple[str, ...] = ()
    rating_before: bool = False
    notes: list[str] = field(default_factory=list)
    unrated: bool = False
    """The data had no column of ratings, so ours is empty."""
    doubled: frozenset[str] = frozenset()
    """Names that two different columns have. That matters only if one is used."""
    provenance: Provenance = field(default_factory=Provenance)

    @cached_property
    def owner(self) -> np.ndarray:
        """For each row, the number of its session in `sessions`."""
        return self.trials.groupby(KEYS, sort=False).ngroup().to_numpy()

    @cached_property
    def first(self) -> np.ndarray:
        """Whether each row opens its session."""
        return np.diff(self.owner, prepend=-1) > 0

    @cached_property
    def sessions(self) -> pd.DataFrame:
        return self.trials.loc[self.first, KEYS].reset_index(drop=True)

    @cached_property
    def questions(self) -> tuple[str, ...]:
        """The questions that were answered; a single unnamed one is ''."""
        return tuple(sorted(self.trials["question"][self.trials["rating"].notna()].unique())) or ("",)

    @cached_property
    def asked(self) -> np.ndarray:
        """For each row, the number of its question in `questions`, or -1."""
        if self.questions == ("",):
            return np.where(self.trials["rating"].isna(), -1, 0)
        return pd.Index(self.questions).get_indexer(pd.Index(self.trials["question"]))

    def feedback(self) -> np.ndarray | None:
        """What each trial brought, for analyses that need no model: its outcome, or else its prediction error."""
        return next((self.numbers(name) for name in ("outcome", "rpe") if name in self.trials), None)

    def require(self, column: str) -> None:
        if column in self.doubled:
            raise twice(self.origin["file"].iloc[0], column)
        if column not in self.trials or (column == "rating" and self.unrated):
            found = [
                name for name in self.trials if not self.trials[name].head(1000).isin([""]).all() and name != column
            ]
            raise missing_column(self.origin["file"].iloc[0], column, found)

    def _cells(self, column: str) -> pd.Series:
        self.require(column)
        return self.trials[column]

    def _place(self, position: int, column: str) -> str:
        file, row = self.origin.iloc[position]
        return f"{file}, row {row}, column '{self.renamed.get(column, column)}'"

    def unrating(self, marked: np.ndarray) -> "Study":
        """Without the ratings on the marked rows."""
        return replace(self, trials=self.trials.assign(rating=self.trials["rating"].mask(marked)))

    def take(self, kept: np.ndarray) -> "Study":
        """With only the marked rows."""
        return replace(self, trials=self.trials[kept].reset_index(drop=True), origin=self.origin[kept])

    def __repr__(self) -> str:
        return (
            f"Study: {self.sessions['participant'].nunique()} participants, {len(self.sessions)} sessions, "
            f"{len(self.trials)} rows, {self.trials['rating'].count()} ratings on {self.scale}"
        )


def missing_column(file: str, column: str, found: Any) -> InputError:
    return InputError(
        f"{file} has no column '{column}'. {suggest(column, map(str, found))} "
        f"If it has another name, say so: --column {column}=NAME."
    )
