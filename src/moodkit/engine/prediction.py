"""What a model predicts on each row, and ratings drawn around those predictions."""

import re
from functools import cached_property

import numpy as np
import pandas as pd

from moodkit.engine.problem import Problem


class Replay:
    """Runs the fitted sessions over and over. `x` is (session, parameter); results follow `problem.rows`."""

    def __init__(self, problem: Problem) -> None:
        self.problem, rows = problem, problem.rows
        self.lanes = problem.likelihood.bind(np.arange(len(problem.fitted)))
        self._step = rows.step
        self.rated = np.flatnonzero(~np.isnan(rows.rating))
        series = rows.series(len(problem.layout.questions))[self.rated]
        earlier = pd.Series(np.arange(len(series))).groupby(series)
        self.series, self.number = series, earlier.cumcount().to_numpy()
        self.previous = earlier.shift(fill_value=-1).to_numpy()
        """For each of `rated`, the place there of the last rating of the same question, or -1."""
        self._in_turn = np.split(np.argsort(self.number, kind="stable"), np.cumsum(np.bincount(self.number))[:-1])
        self._cells = [self._rows_of(places) for places, _, _ in self.lanes.blocks]

    def _rows_of(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        lane = np.full(len(self.problem.fitted), -1)
        lane[places] = np.arange(len(places))
        rows = np.flatnonzero(lane[self.problem.rows.session] >= 0)
        return rows, lane[self.problem.rows.session[rows]]

    @cached_property
    def latent(self) -> dict[str, bool]:
        """The model's signals, and whether each differs between questions."""
        count = len(self.problem.layout.slots)
        x = np.tile(np.linspace(0.05, 0.15, count), (len(self.problem.fitted), 1))
        output = {name: np.asarray(values) for name, values in self.lanes.run("signals", x)[0][1].items()}
        own = (name for name in output if name != "predicted" and not re.fullmatch(r"p_choice|p_option_\d+", name))
        return {name: bool((np.ptp(output[name], axis=1) > 0).any()) for name in sorted(own, key=lambda n: n != "mood")}

    def choices(self, x: np.ndarray) -> np.ndarray:
        chosen = np.zeros(len(self._step), int)
        for (rows, lane), (_, output) in zip(self._cells, self.lanes.run("play", x), strict=True):
            chosen[rows] = np.asarray(output)[self._step[rows], lane]
        return chosen

    def signals(self, x: np.ndarray, each_question: bool = False) -> dict[str, np.ndarray]:
        """Each for the question that was asked. Where none was, only what all questions share.

        With `each_question`, what they do not share is also given on every row, as `name_question`.
        """
        questions = self.problem.layout.questions
        found: dict[str, np.ndarray] = {}
        for (rows, lane), (_, output) in zip(self._cells, self.lanes.run("signals", x), strict=True):
            question, step = self.problem.rows.question[rows], self._step[rows]
            for name, block in output.items():
                values = np.asarray(block)
                own = values[step, question, lane]
                if values.shape[1] > 1:  # Where no question was asked, `own` is the last one's.
                    own = np.where((question >= 0) | (own == values[step, 0, lane]), own, np.nan)
                found.setdefault(name, np.empty(len(self._step)))[rows] = own
                for k, asked in enumerate(questions if each_question and self.latent.get(name) else ()):
                    found.setdefault(f"{name}_{asked}", np.empty(len(self._step)))[rows] = values[step, k, lane]
        return found

    def ratings(self, rng: np.random.Generator, x: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """New ratings for the rows in `rated`, given what is `predicted` for all rows."""
        layout, response = self.problem.layout, self.problem.likelihood.program.response
        p = layout.by_series(x, response.parameters, self.series)
        mean, position = predicted[self.rated], self.problem.rows.position[self.rated]
        left, fresh = response.lingering(p, np.abs(position - position[self.previous]), self.previous < 0)
        if not response.persistence:
            return response.draw(rng, p, mean, fresh)
        drawn, miss = np.empty(len(mean)), np.zeros(len(mean))
        for now in self._in_turn:
            expected = mean[now] + left[now] * miss[self.previous[now]]
            drawn[now] = response.draw(rng, p.at(now), expected, fresh[now])
            miss[now] = drawn[now] - mean[now]
        return drawn
