"""A study's columns as the numbers that a model reads, with NaN for empty cells."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from moodkit.data.study import Study
from moodkit.errors import InputError
from moodkit.models.contract import Model, option_columns
from moodkit.models.response import DRIFT_TERMS, drift_of

MOST_LABELS = 256
LONGEST_SESSION = 100_000


@dataclass
class Encoded:
    columns: dict[str, np.ndarray]
    used: list[str]
    """The study's columns behind them."""
    inputs: list[str]
    """The numeric columns that the model declared."""
    baseline: np.ndarray
    """Rows that hold only an opening rating."""
    position: np.ndarray
    """Each row's place among its session's trials, from 1."""
    n_labels: int = 0
    notes: list[str] = field(default_factory=list)

    def size(self, owner: np.ndarray, *names: str) -> float:
        """Typical magnitude: the median over sessions, so that one wild session cannot move everyone's prior."""
        present = [self.columns[name] for name in names if name in self.columns]
        if not present:
            return 1.0
        magnitude = pd.Series(np.abs(np.concatenate(present)))
        sessions = magnitude.where(magnitude > 0).groupby(np.tile(owner, len(present)))
        typical = (sessions.max() if names[0].startswith("clock ") else sessions.mean()).dropna()
        return float(typical.median()) if len(typical) else 1.0


def encode(study: Study, model: Model) -> Encoded:
    declared = [c for c in model.columns(set(study.trials)) if not c.optional or c.name in study.trials]
    columns = {column.name: study.numbers(column.name) for column in declared}
    inputs, used, notes, n_labels = list(columns), list(columns), [], 0
    for column in declared:
        values = columns[column.name]
        if np.isnan(values).all() and not column.optional:
            study.refuse(study.first & (study.owner == 0), column.name, "the whole column is empty")
        if column.signed and np.isin(values[~np.isnan(values)], (0, 1)).all():
            columns[column.name] = 2 * values - 1
            notes.append(f"'{column.name}' holds only 0 and 1, and was read as -1 and +1.")
    if model.labelled:
        coded, n_labels = _options(study, notes)
        if model.contextual:
            coded, n_labels = _in_context(study, coded, ~np.isnan(columns.get("outcome", coded["choice"])))
        if n_labels > MOST_LABELS:
            within = ", counted once in each set on offer" * model.contextual
            raise InputError(f"One session has {n_labels} different options{within}; the limit is {MOST_LABELS}.")
        columns |= coded
        used = [*option_columns(study.trials.columns), "choice", *used]
    elif model.choice_column:
        columns["chosen"] = columns[model.choice_column]
    eventless = np.isnan(list(columns.values())).all(axis=0)
    baseline = study.first & eventless & (study.trials["trial"].to_numpy() <= 0)
    position = pd.Series(~baseline).groupby(study.owner).cumsum().to_numpy()
    study.refuse(position > LONGEST_SESSION, "trial", f"a session is limited to {LONGEST_SESSION:,} trials")
    notes += model.inspect(study, columns)
    columns |= model.prepare(study, columns)
    for name, source in model.fixed_by_column.items():
        columns[f"fixed {name}"], inputs, used = _per_session(study, source), [*inputs, source], [*used, source]
    clocks, clock_columns = _clocks(study, drift_of(model), position)
    return Encoded(columns | clocks, [*clock_columns, *used], inputs, baseline, position, n_labels, notes)


