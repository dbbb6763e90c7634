"""What a task declares."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from moodkit.errors import InputError
from moodkit.options import Configurable, numbers, option

Columns = dict[str, Any]
MOST_ROWS = 10_000_000


def participant_names(n: int) -> np.ndarray:
    return np.array([f"p{number:0{max(len(str(n)), 3)}}" for number in range(1, n + 1)], object)


def evenly(trials: int, gap: float) -> np.ndarray:
    """Marks evenly spaced trials: a gap of 2.5 alternates between 3 and 2."""
    return np.diff(np.floor(np.arange(trials + 1) / gap + 1e-9)) > 0


@dataclass
class Schedule:
    """One person's trials. A `question` of None is a trial without a rating, and '' the only question."""

    shown: Columns
    consequences: list[Columns]
    """For each option, the columns that follow from taking it. Without a choice, one set: what the person does."""


class Task(Configurable):
    columns: ClassVar[str] = ""
    """What a simulation writes, for the list of tasks."""
    reorderable: ClassVar[bool] = False
    """The trials do not depend on each other or on the person, so a design may put them in any order."""

    rating_every = option(1.0, "trials from one rating to the next, on average", minimum=1)
    rating_at = option("", "or the trials that a rating follows, joined by +")
    seconds = option(8.0, "duration of a trial")

    def length(self) -> int:
        raise NotImplementedError

    def schedule(self, rng: np.random.Generator, person: int) -> Schedule:
        """People are numbered from 0."""
        raise NotImplementedError

    def variant(self, number: int) -> "Task":
        """The task with another sequence, if everyone shares one that the user left open."""
        return self

    def lasting(self, trials: int) -> "Task":
        """The task with at least this many trials."""
        if "trials" in self.options and not self.options.get("sequence"):
            return self.changed(trials=trials)
        if trials > self.length():
            raise InputError(
                f"'{self}' has {self.length():,} trials. For {trials:,}, lengthen it with its own options."
            )
        return self

    def schedules(self, rng: np.random.Generator, n: int) -> list[Schedule]:
        if n * self.length() > MOST_ROWS:
            raise InputError(f"{n:,} people with {self.length():,} trials each pass the limit of {MOST_ROWS:,} trials.")
        return [self.schedule(rng, person) for person in range(n)]

    def implied(self) -> dict[str, Any]:
        if {"rating_every", "rating_at"} <= set(self.given):
            raise InputError("Give rating_every or rating_at, not both.")
        return {"rating_at": ""} if "rating_every" in self.given else {}

    def question(self, trials: int) -> np.ndarray:
        """The column `question`, for a task that has only one."""
        return np.where(self.rated(trials), np.array("", object), np.array(None))

    def rated(self, trials: int) -> np.ndarray:
        if self.rating_at:
            return np.isin(np.arange(trials) + 1, numbers("rating_at", self.rating_at, 1, trials))
        return evenly(trials, self.rating_every)


def conditions(schedule: Schedule, length: int) -> pd.DataFrame:
    """What an experiment needs to know on each trial. `trial` would clash with PsychoPy's usual name for a routine."""
    table = pd.DataFrame({"trial_number": np.arange(1, length + 1), **schedule.shown})
    table.insert(1, "ask_rating", table["question"].notna().astype(int))
    if not table["question"].fillna("").any():
        del table["question"]
    for k, consequence in enumerate(schedule.consequences if len(schedule.consequences) > 1 else []):
        table[f"outcome_{k + 1}"] = consequence["outcome"]
    return table
