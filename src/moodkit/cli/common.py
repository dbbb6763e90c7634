"""Options and steps that several commands share."""

from itertools import count
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from moodkit.options import assignments

BAD_INPUT, NOT_CONVERGED = 2, 3
Data = Annotated[list[Path], Argument(help="Files of trials, or folders or patterns of them.")]
ModelName = Annotated[str, Option(help="NAME[:option=value,...] from `moodkit models`, or your own FILE.py:Name.")]
Out = Annotated[Path | None, Option(help="Folder for the results. By default a new one: results, results-2, ...")]
Seed = Annotated[int, Option(help="The same seed gives the same result.")]
Quiet = Annotated[bool, Option("--quiet", help="Show no progress.")]
TaskName = Annotated[str | None, Option(help="NAME or NAME:option=value,... See `moodkit tasks`.")]
SomeData = Annotated[list[Path] | None, Argument(help="Files of trials, or folders or patterns of them.")]
MaxDraws = Annotated[int, Option(help="Cap on the draws in each chain.")]
MinSd = Annotated[float, Option(help="Leave out ratings whose SD on 0-1 is below this.")]
Fix = Annotated[
    list[str] | None, Option(metavar="NAME=VALUE", help="Hold a parameter at a number, or at a column's values.")
]
Priors = Annotated[
    list[str] | None,
    Option("--prior", metavar="NAME=PRIOR", help="TYPICAL:SD[:SPREAD] or uniform:LOW:HIGH, in the parameter's units."),
]
ModelNames = Annotated[list[str] | None, Option(help="A model, as for fit. Repeatable.")]
SpaceName = Annotated[
    str | None, Option(help="carrillo, carrillo-identifiable, dercon or eldar-niv; :option=value sets all its models.")
]
Parameters = Annotated[
    list[str] | None,
    Option(metavar="[QUESTION.]NAME=VALUE[:SPREAD]", help="A value for everyone, or a typical value and spread."),
]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Spread the work over this Dask cluster.")]
Predictors = Annotated[
    list[str] | None, Option(metavar="FORMULA", help="As 'age + group', or 'gamma ~ drug * bdi'. Repeatable.")
]
Participants = Annotated[Path | None, Option(help="A table with a row for each participant, or each session.")]


def values(items: list[str] | None, form: str) -> dict[str, Any]:
    """Read NAME=A and NAME=A:B."""
    return {name: text.split(":") if ":" in text else text for name, text in assignments(items or [], form).items()}


def folder_for(out: Path | None) -> Path:
    """A default folder never replaces a result. One that holds only a checkpoint is taken, so that runs resume."""
    names = (Path("results" if number == 1 else f"results-{number}") for number in count(1))
    free = (path for path in names if not path.is_file() and not any(path.glob("*.csv")))
    return out or next(free)


def overrides(fix: list[str] | None, priors: list[str] | None) -> dict[str, Any]:
    return {"fix": assignments(fix or [], "NAME=VALUE"), "priors": assignments(priors or [], "NAME=TYPICAL:SD")}


def announce(result: Any, folder: Path) -> None:
    print(f"{result}\n\nReport: {folder / 'report.html'}")
    if not result.run.get("converged", True):
        raise typer.Exit(NOT_CONVERGED)
