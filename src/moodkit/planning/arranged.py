"""A task whose trials are put in a chosen order, with ratings at chosen places."""

import numpy as np
import pandas as pd

from moodkit.tasks.contract import Columns, Schedule, Task

IN_PLACE = ("block", "question")


class Arranged(Task):
    def __init__(self, task: Task, marks: np.ndarray, order: np.ndarray | None = None, seed: int | None = None) -> None:
        """With a `seed`, everyone gets the same trials. Without an `order`, each gets a random one."""
        super().__init__(seconds=task.seconds)
        self.task, self.marks, self.order, self.seed = task, marks, order, seed
        vars(self)["name"] = task.name

    def length(self) -> int:
        return len(self.marks)

    def schedule(self, rng: np.random.Generator, person: int) -> Schedule:
        shared = self.seed is not None and self.task.reorderable
        own = self.task.schedule(np.random.default_rng(self.seed) if shared else rng, person)
        order = np.arange(self.length())
        if self.task.reorderable:
            order = rng.permutation(order) if self.order is None else self.order

        def ordered(columns: Columns) -> Columns:
            return {name: v[order] if np.ndim(v) and name not in IN_PLACE else v for name, v in columns.items()}

        names = np.array(sorted(set(own.shown["question"][pd.notna(own.shown["question"])])), object)
        question = np.where(self.marks, names[(self.marks.cumsum() - 1) % len(names)], np.array(None))
        return Schedule(ordered(own.shown) | {"question": question}, list(map(ordered, own.consequences)))
