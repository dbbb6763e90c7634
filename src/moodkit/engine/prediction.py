"""What a model predicts on each row, and ratings drawn around those predictions."""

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

    def choices(self, x: np.ndarray) -> np.ndarray:
        chosen = np.zeros(len(self._step), int)
        for (rows, lane), (_, output) in zip(self._cells, self.lanes.run("play", x), strict=True):
            chosen[rows] = np.asarray(output)[self._step[rows], lane]
        return chosen

    def signals(self, x: np.ndarray) -> dict[str, np.ndarray]:
        """Each for the question that was asked. Where none was, only what all questions share."""
        found: dict[str, np.ndarray] = {}
        for (rows, lane), (_, output) in zip(self._cells, self.lanes.run("signals", x), strict=True):
            question, step = self.problem.rows.question[rows], self._step[rows]
            for name, block in output.items():
                values = np.asarray(block)
                own = values[step, question, lane]
                if values.shape[1] > 1:  # Where no question was asked, `own` is the last one's.
                    own = np.where((question >= 0) | (own == values[step, 0, lane]), own, np.nan)
                found.setdefault(name, np.empty(len(self._step)))[rows] = own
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