def _options(study: Study, notes: list[str]) -> tuple[dict[str, np.ndarray], int]:
    """Number each session's labels from 0, and find where the choice stood among those offered."""
    choice = study.labels("choice")
    names = option_columns(study.trials.columns)
    if names:
        study.require("option_2")
        offered = np.array([study.labels(name) for name in names])
    else:
        everything = sorted(set(choice) - {""})
        if len(everything) != 2:
            study.require("option_1")
        notes.append(f"There are no option columns, so every trial offers {' and '.join(everything)}.")
        offered = np.where(choice == "", "", np.array(everything, object)[:, None])
    if names and set(offered.ravel()) <= {"0", "1", ""}:  # Then true and yes mean 1.
        choice = np.array(
            [{"true": "1", "yes": "1", "false": "0", "no": "0"}.get(one.lower(), one) for one in choice], object
        )
    made = choice != ""
    matches = (offered == choice) & made
    study.refuse(made & ~matches.any(axis=0), "choice", lambda row: f"'{choice[row]}' was not among the options")
    study.refuse(matches.sum(axis=0) > 1, "choice", lambda row: f"'{choice[row]}' was offered twice")
    label = pd.Series(pd.factorize(offered.ravel(), sort=True)[0]).where(offered.ravel() != "")
    codes = (label.groupby(np.tile(study.owner, len(offered))).rank(method="dense") - 1).to_numpy()
    codes = codes.reshape(offered.shape)
    n_labels = int(np.nan_to_num(codes).max()) + 1
    chosen = matches.argmax(axis=0)
    columns = {f"option_{k + 1}": row for k, row in enumerate(codes)}
    columns["choice"] = np.where(made, codes[chosen, np.arange(len(choice))], np.nan)
    columns["chosen"] = np.where(made, chosen, np.nan)
    return columns, n_labels


def _in_context(study: Study, coded: dict[str, np.ndarray], taught: np.ndarray) -> tuple[dict[str, np.ndarray], int]:
    """Number the labels anew within each set on offer. Sets that never teach come last, past the end of any table."""
    names = option_columns(coded)
    labels = np.array([coded[name] for name in names])
    offers = pd.DataFrame(np.nan_to_num(np.sort(labels, axis=0), nan=-1).T).assign(owner=study.owner)
    offer = offers.groupby(list(offers), sort=False).ngroup().to_numpy()
    idle = ~np.isin(offer, offer[taught & ~np.isnan(coded["choice"])])
    key = pd.Series(((idle * len(offer) + offer) * (np.nanmax(labels, initial=0) + 1) + labels).ravel())
    codes = (key.groupby(np.tile(study.owner, len(names))).rank(method="dense") - 1).to_numpy().reshape(labels.shape)
    choice = np.take_along_axis(codes, np.nan_to_num(coded["chosen"]).astype(int)[None], 0)[0] + 0 * coded["chosen"]
    renumbered = dict(zip(names, codes, strict=True)) | {"choice": choice, "chosen": coded["chosen"]}
    return renumbered, int(np.nanmax(codes[:, ~idle], initial=0)) + 1


def _per_session(study: Study, column: str) -> np.ndarray:
    values = study.numbers(column)
    first = pd.Series(values).groupby(study.owner).transform("first").to_numpy()
    study.refuse(study.first & np.isnan(first), column, "this session has no value to fix the parameter at")
    study.refuse(~np.isnan(values) & (values != first), column, "a fixed parameter has one value for each session")
    return first


def _clocks(study: Study, drift: str, position: np.ndarray) -> tuple[dict[str, np.ndarray], list[str]]:
    if drift in ("none", "trial"):
        return {f"clock {name}": position.astype(float) for name in DRIFT_TERMS[drift]}, []
    source = "block" if drift == "block" else "time"
    clock = study.numbers(source)
    study.refuse(np.isnan(clock) & study.trials["rating"].notna() & (position > 0), source, "the cell is empty")
    filled = pd.Series(clock).groupby(study.owner).ffill().fillna(0)
    study.refuse((filled.diff() < 0) & ~study.first, source, "it runs backwards; count from the session's start")
    clocks = {"clock w_time": filled.to_numpy()}
    if drift != "time+block-time":
        return clocks, [source]
    block = study.labels("block")
    study.refuse((block == "") & (position > 0), "block", "the cell is empty")
    clocks["clock w_block_time"] = (filled - filled.groupby([study.owner, block]).transform("first")).to_numpy()
    return clocks, ["block", "time"]
