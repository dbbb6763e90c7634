"""From sources to one table of trials, with our names for its columns."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from moodkit.data import folders, hbayesdm
from moodkit.data.documents import DOCUMENT
from moodkit.data.formats import EmptyFile, open_table
from moodkit.data.recipe import Recipe, has
from moodkit.data.screens import EVENTS, RATED, with_our_columns
from moodkit.data.study import KEYS, missing_column
from moodkit.data.table import Table, Wanted, column_key, from_frame
from moodkit.errors import InputError, suggest
from moodkit.wording import counted, listed

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame
TEXT = (*KEYS, "question")
PLACE = (*KEYS, "trial")
LANDMARKS = (*TEXT, "rating", "trial", "outcome", "choice")
FILE = "file"


@dataclass
class Gathering:
    recipe: Recipe
    table: str | None = None
    hbayesdm: bool = False
    trials: list[Table] = field(default_factory=list)
    ratings: list[Table] = field(default_factory=list)
    """Files that hold ratings and no events, beside others that hold the events."""
    notes: list[str] = field(default_factory=list)

    def source_of(self, name: str) -> str:
        return self.recipe.columns[name].column if name in self.recipe.columns else name

    @property
    def events(self) -> list[str]:
        return [*EVENTS, *(name for name in self.recipe.columns if name not in (*PLACE, *RATED, "time", "block"))]

    def gather(self, data: Source | Sequence[Source]) -> None:
        sources = [data] if isinstance(data, str | os.PathLike | pd.DataFrame) else list(data)
        tables = [table for source in sources for table in self._opened(source)]
        if not tables:
            raise InputError(" ".join(["No trials were found.", *self.notes]) if sources else "No data were given.")
        self._require_known_filters(tables)
        several = len(tables) > 1 or any(
            not isinstance(one, pd.DataFrame) and folders.gathered(Path(one)) for one in sources
        )
        played = [any(has(table, self.source_of(name)) for name in self.events) for table in tables]
        rated = [has(table, self.source_of("rating")) for table in tables]
        apart = any(played) and not all(played) and not any(np.logical_and(played, rated))
        for table, owner, own in zip(tables, folders.owners([table.name for table in tables]), played, strict=True):
            lacking = (
                ()
                if not apart
                else RATED
                if own
                else [name for name in self.recipe.columns if name not in (*PLACE, *RATED)]
            )
            recipe = replace(self.recipe, columns={k: v for k, v in self.recipe.columns.items() if k not in lacking})
            recipe = (
                replace(recipe, trials=recipe.columns["rating"].rows if "rating" in recipe.columns else None)
                if apart and not own
                else recipe
            )
            shaped = self._shaped(self._named(table, owner, several), recipe)
            if len(shaped.rows):
                (self.ratings if apart and not own else self.trials).append(shaped)
            elif several:
                self.notes.append(f"{Path(table.name).name} has no trials, and was skipped.")
        if not self.trials:
            raise InputError(
                f"{tables[0].name} has no trials." + " No row meets the recipe." * bool(self.recipe.filters)
            )
        for group in (self.trials, self.ratings):
            _require_same_columns(group)

    def _opened(self, source: Source) -> Iterator[Table]:
        if isinstance(source, pd.DataFrame):
            yield self._tidied(from_frame(source))
            return
        theirs = [column_key(origin.column) for origin in self.recipe.columns.values()]
        text = {*(column_key(self.source_of(name)) for name in TEXT), "subjid"}
        wanted = Wanted(hbayesdm.LANDMARKS if self.hbayesdm else {*LANDMARKS, *theirs}, text, self.table)
        paths, idle, widest = folders.files_of(Path(source).expanduser()), [], None
        for file in paths:
            try:
                table = self._tidied(open_table(file, wanted))
            except EmptyFile:
                if len(paths) == 1:
                    raise
                idle.append(file.name)
                continue
            if len(paths) == 1 or any(has(table, self.source_of(name)) for name in (*self.events, "rating")):
                yield table
            else:
                idle.append(file.name)
                widest = max(widest or table, table, key=lambda one: one.rows.shape[1])
        if len(idle) == len(paths) and widest:
            yield widest  # Its columns will show what is missing.
        elif idle:
            self.notes.append(f"Skipped {counted(len(idle), 'file')} without ratings or events: {listed(idle)}.")

    def _tidied(self, table: Table) -> Table:
        return hbayesdm.from_hbayesdm(table.trimmed()) if self.hbayesdm else table.trimmed()

    def _require_known_filters(self, tables: list[Table]) -> None:
        for name in (name for one in self.recipe.filters for name in one.unless):
            if not any(has(table, name) for table in tables):
                tables[0].column(name)

    def _named(self, table: Table, owner: str, several: bool) -> Table:
        """With what the file's name says, where no column says it."""
        known = {key: value for key, value in folders.bids_keys(table.name).items() if key not in self.recipe.columns}
        if "participant" not in (*known, *self.recipe.columns) and "participant" not in table:
            if DOCUMENT in table:
                raise InputError(
                    f"{table.name} holds several documents and no column 'participant'. "
                    "Name it, or if each is a person: --column participant=document."
                )
            if not (several and owner) or table.layout == "DataFrame":
                hint = " For hBayesDM's layout: --format hbayesdm." * ("subjid" in table)
                raise InputError(f"{missing_column(table.name, 'participant', table.rows)}{hint}")
            known["participant"] = owner
            self.notes.append("There is no column 'participant', so each file's name stands for one.")
        if FILE in map(self.source_of, self.recipe.columns):
            known[FILE] = owner
        known = {name: value for name, value in known.items() if name not in table}
        return replace(table, rows=table.rows.assign(**known), headings=[*table.headings, *known]) if known else table

    def _shaped(self, table: Table, recipe: Recipe) -> Table:
        for ours, origin in recipe.columns.items():
            if not has(table, origin.column):
                found = suggest(column_key(origin.column), table.rows)
                raise InputError(f"{table.name} has no column '{origin.column}' to use as '{ours}'. {found}")
        return with_our_columns(table, recipe, self.events) if len(table.rows) else table


def _require_same_columns(tables: list[Table]) -> None:
    for name in (name for name in LANDMARKS if any(name in table for table in tables)):
        for table in tables:
            if name not in table:
                raise InputError(f"{table.name} has no column '{name}', which other files have.")
