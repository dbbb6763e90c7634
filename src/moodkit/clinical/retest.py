"""The tables of a reliability analysis, from each session's `value` of each parameter or model-free measure."""

from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np
import pandas as pd
import xarray as xr

from moodkit.analysis.describe import correlation, describe
from moodkit.clinical import classical
from moodkit.data.reading import session_rank
from moodkit.data.study import KEYS, Study
from moodkit.results.draws import draws_of, sessions_of

WHAT = ["question", "parameter"]
COLUMNS = [*WHAT, "measure", "estimate", "lower", "upper", "n"]
RECENT = 3


def model_free(study: Study) -> pd.DataFrame:
    table = describe(study).set_index([*KEYS, "question"])[["mean", "sd"]].add_prefix("rating_")
    if (feedback := study.feedback()) is not None:
        outcomes = pd.Series(feedback).groupby(study.owner)
        recent = pd.concat([outcomes.shift(lag) for lag in range(RECENT)], axis=1).mean(axis=1)
        groups = [study.trials[name] for name in table.index.names]
        table["feedback_correlation"] = correlation(study.trials["rating"], recent, groups)
    return table.rename_axis(columns="parameter").stack().dropna().rename("value").reset_index()


def visits(sessions: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Each session's `visit` and its `order`, and notes. Labels such as dates, which few share, count in turn."""
    turn = sessions.groupby("participant").cumcount()
    if sessions["session"].nunique() <= 2 * (turn.max() + 1):
        return sessions.assign(visit=sessions["session"], order=session_rank(sessions["session"])), []
    note = "People's sessions have different names, so they were counted in the order of those names."
    return sessions.assign(visit=(turn + 1).astype(str), order=turn), [note]


def matrices(values: pd.DataFrame) -> Iterator[tuple[tuple, pd.DataFrame]]:
    """For each (question, parameter), a table of people by visits."""
    for key, rows in values.groupby(WHAT, sort=False):
        wide = rows.pivot(index="participant", columns="visit", values="value")
        yield key, wide[rows.sort_values("order")["visit"].unique()]


def over_sessions(values: pd.DataFrame, seed: int) -> pd.DataFrame:
    rows = []
    for key, wide in matrices(values):
        known = classical.retested(wide.to_numpy())
        rows += [(*key, name, *found, len(known)) for name, found in classical.measures(known, seed).items()]
    return pd.DataFrame(rows, columns=COLUMNS)


def by_pair(values: pd.DataFrame, seed: int) -> pd.DataFrame:
    rows = []
    for key, wide in matrices(values):
        for pair in classical.pairs(wide.shape[1]):
            both = wide.iloc[:, list(pair)].dropna()
            if len(both) >= classical.FEWEST:
                found = classical.measures(both.to_numpy(), seed) | {"change": classical.change(both.to_numpy())}
                rows += [(*key, name, *numbers, len(both), *both.columns) for name, numbers in found.items()]
    return pd.DataFrame(rows, columns=[*COLUMNS, "first", "second"])


@np.errstate(all="ignore")
def of_halves(halves: pd.DataFrame) -> pd.DataFrame:
    """`halves` has `first` and `second` for each session. Someone with several sessions counts with their first."""
    rows = []
    for key, own in halves.dropna().groupby(WHAT, sort=False):
        both = own.drop_duplicates("participant")[["first", "second"]].to_numpy()
        found = classical.split_half(both) if len(both) >= classical.FEWEST else classical.UNKNOWN
        rows.append((*key, "split_half", *found, len(both)))
    return pd.DataFrame(rows, columns=COLUMNS)


def comparisons(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Fisher's test between each two of these tables' correlations."""
    correlations = {name: table.query("measure == 'correlation'").dropna() for name, table in tables.items()}
    rows = [
        (
            row.question,
            row.parameter,
            *names,
            row.estimate_x,
            row.estimate_y,
            *classical.fisher_test(row.estimate_x, row.n_x, row.estimate_y, row.n_y),
        )
        for names in combinations(tables, 2)
        for row in correlations[names[0]].merge(correlations[names[1]], on=WHAT).itertuples()
    ]
    return pd.DataFrame(rows, columns=[*WHAT, "first", "second", "first_correlation", "second_correlation", "z", "p"])


def changes(posterior: xr.DataTree, parameters: pd.DataFrame) -> pd.DataFrame:
    """Each person's change from one session to their next, with the chance that it is a rise."""
    sessions, found = sessions_of(posterior), []
    later = np.flatnonzero(sessions.duplicated("participant"))
    labels = {"participant": sessions["participant"].to_numpy()[later]}
    labels |= {"from": sessions["session"].to_numpy()[later - 1], "to": sessions["session"].to_numpy()[later]}
    for question, name in parameters[WHAT].drop_duplicates().itertuples(index=False):
        draws = draws_of(posterior, name, question).reshape(-1, len(sessions))
        steps = draws[:, later] - draws[:, later - 1]
        numbers = steps.mean(axis=0, dtype=float), *np.quantile(steps, [0.025, 0.975], axis=0), (steps > 0).mean(axis=0)
        named = dict(zip(("estimate", "lower", "upper", "rise"), numbers, strict=True))
        found.append(pd.DataFrame(labels | {"question": question, "parameter": name} | named))
    return pd.concat(found).dropna().sort_index(kind="stable")
