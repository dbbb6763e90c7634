"""`schedule`, and the result that it returns."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from moodkit.report.page import Section, Table
from moodkit.results import record, sheets
from moodkit.results.store import Writers
from moodkit.tasks.contract import Task, conditions, participant_names
from moodkit.tasks.registry import get_task
from moodkit.verbs.arguments import whole
from moodkit.verbs.result import Result
from moodkit.wording import counted

SHOWN = 8
MOST_FILES = 10_000


class Conditions(Result):
    """In `schedule`, a task's trials as PsychoPy and jsPsych load them."""

    kind = "schedule"

    def title(self) -> str:
        return f"Schedule of {self.run['task']}"

    def overview(self) -> Section:
        first = self.schedule[self.schedule["participant"] == self.schedule["participant"][0]]
        size = (
            f"{counted(self.run['n'], 'schedule')} of {len(first):,} trials, with {first['ask_rating'].sum()} ratings."
        )
        return Section("Trials", [f"{size} Present the rows in order.", Table(first.head(SHOWN), "The first rows.")])

    def sections(self) -> list[Section]:
        return []

    def files(self) -> Writers:
        people = self.schedule.groupby("participant", sort=False)
        return {f"conditions-{who}.csv": partial(sheets.write_table, rows.iloc[:, 1:]) for who, rows in people}


def schedule(task: str | Task, n: int = 1, *, seed: int = 0) -> Conditions:
    """The trials of a task for `n` people. With the same seed, they are the ones that `simulate` plays."""
    task, n, seed = get_task(task), whole("n", n, 1, MOST_FILES), whole("seed", seed, 0)
    schedules = task.schedules(np.random.default_rng(seed).spawn(2)[1], n)
    tables = {who: conditions(one, task.length()) for who, one in zip(participant_names(n), schedules, strict=True)}
    run: dict[str, Any] = record.about_run(Conditions.kind)
    run |= {"task": str(task), "task_options": task.options, "n": n, "seed": seed}
    return Conditions({"schedule": pd.concat(tables, names=["participant"]).reset_index(level=0)}, run)
