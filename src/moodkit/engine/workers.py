"""Run independent pieces of work here or on a Dask cluster, and keep the finished ones so that a run can resume."""

import hashlib
import shutil
import sys
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, is_dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from moodkit.engine.problem import Problem
from moodkit.errors import InputError, extra
from moodkit.options import Configurable
from moodkit.userfiles import PREFIX, own_code

Arrays = dict[str, np.ndarray]
Piece = partial[Arrays]
"""Its result depends on its arguments alone, so it is the same wherever and however often it runs."""
KEPT = ".moodkit-pieces"
CONNECT_SECONDS = 10


@dataclass
class Workers:
    client: Any = None
    folder: Path | None = None
    spent: list[Path] = field(default_factory=list)
    """Checkpoints of runs that have converged."""

    def run(
        self, pieces: Sequence[Piece], done: Callable[[int], None], /, together: int = 1, **local: Any
    ) -> list[Arrays]:
        """`done` is told how many are finished. Here, `together` run at once, with the `local` arguments too."""
        seen: dict[int, bytes] = {}
        named = self.client or self.folder
        names = [_digest((version("moodkit"), one), seen).hex()[:32] if named else "" for one in pieces]
        found = {k: kept for k, name in enumerate(names) if (kept := self._kept(name)) is not None}
        waiting = {k: piece for k, piece in enumerate(pieces) if k not in found}
        done(len(found))
        for k, arrays in self._remote(waiting, names) if self.client else _here(waiting, together, local):
            found[k] = arrays
            self._keep(names[k], arrays)
            done(len(found))
        return [found[k] for k in range(len(pieces))]

    def _remote(self, pieces: Mapping[int, Piece], names: list[str]) -> Iterator[tuple[int, Arrays]]:
        cloudpickle, distributed = extra("cluster", "cloudpickle"), extra("cluster", "distributed")
        for name in [name for name in sys.modules if name.startswith(PREFIX)]:
            cloudpickle.register_pickle_by_value(sys.modules[name])  # Workers need not have the user's file.
        futures = {
            self.client.submit(
                _unpacked, version("moodkit"), cloudpickle.dumps(piece), key=f"moodkit-{k}-{names[k]}"
            ): k
            for k, piece in pieces.items()
        }
        try:
            for future in distributed.as_completed(futures, loop=self.client.loop):
                yield futures[future], future.result()
        except (distributed.KilledWorker, distributed.CancelledError) as error:
            raise InputError(f"The cluster could not finish: {error} The same command resumes.") from None

    def _kept(self, name: str) -> Arrays | None:
        return self.folder and read_arrays(self.folder / KEPT / f"{name}.npz")  # type: ignore[return-value]

    def _keep(self, name: str, arrays: Arrays) -> None:
        if self.folder:
            (self.folder / KEPT).mkdir(parents=True, exist_ok=True)
            np.savez(self.folder / KEPT / f"{name}.npz", allow_pickle=False, **arrays)

    def tidy(self) -> None:
        """Once the result is saved, the pieces are of no more use."""
        if self.folder:
            shutil.rmtree(self.folder / KEPT, ignore_errors=True)
        for path in self.spent:
            path.unlink(missing_ok=True)


def read_arrays(path: Path) -> Arrays | None:
    """None if the file is missing, cut short or damaged."""
    try:
        with path.open("rb") as file, np.load(file) as stored:
            return dict(stored)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        return None


@contextmanager
def connected(scheduler: Any, folder: Path | None) -> Iterator[Workers]:
    """`scheduler` is None, the address of a Dask scheduler, or a Dask client."""
    if scheduler is None:
        yield Workers(None, folder)
        return
    distributed = extra("cluster", "distributed")
    if isinstance(scheduler, distributed.Client):
        yield Workers(scheduler, folder)
        return
    if not isinstance(scheduler, str):
        raise InputError(f"A scheduler is an address or a Dask client, not {scheduler!r}.")
    try:
        client = distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}: {error}") from None
    with client:
        yield Workers(client, folder)


def _here(pieces: Mapping[int, Piece], together: int, local: dict[str, Any]) -> Iterator[tuple[int, Arrays]]:
    if together == 1:
        yield from ((k, piece(**local)) for k, piece in pieces.items())
        return
    with ThreadPoolExecutor(together) as pool:
        yield from zip(pieces, pool.map(lambda piece: piece(**local), pieces.values()), strict=True)


def _unpacked(wanted: str, payload: bytes) -> Arrays:
    if version("moodkit") != wanted:
        raise InputError(f"A worker has moodkit {version('moodkit')}, and this is {wanted}. Install the same on both.")
    return extra("cluster", "cloudpickle").loads(payload)()


def _digest(thing: Any, seen: dict[int, Any]) -> bytes:
    """Of everything that a piece's result depends on."""
    if id(thing) not in seen:
        seen[id(thing)] = thing, hashlib.sha256(_content(thing, seen)).digest()
    return seen[id(thing)][1]


def _content(thing: Any, seen: dict[int, Any]) -> bytes:
    if isinstance(thing, pd.DataFrame):
        return repr(list(thing)).encode() + pd.util.hash_pandas_object(thing, index=False).to_numpy().tobytes()
    if isinstance(thing, np.ndarray):
        return repr(thing.tolist()).encode() if thing.dtype == object else repr(thing.shape).encode() + thing.tobytes()
    if isinstance(thing, partial):
        thing = [thing.func.__name__, thing.args, thing.keywords]
    elif isinstance(thing, Problem):
        thing = [thing.study, thing.layout.model, thing.screen]
    elif isinstance(thing, Configurable):
        thing = [thing.name, vars(thing), own_code(type(thing))]
    elif is_dataclass(thing):
        thing = [getattr(thing, part.name) for part in fields(thing)]
    elif isinstance(thing, frozenset):
        thing = sorted(thing)
    elif isinstance(thing, Mapping):
        thing = list(thing.items())
    if isinstance(thing, list | tuple):
        return b"".join(_digest(part, seen) for part in thing)
    return repr(thing).encode()
