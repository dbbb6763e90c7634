"""From sessions' people and predictors to the arrays that the hierarchy works with."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from moodkit.data.formula import Formula
from moodkit.data.participants import Covariates
from moodkit.engine.problem import Problem
from moodkit.errors import InputError
from moodkit.inference.hierarchy import Grouping


def people_of(problem: Problem) -> np.ndarray | None:
    """Each fitted session's person, if anyone has several."""
    person = pd.factorize(problem.study.sessions["participant"].iloc[problem.fitted])[0]
    return person if person[-1] + 1 < len(person) else None


def grouping_of(problem: Problem, nested: bool, formulas: Sequence[Formula], known: Covariates) -> Grouping:
    person, slots = people_of(problem) if nested else None, problem.layout.slots
    if not formulas:
        return Grouping(person)
    index = {slot.key: k for k, slot in enumerate(slots) if not slot.parameter.deviation}
    columns: dict[int, pd.DataFrame] = {}
    # A formula that names its parameters comes before one for all.
    for formula in sorted(formulas, key=lambda formula: not formula.parameters):
        table = formula.matrix(known.of(problem.fitted))
        chosen = [key for key in formula.chosen(list(index)) if formula.parameters or index[key] not in columns]
        if not chosen or any(index[key] in columns for key in chosen):
            raise InputError(f"'{formula.text}' is a second formula for the same parameter. Join their terms with +.")
        columns |= dict.fromkeys(map(index.__getitem__, chosen), table)
    order, scale = sorted(columns), np.sqrt(len(problem.fitted))
    factors = [np.linalg.qr((columns[k] - columns[k].mean()).to_numpy()) for k in order]
    return Grouping(
        person,
        np.hstack([scale * factor.Q for factor in factors]),
        np.concatenate([[k] * columns[k].shape[1] for k in order]),
        terms=np.array([term for k in order for term in columns[k]]),
        per_unit=block_diag(*(scale * np.linalg.inv(factor.R) for factor in factors)),
    )
