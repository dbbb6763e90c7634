"""From a saved folder to a result."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import TypeVar

import xarray as xr

from moodkit.errors import InputError
from moodkit.results import sheets, store
from moodkit.verbs.result import POSTERIOR, Folder, Result

R = TypeVar("R", bound=Result)


def open_as(folder: Folder, kinds: Mapping[str, type[R]], advice: str) -> R:
    path = Path(folder).expanduser()
    run = store.read_record(path)
    if str(run["kind"]) not in kinds:
        raise InputError(f"{path} holds the result of a {run['kind']}. {advice}")
    try:
        tables = {
            name: sheets.read_table(store.locate(path, f"{name}.csv"), types)
            for name, types in run.pop("tables").items()
        }
        for name, count in run.pop("rows", {}).items():
            if len(tables[name]) != count:
                raise InputError(f"{path / name}.csv is damaged: it has {len(tables[name]):,} of its {count:,} rows.")
        posterior = _posterior(store.locate(path, POSTERIOR)) if POSTERIOR in run.pop("files") else None
        result = kinds[run["kind"]](tables, run, posterior)
        result.title()
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path / store.RECORD} is damaged: {error} is missing or wrong.") from None
    return result


def opened(result: R | Folder, kind: type[R]) -> R:
    """The result itself, or the one that is saved in this folder."""
    if isinstance(result, kind):
        return result
    if isinstance(result, Result):
        raise InputError(f"This is the result of a {result.kind}. A {kind.kind} is needed.")
    for module in ("retesting", "scoring"):  # Their results are fits too.
        import_module(f"moodkit.verbs.{module}")
    return open_as(result, {one.kind: one for one in (kind, *kind.__subclasses__())}, f"A {kind.kind} is needed.")


def _posterior(path: Path) -> xr.DataTree:
    try:
        return xr.load_datatree(path, engine="h5netcdf")
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the saved draws {path}: {error}") from None
