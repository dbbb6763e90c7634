"""Learning curves: how often people, and the model, take the better option."""

import numpy as np
import pandas as pd

from moodkit.engine.problem import Problem
from moodkit.models.contract import option_columns

POINTS = 12
MOST_SETS = 6


def learning_curves(problem: Problem, signals: dict[str, np.ndarray]) -> pd.DataFrame:
    """By set of options and how often it had been met. The better option is the one that paid that person more."""
    rows = problem.rows
    names = option_columns(rows.columns)
    outcome = rows.columns.get("outcome", np.zeros(len(rows.session)))
    taught = ~np.isnan(rows.columns["choice"] + outcome)
    session, choice = rows.session[taught], rows.columns["choice"][taught].astype(int)
    offered = np.nan_to_num([rows.columns[name][taught] for name in names], nan=-1).astype(int)
    paid = np.full((len(problem.fitted), offered.max(initial=0) + 2), -np.inf)
    means = pd.Series(outcome[taught]).groupby([session, choice]).mean()
    paid[means.index.get_level_values(0), means.index.get_level_values(1)] = means
    better = paid[session, offered].argmax(axis=0)
    table = pd.DataFrame(
        {
            "options": _set_names(problem, names, problem.row_numbers[taught]),
            "observed": rows.columns["chosen"][taught] == better,
            "predicted": np.array([signals[f"p_{name}"][taught] for name in names])[better, np.arange(len(better))],
        }
    )
    table["encounter"] = table.groupby([session, *np.sort(offered, axis=0)]).cumcount() + 1
    stretch = (table["encounter"] - 1) * POINTS // table.groupby("options")["encounter"].transform("max")
    curves = table.groupby(["options", stretch.rename("stretch")])[["encounter", "observed", "predicted"]].mean()
    return curves.reset_index().drop(columns="stretch")


def _set_names(problem: Problem, names: list[str], rows: np.ndarray) -> np.ndarray:
    if names[0] not in problem.study.trials:
        return np.full(len(rows), "all")
    offered = pd.DataFrame({name: problem.study.labels(name)[rows] for name in names})
    spelled = [" / ".join(sorted(filter(None, labels))) for labels in offered.drop_duplicates().to_numpy()]
    if len(set(spelled)) > MOST_SETS:
        return np.full(len(rows), "all")
    return np.array(spelled)[offered.groupby(names, sort=False).ngroup()]
