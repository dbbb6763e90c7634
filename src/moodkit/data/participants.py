"""What is known of each session besides its trials: from a table of participants, or from the trials' own columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from moodkit.data import cells
from moodkit.data.formula import Variable
from moodkit.data.readable import Readable
from moodkit.data.reading import Source
from moodkit.data.sheet import keys_of, read_sheet
from moodkit.data.study import KEYS, Study
from moodkit.data.table import Table
from moodkit.errors import InputError, suggest
from moodkit.wording import counted, listed, who

NO_ROW = "no row among the participants"


@dataclass
class Covariates:
    """Arrays have an entry for each of the study's sessions."""

    values: dict[Variable, np.ndarray]
    lacking: np.ndarray
    """Why a session cannot be used, or ''."""
    in_trials: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    checksums: dict[str, str] = field(default_factory=dict)

    def of(self, sessions: np.ndarray) -> dict[Variable, np.ndarray]:
        return {variable: values[sessions] for variable, values in self.values.items()}


def covariates(
    study: Study, participants: Source | None, variables: Sequence[Variable], columns: Mapping[str, str] | None = None
) -> Covariates:
    found = Covariates({}, np.full(len(study.sessions), "", object))
    if participants is not None and not variables:
        raise InputError("A table of participants needs a formula, such as --predictors 'age + group'.")
    sheet = None
    if participants is not None:
        keys = {ours: theirs for ours, theirs in study.renamed.items() if ours in KEYS}
        sheet = read_sheet(participants, [*KEYS, *(one.column for one in variables)], keys | dict(columns or {}))
        found.checksums[sheet.name], row = sheet.checksum, _rows(study, sheet, found.notes)
    for variable in variables:
        name = variable.column
        if sheet and name in sheet.rows and name not in KEYS:
            own = _read(sheet, variable)
            values = np.append(own, np.array(["" if own.dtype == object else np.nan], own.dtype))[row]
            found.lacking[row < 0] = NO_ROW
        elif name in study.trials and name != "participant":
            values = _per_session(study, name, _read(study, variable))
            found.in_trials.append(name)
        else:
            known = suggest(name, dict.fromkeys([*(sheet.rows if sheet else ()), *study.trials]))
            raise InputError(f"Neither the trials nor a table of participants has a column '{name}'. {known}")
        found.values[variable] = values
        found.lacking[(pd.isna(values) | (values == "")) & (found.lacking == "")] = f"no value for '{name}'"
    return found


def _rows(study: Study, sheet: Table, notes: list[str]) -> np.ndarray:
    """Each session's row in the sheet, or -1."""
    theirs, ours = keys_of(sheet), study.sessions
    if not theirs["participant"].isin(ours["participant"]).any():  # BIDS writes sub-01 for the participant 01.
        theirs["participant"] = theirs["participant"].str.removeprefix("sub-")
    keys = KEYS if all((table["session"] != "").any() for table in (theirs, ours)) else KEYS[:1]
    sheet.refuse(theirs.duplicated(keys), "participant", "this person came before, and the trials have no sessions")
    row = pd.MultiIndex.from_frame(theirs[keys]).get_indexer(pd.MultiIndex.from_frame(ours[keys]))
    if (row < 0).all():
        raise InputError(
            f"Nobody in {sheet.name} ({listed(who(theirs[:3], keys))}, ...) is in the trials "
            f"({listed(who(ours[:3], keys))}, ...). Identifiers must be the same, letter for letter."
        )
    if len(spare := theirs.drop(index=row[row >= 0])):
        notes.append(f"The participants' table has {counted(len(spare), 'row')} without trials: {listed(who(spare))}.")
    return row


def _read(table: Readable, variable: Variable) -> np.ndarray:
    """Numbers if most cells are. Otherwise labels, whose letter case does not count."""
    labels = pd.Series(table.labels(variable.column))
    words = labels[labels != ""].str.lower().value_counts()
    numeric = sum(count for word, count in words.items() if cells.is_number(word))
    if variable.call == "scale" or (2 * numeric > words.sum() and variable.column != "session" and not variable.call):
        return table.numbers(variable.column)
    return labels.groupby(labels.str.lower()).transform("first").to_numpy(object)


def _per_session(study: Study, name: str, values: np.ndarray) -> np.ndarray:
    known = pd.Series(values).mask(values == "")
    first = known.groupby(study.owner).transform("first")
    study.refuse(known.notna() & (known != first), name, "a predictor has one value for each session")
    return first.fillna("" if values.dtype == object else np.nan).to_numpy(values.dtype)[study.first]
