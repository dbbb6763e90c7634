"""Rows become padded arrays with sessions on the last axis."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

Arrays = dict[str, dict[str, np.ndarray]]


@dataclass
class Bucket:
    """Sessions of similar length.

    `arrays["trials"]` are (step, session) and `arrays["asked"]` are (step, question, session); step 0 is before
    the first trial.
    `arrays["ratings"]` are (question, rating, session), and hold only the ratings that were given.
    """

    sessions: np.ndarray
    arrays: Arrays
    dense: bool
    """There is one question, and every trial has its rating."""

    @property
    def length(self) -> int:
        return len(self.arrays["trials"]["active row"])

    def harmless(self) -> Arrays:
        """The arrays with valid input in every padded cell: even a masked NaN would poison the gradient."""
        trials, ratings = self.arrays["trials"], self.arrays["ratings"]
        active = trials["active row"] > 0
        filled = {name: np.where(active, values, values[0]) for name, values in trials.items()}
        filled["asked question"] = trials["asked question"]
        rating = np.where(ratings["rated"] > 0, ratings["rating"], 0.5)
        return self.arrays | {"trials": filled, "ratings": ratings | {"rating": rating}}


@dataclass
class Rows:
    """The rows to pack, each session's together and in order."""

    session: np.ndarray
    baseline: np.ndarray
    position: np.ndarray
    question: np.ndarray
    """The number of the question that was asked, or -1."""
    rating: np.ndarray
    columns: Mapping[str, np.ndarray]

    @property
    def step(self) -> np.ndarray:
        """The number of updates up to and including each row."""
        return pd.Series(~self.baseline).groupby(self.session).cumsum().to_numpy()

    def series(self, n_questions: int) -> np.ndarray:
        """A number for each (session, question)."""
        return self.session * n_questions + self.question

    def take(self, keep: np.ndarray) -> "Rows":
        per_row = {name: values[keep] for name, values in vars(self).items() if name != "columns"}
        return Rows(**per_row, columns={name: values[keep] for name, values in self.columns.items()})


def pack(rows: Rows, n_questions: int) -> list[Bucket]:
    """Group sessions so that none is padded to more than twice its length, or 32 trials."""
    lengths = np.bincount(rows.session)
    waiting = np.unique(rows.session)
    buckets = []
    while len(waiting):
        longest = lengths[waiting].max()
        together = (2 * lengths[waiting] >= longest) | (longest <= 32)
        buckets.append(_bucket(rows.take(np.isin(rows.session, waiting[together])), n_questions))
        waiting = waiting[~together]
    return buckets


def is_label(name: str) -> bool:
    return bool(re.fullmatch(r"(if \d+: )?(choice|chosen|option_\d+)", name))


def _rounded(length: int) -> int:
    """Fewer distinct shapes mean more hits in the cache of compiled code."""
    return max(-(-length // 5) * 5, 5)


def _scatter(shape: tuple[int, ...], where: tuple[np.ndarray, ...], values: object, fill: float = 0) -> np.ndarray:
    padded = np.full(shape, fill)
    padded[where] = values
    return padded


def _bucket(rows: Rows, n_questions: int) -> Bucket:
    sessions, lane = np.unique(rows.session, return_inverse=True)
    step = rows.step
    shape = (_rounded(step.max()) + 1, len(sessions))
    played, rated = ~rows.baseline, ~np.isnan(rows.rating)
    dense = n_questions == 1 and bool(rated.all() and played.all()) and bool((step == rows.position).all())

    at = (step[played], lane[played])
    trials = {"active row": _scatter(shape, at, 1.0, 0.0)}
    source = _scatter(shape, at, np.flatnonzero(played))
    # Step 0 repeats the first trial, and stands in for padding: it is sure to be valid input for the model.
    source[0] = source[1]
    for name, values in rows.columns.items():
        known = ~np.isnan(values)
        trials[name] = np.where(known, values, -1.0 if is_label(name) else 0.0)[source]
        trials[f"has {name}"] = known[source].astype(float)
        if name.startswith("clock "):
            trials[name][0] = _scatter(shape[1:], (lane[~played],), values[~played], 0.0)

    asked = rows.question >= 0
    trials["asked question"] = _scatter(shape, (step[asked], lane[asked]), rows.question[asked], -1.0)
    steps = np.arange(float(shape[0]))[:, None, None]
    now = trials["asked question"][:, None] == np.arange(n_questions)[:, None]
    since = steps - np.roll(np.maximum.accumulate(steps * now), 1, axis=0)

    ratings = _ratings(rows.take(rated), step[rated], lane[rated], (n_questions, *shape))
    return Bucket(sessions, {"trials": trials, "asked": {"since": since}, "ratings": ratings}, dense)


def _ratings(rows: Rows, step: np.ndarray, lane: np.ndarray, full: tuple[int, int, int]) -> dict[str, np.ndarray]:
    series = pd.Series(rows.position).groupby([lane, rows.question])
    slot = series.cumcount().to_numpy()
    shape = (full[0], _rounded(slot.max(initial=0) + 1), full[2])
    at = (rows.question, slot, lane)
    return {
        "rating": _scatter(shape, at, rows.rating, 0.0),
        "rated": _scatter(shape, at, 1.0, 0.0),
        "gap": _scatter(shape, at, series.diff().fillna(1), 1.0),
        "step": _scatter(shape, at, step).astype(np.int32),
        "slot": _scatter(full[1:], (step, lane), rows.question * shape[1] + slot, -1).astype(np.int32),
        **{name: _scatter(shape, at, v, 0.0) for name, v in rows.columns.items() if name.startswith("clock ")},
    }
