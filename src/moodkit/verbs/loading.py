"""`load`: open a saved result."""

from pathlib import Path
from typing import Any

import xarray as xr

from moodkit.errors import InputError
from moodkit.results import sheets, store
from moodkit.verbs.checking import Check
from moodkit.verbs.fitting import Fit
from moodkit.verbs.result import POSTERIOR, Folder
from moodkit.verbs.simulating import Simulation

KINDS = {result.kind: result for result in (Fit, Simulation, Check)}


def load(folder: Folder) -> Any:
    """The result that `save` or a command wrote to this folder."""
    path = Path(folder).expanduser()
    run = store.read_record(path)
    if run["kind"] not in KINDS:
        raise InputError(f"{path} holds the result of a {run['kind']}. Upgrade moodkit to open it.")
    tables = {
        name: sheets.read_table(store.locate(path, f"{name}.csv"), kinds) for name, kinds in run.pop("tables").items()
    }
    posterior = _posterior(store.locate(path, POSTERIOR)) if POSTERIOR in run.pop("files") else None
    return KINDS[run["kind"]](tables, run, posterior)


def _posterior(path: Path) -> xr.DataTree:
    try:
        return xr.load_datatree(path, engine="h5netcdf")
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the saved draws {path}: {error}") from None
