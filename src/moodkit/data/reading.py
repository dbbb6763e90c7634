"""`read`: gather tables, name their columns, and check and order their rows."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from moodkit.data import cells, table
from moodkit.data.scale import Scale, likely_scale
from moodkit.data.study import KEYS, Study, missing_column
from moodkit.data.table import Table, column_key
from moodkit.errors import InputError, suggest

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame
TEXT = ("participant", "session", "question")
LANDMARKS = (*TEXT, "rating", "trial", "outcome", "choice")
STAGES = {"pre|base|before|test": 0, "post|after|retest": 2, "follow": 3}
SUFFIXES = (".csv", ".tsv", ".txt")


def read(
    data: Source | Sequence[Source],
    *,
    scale: str | Sequence[float] | Scale | None = None,
    columns: Mapping[str, str] | None = None,
    rating_before: bool = False,
    keep: Sequence[str] = (),
) -> Study:
    """Read trials from a file, a folder, a DataFrame or a list of them.

    Args:
        scale: (low, high) or (low, high, step). Needed unless the ratings lie within 0-1.
        columns: our name for a column, mapped to its name in the data.
        rating_before: each rating was given ahead of the trial on its row.
        keep: extra columns to carry into the results.
    """
    renamed = {column_key(ours): column_key(theirs) for ours, theirs in (columns or {}).items()}
    tables = _load(data, renamed)
    frames = [_tidy(one, renamed, name_by_file=len(tables) > 1) for one in tables]
    _require_same_keys(tables, frames)
    trials = pd.concat(frames)
    files = np.repeat(np.array([one.name for one in tables], object), [len(frame) for frame in frames])
    study = Study(
        trials.reset_index(drop=True),
        pd.DataFrame({"file": files, "row": trials.index}),
        checksums={one.name: one.checksum for one in tables},
        renamed=renamed,
        keep=tuple(map(column_key, [keep] if isinstance(keep, str) else keep)),
        rating_before=rating_before,
    )
    for name in study.keep:
        study.require(name)
    study = _in_order(_with_ratings(_with_identifiers(study), scale))
    return _ratings_moved_back(study) if rating_before else study


def _load(data: Source | Sequence[Source], renamed: dict[str, str]) -> list[Table]:
    landmarks = {*LANDMARKS, *renamed.values()}
    text_columns = {renamed.get(name, name) for name in TEXT}
    tables = []
    for source in [data] if isinstance(data, str | os.PathLike | pd.DataFrame) else data:
        if isinstance(source, pd.DataFrame):
            tables.append(table.from_frame(source))
        else:
            tables += [table.from_file(path, landmarks, text_columns) for path in _files(Path(source))]
    if not tables:
        raise InputError("No data were given.")
    return tables


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = sorted(file for file in path.iterdir() if file.suffix.lower() in SUFFIXES and file.name[0] not in ".~")
    if not found:
        raise InputError(f"The folder {path} holds no {', '.join(SUFFIXES)} file.")
    return found


def _tidy(source: Table, renamed: dict[str, str], name_by_file: bool) -> pd.DataFrame:
    rows = source.rows.loc[:, source.rows.columns != ""]
    repeated = rows.columns[rows.columns.duplicated()]
    if len(repeated):
        raise InputError(f"{source.name} has two columns named '{repeated[0]}'. Rename or remove one.")
    for ours, theirs in renamed.items():
        if theirs not in rows:
            raise InputError(
                f"{source.name} has no column '{theirs}' to use as '{ours}'. {suggest(theirs, rows.columns)}"
            )
    rows = rows.assign(**{ours: rows[theirs] for ours, theirs in renamed.items()})
    rows = rows.drop(columns=list(set(renamed.values()) & set(TEXT) - set(renamed)))
    if "participant" not in rows and not name_by_file:
        raise missing_column(source.name, "participant", rows.columns)
    rows = without_margins(rows)
    if rows.empty:
        raise InputError(f"{source.name} has no trials.")
    return rows if "participant" in rows else rows.assign(participant=Path(source.name).stem)


def without_margins(rows: pd.DataFrame) -> pd.DataFrame:
    """Drop empty rows, and closing lines of text in the first column."""
    filled = rows.notna()
    for name in rows.select_dtypes(exclude=["number", "bool"]):
        filled[name] &= cells.labels(rows[name], verbatim=True) != ""
    last = filled.iloc[:, 1:].any(axis=1)[::-1].cummax()[::-1]
    return rows[filled.any(axis=1) & last]


def _require_same_keys(tables: list[Table], frames: list[pd.DataFrame]) -> None:
    for name in {name for frame in frames for name in frame} & set(LANDMARKS):
        for source, frame in zip(tables, frames, strict=True):
            if name not in frame:
                raise InputError(f"{source.name} has no column '{name}', which other files have.")


def _with_identifiers(study: Study) -> Study:
    text = {name: study.labels(name, verbatim=name != "question") for name in TEXT if name in study.trials}
    for name in set(KEYS) & set(text):
        if name == "participant" or (text[name] != "").any():
            study.refuse(text[name] == "", name, "the cell is empty")
    return replace(study, trials=study.trials.assign(**(dict.fromkeys(TEXT, "") | text)))


def _with_ratings(study: Study, given: str | Sequence[float] | Scale | None) -> Study:
    if given is None and "rating" not in study.trials and "choice" in study.trials:
        study.notes.append("There is no column 'rating'. If it has another name, say so: --column rating=NAME.")
        return replace(study, trials=study.trials.assign(rating=np.nan), unrated=True)
    ratings = study.numbers("rating")
    answered = ratings[~np.isnan(ratings)]
    scale = Scale() if given is None else Scale.parse(given)
    unit = (ratings - scale.low) / (scale.high - scale.low)
    outside = (unit < -1e-9) | (unit > 1 + 1e-9)
    if given is None and outside.any():
        likely = likely_scale(answered.min(), answered.max(), bool((answered % 1 == 0).all()))
        span = f"the ratings run from {answered.min():g} to {answered.max():g}, not within 0-1"
        study.refuse(outside, "rating", f"{span}. Give the scale that people saw, such as --scale {likely}")
    study.refuse(outside, "rating", lambda row: f"{ratings[row]:g} is off the scale {scale}. Leave missing ones empty")
    if scale.step:
        steps = unit / scale.bin
        between = np.abs(steps - np.round(steps)) > 0.02
        study.refuse(between, "rating", lambda row: f"{ratings[row]:g} lies between the steps of the scale {scale}")
        unit = np.round(steps) / round(1 / scale.bin)
    unnamed = (study.trials["question"] == "").to_numpy()
    if not unnamed.all():
        study.refuse(unnamed & ~np.isnan(ratings), "question", "there is a rating but no question")
    return replace(study, trials=study.trials.assign(rating=np.clip(unit, 0, 1)), scale=scale)


def _natural_rank(names: pd.Series) -> np.ndarray:
    """Order in which p2 comes before p10, so that results never depend on the order of rows."""
    codes, distinct = pd.factorize(names)
    keys = [(re.sub(r"\d+", lambda digits: digits[0].zfill(24), name), name) for name in distinct]
    return np.argsort(sorted(range(len(keys)), key=keys.__getitem__))[codes]


def session_rank(names: pd.Series) -> np.ndarray:
    """As `_natural_rank`, but pre comes before post."""
    codes, distinct = pd.factorize(names)
    stage = [next((k for words, k in STAGES.items() if re.match(words, name.lower())), 1) for name in distinct]
    return _natural_rank(pd.Series([f"{k} {name}" for k, name in zip(stage, distinct, strict=True)]))[codes]


def _in_order(study: Study) -> Study:
    if "trial" in study.trials:
        trial = study.numbers("trial")
        study.refuse(np.isnan(trial), "trial", "the cell is empty")
        study.refuse((trial % 1 != 0) | (abs(trial) > 1e15), "trial", "a trial number must be a whole number")
    else:
        trial = study.trials.groupby(KEYS, sort=False).cumcount().to_numpy() + 1
    order = np.lexsort((trial, session_rank(study.trials["session"]), _natural_rank(study.trials["participant"])))
    study = replace(
        study,
        trials=study.trials.assign(trial=trial.astype(int)).iloc[order].reset_index(drop=True),
        origin=study.origin.iloc[order].reset_index(drop=True),
    )
    advance = np.diff(study.trials["trial"], prepend=0)
    study.refuse(
        (advance == 0) & ~study.first,
        "trial",
        lambda row: (
            f"participant '{study.trials['participant'][row]}' already has a trial {study.trials['trial'][row]}, on "
            f"row {study.origin['row'][row - 1]}. Number the trials through each session, or add a 'session' column"
        ),
    )
    if gaps := int(((advance > 1) & ~study.first).sum()):
        study.notes.append(f"Trial numbers skip in {gaps} places. The rows that are there count as consecutive.")
    return study


def _ratings_moved_back(study: Study) -> Study:
    """Put each rating on the row of the trial before it; an opening rating gets a row of its own."""
    moved = ["rating", "question"]
    trials = study.trials.copy()
    opening = trials.loc[study.first & trials["rating"].notna(), [*KEYS, "trial", *moved]]
    opening["trial"] = np.minimum(opening["trial"] - 1, 0)
    trials[moved] = trials.groupby(study.owner)[moved].shift(-1).fillna({"question": ""})
    trials = pd.concat([opening, trials])[trials.columns].sort_index(kind="stable")
    origin = study.origin.loc[trials.index]
    return replace(study, trials=trials.reset_index(drop=True), origin=origin.reset_index(drop=True))
