"""What a task declares."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from moodkit.options import Configurable, option

Columns = dict[str, Any]


@dataclass
class Schedule:
    """One person's trials. A `question` of None is a trial without a rating, and '' the only question."""

    shown: Columns
    consequences: list[Columns]
    """For each option, the columns that follow from taking it."""


class Task(Configurable):
    columns: ClassVar[str] = ""
    """What a simulation writes, for the list of tasks."""

    rating_every = option(1.0, "trials from one rating to the next, on average", minimum=1)
    seconds = option(8.0, "duration of a trial")

    def length(self) -> int:
        raise NotImplementedError

    def schedule(self, rng: np.random.Generator) -> Schedule:
        raise NotImplementedError

    def rated(self, trials: int) -> np.ndarray:
        """Evenly spaced: 2.5 alternates between gaps of 3 and 2."""
        return np.diff(np.floor(np.arange(trials + 1) / self.rating_every + 1e-9)) > 0
