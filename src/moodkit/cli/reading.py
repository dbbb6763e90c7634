"""The options for reading data, which every command that takes data has."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import moodkit as mk
from moodkit.options import assignments

_option = functools.partial(Option, rich_help_panel="Reading the data")


@dataclass
class Reading:
    scale: Annotated[str | None, _option(metavar="LOW:HIGH[:STEP]", help="The rating scale, unless it is 0-1.")] = None
    column: Annotated[list[str] | None, _option(metavar="OURS=THEIRS", help="Use a column under another name.")] = None
    rating_before: Annotated[
        bool, _option("--rating-before", help="Each rating came ahead of the trial on its row.")
    ] = False
    keep: Annotated[list[str] | None, _option(metavar="COLUMN", help="Carry an extra column into trials.csv.")] = None
    format: Annotated[str | None, _option(metavar="hbayesdm", help="The layout of hBayesDM's gambling task.")] = None
    recipe: Annotated[Path | None, _option(metavar="FILE.toml", help="How to find the trials in a raw export.")] = None
    table: Annotated[str | None, _option(metavar="NAME", help="The sheet or variable, if a file has several.")] = None

    @property
    def columns(self) -> dict[str, str]:
        return assignments(self.column or [], "OURS=THEIRS")

    def study(self, data: list[Path] | None) -> Any:
        settings: dict[str, Any] = {"scale": self.scale, "rating_before": self.rating_before, "keep": self.keep or ()}
        settings |= {"format": self.format, "recipe": self.recipe, "table": self.table}
        return mk.read(data, columns=self.columns, **settings) if data else None


def with_reading(command: Callable[..., None]) -> Callable[..., None]:
    """If the command has an argument `reading`, show its fields as options instead."""
    own, fields = dict(inspect.signature(command).parameters), inspect.signature(Reading).parameters
    if not own.pop("reading", None):
        return command

    @functools.wraps(command)
    def run(**given: Any) -> None:
        reading = Reading(**{name: given.pop(name) for name in fields})
        command(**given, reading=reading)

    run.__signature__ = inspect.Signature([*own.values(), *fields.values()])  # type: ignore[attr-defined]
    run.__annotations__ = {name: one.annotation for name, one in (own | dict(fields)).items()}
    return run
