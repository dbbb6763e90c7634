"""Predictive checks: the same summaries of the real ratings and of ratings that the fitted model makes up."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from moodkit.engine.prediction import Replay

STRETCHES = 10
LAGS = (1, 2, 3, 4, 5)
AFTER = (0, 1, 2, 3, 4)
NEAR_END = 0.005
CHECK_COLUMNS = ["question", "check", "at", "observed", "predicted", "lower", "upper"]


class Checks:
    """Every summary is a weighted mean within a question, so its groups are worked out once."""

    def __init__(self, replay: Replay) -> None:
        self.replay, rows = replay, replay.problem.rows
        self.questions = replay.problem.layout.questions
        self.question, session = rows.question[replay.rated], rows.session[replay.rated]
        position, length = rows.position[replay.rated], pd.Series(rows.position).groupby(rows.session).max().to_numpy()
        stretch = np.maximum(STRETCHES * position - 1, 0) // np.maximum(length, 1)[session]
        self._stretch = self.question * STRETCHES + stretch
        self._events = [self.question * 3 + kind for kind in _recent_events(replay)]
        self._earlier = [replay.previous]
        for _ in LAGS[1:]:
            self._earlier.append(np.where(self._earlier[-1] < 0, -1, replay.previous[self._earlier[-1]]))

    @np.errstate(all="ignore")
    def summarise(self, ratings: np.ndarray, predicted: np.ndarray) -> dict[tuple[str, float], np.ndarray]:
        """By (check, place on its axis), a value for each question."""
        count, (low, high) = len(self.questions), self.replay.problem.ends
        centred, residual = self._centred(ratings), self._centred(ratings - predicted)
        by_stretch = _means(self._stretch, ratings, count * STRETCHES).reshape(count, -1)
        found = {("drift", (k + 0.5) / STRETCHES): by_stretch[:, k] for k in range(STRETCHES)}
        for trials, groups in zip(AFTER, self._events, strict=False):
            _, found["after a loss", trials], found["after a win", trials] = (
                _means(groups, centred, 3 * count).reshape(-1, 3).T
            )
        padded, variance = np.append(residual, 0), _means(self.question, residual**2, count)
        for lag, earlier in zip(LAGS, self._earlier, strict=True):
            found["residual autocorrelation", lag] = _means(self.question, residual * padded[earlier], count) / variance
        found["share on an end", 0] = _means(self.question, ratings <= max(low, NEAR_END), count)
        found["share on an end", 1] = _means(self.question, ratings >= min(high, 1 - NEAR_END), count)
        return found

    def _centred(self, values: np.ndarray) -> np.ndarray:
        return values - _means(self.replay.series, values, 0)[self.replay.series]

    def table(self, observed: Sequence[dict], made_up: Sequence[dict]) -> pd.DataFrame:
        """From one pair of summaries for each draw. The interval is where 95% of made-up studies would fall."""
        real, fake = (np.array([list(one.values()) for one in many]) for many in (observed, made_up))
        reach = stdtrit(len(fake) - 1, 0.975) * np.sqrt(1 + 1 / len(fake)) * (fake - real).std(axis=0, ddof=1)
        table = pd.DataFrame(
            [(question, *key) for key in observed[0] for question in self.questions],
            columns=CHECK_COLUMNS[:3],
        )
        centre = fake.mean(axis=0).ravel()
        table = table.assign(observed=real.mean(axis=0).ravel(), predicted=centre)
        table = table.assign(lower=centre - reach.ravel(), upper=centre + reach.ravel()).dropna()
        return table.sort_values(["question", "check", "at"], ignore_index=True)


def _means(groups: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    return np.bincount(groups, values, count) / np.bincount(groups, minlength=count)


def _recent_events(replay: Replay) -> list[np.ndarray]:
    """For each rating and each of `AFTER`: 2 if that trial was a win, 1 if a loss, otherwise 0."""
    rows = replay.problem.rows
    names = [name for name in ("outcome", "rpe", *replay.problem.encoded.inputs) if name in rows.columns]
    if not names or np.isnan(outcome := rows.columns[names[0]]).all():
        return []
    level = 0 if np.nanmin(outcome) < 0 < np.nanmax(outcome) else np.nanmean(outcome)
    kind = pd.Series(2 * (outcome > level) + (outcome < level)).groupby(rows.session)
    return [kind.shift(trials, fill_value=0).to_numpy()[replay.rated] for trials in AFTER]
