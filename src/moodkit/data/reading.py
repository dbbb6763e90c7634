"""`read`: gather tables, then check and order their rows."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from moodkit.data import cells, ratings
from moodkit.data.gathering import PLACE, TEXT, Gathering
from moodkit.data.gathering import Source as Source
from moodkit.data.recipe import Origin, Recipe, read_recipe
from moodkit.data.scale import Scale
from moodkit.data.study import Provenance, Study
from moodkit.data.table import Table, column_key
from moodkit.errors import InputError

STAGES = {"pre|base|before|test": 0, "post|after|retest": 2, "follow": 3}


def read(
    data: Source | Sequence[Source],
    *,
    scale: str | Sequence[float] | Scale | None = None,
    columns: Mapping[str, str] | None = None,
    rating_before: bool = False,
    keep: Sequence[str] = (),
    format: str | None = None,
    recipe: str | os.PathLike[str] | None = None,
    table: str | None = None,
) -> Study:
    """Read trials from a file, a folder, a pattern such as `data/*.csv`, a DataFrame or a list of them.

    Args:
        scale: (low, high) or (low, high, step). Needed unless the ratings lie within 0-1.
        columns: our name for a column, mapped to its name in the data.
        rating_before: each rating was given ahead of the trial on its row.
        keep: extra columns to carry into the results.
        format: `hbayesdm`, for the layout of its risky decision task.
        recipe: a TOML file that says how to find the trials in a raw export. The other arguments win over it.
        table: the sheet or variable, in a file that holds several.
    """
    if format is not None and str(format).lower() != "hbayesdm":
        raise InputError(f"The only format to name is hbayesdm, not '{format}'. The others are told from the file.")
    plan = Recipe() if recipe is None else read_recipe(recipe)
    given = {column_key(ours): Origin(str(theirs).strip()) for ours, theirs in (columns or {}).items()}
    plan, settings = replace(plan, columns={**plan.columns, **given}), plan.settings
    found = Gathering(plan, table or settings.get("table"), format is not None)
    found.gather(data)
    renamed = {ours: column_key(origin.column) for ours, origin in plan.columns.items()}
    kept = [*([keep] if isinstance(keep, str) else keep), *settings.get("keep", []), *["trial_type"] * bool(format)]
    study = replace(
        _joined(found.trials, renamed), keep=tuple(map(column_key, kept)), notes=list(dict.fromkeys(found.notes))
    )
    study.provenance, study.checksums = (
        _provenance(found, plan),
        {one.name: one.checksum for one in (*found.trials, *found.ratings)},
    )
    for name in study.keep:
        study.require(name)
    study, scale = _in_order(study), settings.get("scale") if scale is None else scale
    if found.ratings:
        _require_trial_numbers(found)
        apart = ratings.on_scale(_in_order(_joined(found.ratings, renamed)), scale)
        study = ratings.joined(study, apart)
    else:
        study = ratings.on_scale(study, scale)
    return ratings.moved_back(study) if rating_before or format or settings.get("rating_before") else study


def _require_trial_numbers(found: Gathering) -> None:
    for name in (name for name in PLACE if name == "trial" or name in found.trials[0] or name in found.ratings[0]):
        for table in (found.trials[0], found.ratings[0]):
            if name not in table:
                raise InputError(f"{table.name} has no column '{name}', by which to join the ratings to their trials.")


def _provenance(found: Gathering, plan: Recipe) -> Provenance:
    tables = [*found.trials, *found.ratings]
    files = pd.DataFrame(
        [(Path(one.name).name, one.layout, len(one.rows)) for one in tables], columns=["file", "read_as", "rows"]
    )
    skipped = [pd.concat(one.skipped).sort_values("row") for one in tables if one.skipped]
    return Provenance(files, pd.concat(skipped) if skipped else Provenance().skipped, plan.text)


def _joined(tables: list[Table], renamed: dict[str, str]) -> Study:
    doubled, frames = set(), []
    for table in tables:
        repeated = table.rows.columns.duplicated()
        for name in table.rows.columns[repeated]:
            own = table.rows[name]
            doubled |= {name} if any(not column.equals(own.iloc[:, 0]) for _, column in own.items()) else set()
        frames.append(table.rows.loc[:, ~repeated])
    trials, (codes, names) = pd.concat(frames), pd.factorize(pd.Series([table.name for table in tables]))
    files = pd.Categorical.from_codes(np.repeat(codes, list(map(len, frames))), names)
    origin = pd.DataFrame({"file": files, "row": trials.index})
    return Study(trials.reset_index(drop=True), origin, renamed=renamed, doubled=frozenset(doubled))


def _natural_rank(names: Sequence[str]) -> np.ndarray:
    """Order in which p2 comes before p10, so that results never depend on the order of rows."""
    keys = [(re.sub(r"\d+", lambda digits: digits[0].zfill(24), name), name) for name in names]
    return np.argsort(sorted(range(len(keys)), key=keys.__getitem__))


def session_rank(names: Sequence[str] | pd.Series) -> np.ndarray:
    """As `_natural_rank`, but pre comes before post."""
    codes, distinct = pd.factorize(pd.Series(names))
    stage = [next((k for words, k in STAGES.items() if re.match(words, name.lower())), 1) for name in distinct]
    return _natural_rank([f"{k} {name}" for k, name in zip(stage, distinct, strict=True)])[codes]


def _identifiers(study: Study) -> tuple[dict[str, pd.Categorical], np.ndarray]:
    """The columns of text that there are, and a number for each row that puts the sessions in order."""
    text = {}
    for name in (name for name in TEXT if name in study.trials):
        codes, distinct = study.read(name, partial(cells.coded, verbatim=name == "participant"))
        text[name] = pd.Categorical.from_codes(codes, pd.Index(distinct, dtype="str"), validate=False)
        empty = text[name] == ""
        if name == "participant" or (name == "session" and not empty.all()):
            study.refuse(empty, name, "the cell is empty")
    rank = _natural_rank(text["participant"].categories.tolist())[text["participant"].codes]
    if (sessions := text.get("session")) is not None:
        rank = rank * len(sessions.categories) + session_rank(sessions.categories.tolist())[sessions.codes]
    return text, rank


def _trial_numbers(study: Study, session: np.ndarray) -> np.ndarray:
    opening = (
        study.trials["_opening"].eq(True).to_numpy() if "_opening" in study.trials else np.zeros(len(session), bool)
    )
    if "trial" not in study.trials:
        return pd.Series(~opening).groupby(session).cumsum().to_numpy()
    if study.trials["trial"].dtype == np.int64 and "trial" not in study.doubled:
        numbers = study.trials["trial"].to_numpy()
        if not opening.any() and -1e15 < numbers.min() <= numbers.max() < 1e15:
            return numbers
    trial = study.numbers("trial")
    if opening.any():
        first = pd.Series(trial).groupby(session).transform("min").fillna(1).to_numpy()
        trial = np.where(opening, np.minimum(first - 1, 0), trial)
    study.refuse(np.isnan(trial), "trial", "the cell is empty. If the row is no trial, leave it out with a --recipe")
    study.refuse((trial != np.floor(trial)) | (abs(trial) > 1e15), "trial", "a trial number must be a whole number")
    return trial.astype(int)


def _order(session: np.ndarray, trial: np.ndarray) -> np.ndarray:
    """Of rows with the same session and trial, the earlier comes first."""
    span, rows = int(np.ptp(trial)) + 1, len(trial)
    if int(session.max() + 1) * span * rows >= 2**63:
        return np.lexsort((trial, session))
    # Sorting numbers is several times as quick as sorting by them, so each number carries its row.
    return np.sort((session * span + trial - trial.min()) * rows + np.arange(rows)) % rows


def _in_order(study: Study) -> Study:
    text, session = _identifiers(study)
    trial = _trial_numbers(study, session)
    trials, origin = study.trials.drop(columns="_opening", errors="ignore").assign(**text), study.origin
    trials["trial"], same, advance = pd.Series(trial, copy=False), session[1:] == session[:-1], trial[1:] - trial[:-1]
    if (session[1:] < session[:-1]).any() or (same & (advance < 0)).any():
        order = _order(session, trial)
        trials, origin = (table.take(order).reset_index(drop=True) for table in (trials, origin))
        session, trial = session[order], trials["trial"].to_numpy()
        same, advance = session[1:] == session[:-1], trial[1:] - trial[:-1]
    blank = pd.Series(pd.array([""], "str").take(np.zeros(len(trial), np.int8)), copy=False)
    for name in TEXT:  # Codes were far quicker to put in order than text would have been.
        own = trials[name].array if name in text else None
        trials[name] = blank if own is None else pd.Series(own.categories.array.take(own.codes), copy=False)
    study = replace(study, trials=trials, origin=origin)

    def repeated(row: int) -> str:
        file, line = origin.iloc[row - 1]
        place = f"row {line}" + f" of {file}" * (file != origin["file"][row])
        return (
            f"participant '{trials['participant'][row]}' already has a trial {trial[row]}, on {place}. "
            "Number the trials through each session, or add a 'session' column"
        )

    study.refuse(np.append(False, same & (advance == 0)), "trial", repeated)
    if gaps := int((same & (advance > 1)).sum()):
        study.notes.append(f"Trial numbers skip in {gaps} places. The rows that are there count as consecutive.")
    return study
