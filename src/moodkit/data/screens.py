"""From a file's rows to its trials. In a raw export, a trial is spread over several screens, among other rows."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from moodkit.data import cells
from moodkit.data.documents import DOCUMENT
from moodkit.data.recipe import Origin, Recipe
from moodkit.data.study import KEYS
from moodkit.data.table import Table, column_key

RATED = ("rating", "question")
EVENTS = ("outcome", "choice", "chose_gamble", "rpe")
EXPORTS = {
    "jsPsych": ("trial_index", "trial_type"),
    "Gorilla": ("event_index", "zone_type"),
    "Gorilla 2": ("event_index", "response_type"),
}
"""Two columns that give each away. The second is the kind of screen."""


@dataclass
class Marks:
    trials: np.ndarray
    dropped: np.ndarray
    """Rows that are left out, together with the screens that follow them."""
    own: dict[str, np.ndarray] = field(default_factory=dict)
    """For some columns, the screens that hold their values."""


def with_our_columns(table: Table, recipe: Recipe, events: Collection[str]) -> Table:
    """One row for each trial. Every column of the recipe is in the table."""
    table = _without_none(table, recipe) if _loops(table) else table
    marks = _by_recipe(table, recipe) if recipe.filters else _by_layout(table, recipe, events)
    own = {
        name: marks.own.get(name, None if name in KEYS else marks.trials & ~marks.dropped) if marks else None
        for name in recipe.columns
    }
    values = {name: origin.values(table, own[name]) for name, origin in recipe.columns.items()}
    replaced = {origin.column.lower() for name, origin in recipe.columns.items() if name in (*KEYS, "question")}
    kept = [
        name not in values and heading.lower() not in replaced
        for name, heading in zip(table.rows, table.headings, strict=True)
    ]
    headings = [heading for heading, keep in zip(table.headings, kept, strict=True) if keep]
    table = replace(
        table,
        rows=pd.concat([table.rows.loc[:, kept], pd.DataFrame(values, table.rows.index)], axis=1),
        headings=[*headings, *values],
    )
    return _gathered(table, marks, recipe) if marks else table


def _loops(table: Table) -> list[str]:
    """PsychoPy's counters."""
    return [name for name in table.rows if name.endswith(".thisn")]


def _without_none(table: Table, recipe: Recipe) -> Table:
    """PsychoPy writes None where there was no answer. In other columns it may name a condition."""
    names = [column_key(recipe.columns.get(name, Origin(name)).column) for name in ("rating", *EVENTS)]
    return replace(table, rows=table.rows.mask(table.rows.isin(["None"]) & table.rows.columns.isin(names)))


def _by_recipe(table: Table, recipe: Recipe) -> Marks:
    everywhere = np.ones(len(table.rows), bool)
    marks = Marks(*recipe.trials.marks(table)) if recipe.trials else Marks(everywhere, ~everywhere)
    for name, origin in recipe.columns.items():
        if origin.rows:
            wanted, unwanted = origin.rows.marks(table)
            marks.own[name] = wanted & ~unwanted
            if not (recipe.trials and recipe.trials.where):
                marks.trials = marks.trials & ~(wanted & bool(origin.rows.where))
    if "rating" in marks.own and ("question" in recipe.columns or "question" in table):
        marks.own.setdefault("question", marks.own["rating"])
    return marks


def _by_layout(table: Table, recipe: Recipe, events: Collection[str]) -> Marks | None:
    """For the exports that say enough about themselves."""
    loops = _loops(table)
    kind = next((own for first, own in EXPORTS.values() if first in table and own in table), None)
    if not (loops or kind):
        return None

    def filled(name: str) -> np.ndarray:
        origin = recipe.columns.get(name, Origin(name))
        present = name in recipe.columns or name in table
        return cells.filled(origin.values(table)) if present else np.zeros(len(table.rows), bool)

    played, rated = np.any([filled(name) for name in EVENTS], axis=0), filled("rating")
    played = played if played.any() else np.any([filled(name) for name in events], axis=0)
    if not played.any():
        return None
    own = {name: rated for name in RATED if name in recipe.columns or name in table}
    if kind:
        screens = table.labels(kind)
        for marked, what in ((played, "a trial's events"), (rated, "ratings")):
            others = marked & (screens != screens[marked.argmax()])
            table.refuse(others, kind, f"{what} are on screens of several kinds. Say which in a --recipe")
        return Marks(played, 0 * played > 0, own)
    # A trial without an answer is in the same loops as one with an answer.
    within = np.array([cells.filled(table.column(name)) for name in loops])
    pattern = np.unique(within, axis=1, return_inverse=True)[1].ravel()
    practice = within[["prac" in name or name.startswith("train") for name in loops]].any(axis=0)
    trials = played | (np.isin(pattern, pattern[played]) & within.any(axis=0))
    return Marks(trials, practice & (trials & ~practice).any(), own)


def _gathered(table: Table, marks: Marks, recipe: Recipe) -> Table:
    table = replace(table, rows=table.rows.assign(**{name: _spread(table, name) for name in KEYS if name in table}))
    place, keys = np.arange(len(table.rows)), [table.labels(name, verbatim=True) for name in KEYS if name in table]
    session = pd.MultiIndex.from_arrays([0 * place, *keys]).factorize()[0]
    trial = (
        pd.Series(np.where(marks.trials | marks.dropped, place, np.nan))
        .groupby(session)
        .ffill()
        .fillna(-1)
        .to_numpy(int)
    )
    left_out = marks.dropped | ((trial >= 0) & marks.dropped[trial])
    reasons = np.where(left_out, "practice, or left out by the recipe", "not a trial").astype(object)
    idle = ~np.isin(session, session[marks.trials & ~marks.dropped])
    reasons[idle], left_out = "its session has no trials", left_out | idle
    kept, used = marks.trials & ~marks.dropped, np.zeros(len(place), bool)
    found: dict[str, tuple[np.ndarray, pd.Series]] = {}
    for name in sorted(marks.own, key=lambda name: name != "rating"):
        column, origin = table.column(name), recipe.columns.get(name, Origin(name))
        given = marks.own[name] & cells.filled(column) & ~left_out & ((trial >= 0) | (name in RATED))
        slot = pd.Series(np.where(trial >= 0, trial, -1 - session)[given])
        again = np.zeros(len(place), bool)
        again[given] = slot.duplicated("last" if origin.take == "last" else "first")
        if name == "question" and "rating" in found:
            again = ~found["rating"][0]
        elif not origin.take:
            table.refuse(
                again,
                name,
                'this is a second value for the same trial. In a recipe, narrow `where`, or add take = "last"',
            )
        found[name], used = (given & ~again, column), used | (given & ~again)
    opening = used & (trial < 0)
    target, rows = np.where(opening, place, trial), table.rows.copy()
    rows.loc[opening, ~rows.columns.isin([*KEYS, *RATED])] = np.nan
    for name, (given, column) in found.items():
        values = np.full(len(place), None)
        values[target[given]] = column.to_numpy(object)[given]
        rows[name] = values
    rows["_opening"] = opening
    skipped = table.skipping(rows.index[~kept & ~used], reasons[~kept & ~used])
    return replace(table, rows=rows[kept | opening], headings=[*table.headings, "_opening"], skipped=skipped)


def _spread(table: Table, name: str) -> pd.Series:
    """An identifier that is on only some screens stands for its whole document."""
    labels = pd.Series(table.labels(name, verbatim=True), table.rows.index)
    each = labels.mask(labels == "").groupby(table.column(DOCUMENT) if DOCUMENT in table else 0 * labels.index)
    return each.transform("first").where(each.transform("nunique") == 1, labels)
