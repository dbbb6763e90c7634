"""What every result can do: show itself, make its report, and be saved."""

import os
import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import pandas as pd

from moodkit.engine.workers import Workers
from moodkit.errors import InputError
from moodkit.report.page import Picture, Section, render
from moodkit.results import sheets, store

if TYPE_CHECKING:
    from xarray import DataTree

Folder = str | os.PathLike[str]
POSTERIOR = "posterior.nc"
FIGURE_FORMATS = ("svg", "pdf", "png")


@dataclass(repr=False, eq=False)
class Result:
    kind: ClassVar[str]

    tables: dict[str, pd.DataFrame]
    """Each is also an attribute, and is saved as a CSV file of that name."""
    run: dict[str, Any]
    """What `run.json` holds."""
    posterior: "DataTree | None" = None

    def __post_init__(self) -> None:
        self.tables = {name: sheets.plain(table) for name, table in self.tables.items()}

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name not in vars(self).get("tables", ()):
            raise AttributeError(f"'{type(self).__name__}' has no attribute or table '{name}'")
        return self.tables[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables]

    def title(self) -> str:
        raise NotImplementedError

    def overview(self) -> Section:
        """What a reader must know first. It opens the report, and is the printed form."""
        raise NotImplementedError

    def sections(self) -> list[Section]:
        raise NotImplementedError

    def files(self) -> store.Writers:
        """What is saved besides the tables, and can be made again from them."""
        return {}

    def report(self) -> str:
        """One self-contained HTML page."""
        return render("page.html", title=self.title(), sections=[self.overview(), *self.sections()], run=self.run)

    def __repr__(self) -> str:
        return f"{self.title()}\n\n{self.overview()}"

    def _repr_html_(self) -> str:
        return render("section.html", section=self.overview())

    def save_figures(self, folder: Folder, format: str = "svg") -> list[Path]:
        """Write each figure of the report as `svg`, `pdf` or `png`."""
        if format not in FIGURE_FORMATS:
            raise InputError(f"Figures are saved as {', '.join(FIGURE_FORMATS)}; not '{format}'.")
        found = [
            (section.title, part) for section in self.sections() for part in section.parts if isinstance(part, Picture)
        ]
        names = [
            f"figure-{k:02}-{re.sub('[^a-z]+', '-', title.lower())}.{format}" for k, (title, _) in enumerate(found, 1)
        ]
        return store.export(
            Path(folder).expanduser(),
            {name: part.drawn(format, dpi=300) for name, (_, part) in zip(names, found, strict=True)},
        )

    def saved(self, workers: Workers) -> Self:
        """In the folder where the workers kept their pieces, if there is one."""
        if workers.folder:
            self.save(workers.folder)
            workers.tidy()
        return self

    def save(self, folder: Folder) -> Path:
        """Write the tables, `report.html` and `run.json`. An earlier result there is replaced whole or not at all."""
        writers: dict[str, Any] = {f"{name}.csv": partial(sheets.write_table, t) for name, t in self.tables.items()}
        writers |= self.files()
        if recipe := self.run.get("recipe"):
            writers["recipe-used.toml"] = lambda path: path.write_text(recipe, encoding="utf-8")
        writers["report.html"] = lambda path: path.write_text(self.report(), encoding="utf-8")
        if self.posterior is not None:
            writers[POSTERIOR] = partial(self.posterior.to_netcdf, engine="h5netcdf")
        schemas = {name: sheets.schema(table) for name, table in self.tables.items()}
        path = Path(folder).expanduser()
        store.write(
            path,
            self.run | {"tables": schemas, "rows": {name: len(table) for name, table in self.tables.items()}},
            writers,
        )
        return path
