"""Commands that fit data."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import moodkit as mk
from moodkit.cli.common import (
    Data,
    Fix,
    MaxDraws,
    MinSd,
    ModelName,
    ModelNames,
    Out,
    Participants,
    Predictors,
    Priors,
    Quiet,
    Scheduler,
    Seed,
    SomeData,
    SpaceName,
    announce,
    folder_for,
    overrides,
)
from moodkit.cli.reading import Reading
from moodkit.options import assignments


def demo(out: Out = None, seed: Seed = 0, quiet: Quiet = False) -> None:
    """Simulate a small study, and fit it."""
    folder = folder_for(out)
    announce(mk.demo(seed=seed, out=folder, progress=not quiet), folder)


def check(
    data: Data,
    model: Annotated[str | None, Option(help="Check the columns of this model.")] = None,
    out: Out = None,
    *,
    reading: Reading,
) -> None:
    """Show how the data are understood, and describe the ratings."""
    result = mk.check(reading.study(data), model)
    announce(result, result.save(folder_for(out)))


def fit(
    data: Data,
    model: ModelName,
    method: Annotated[
        str, Option(help="sample (exact), laplace (a quick look); or each person alone by map, ml or importance.")
    ] = "sample",
    participants: Participants = None,
    predictors: Predictors = None,
    sessions: Annotated[str, Option(help="nested in people, or independent.")] = "nested",
    out: Out = None,
    seed: Seed = 0,
    chains: Annotated[int | None, Option(help="4 or more. By default 4 to 6, by the size of the study.")] = None,
    max_draws: MaxDraws = 10_000,
    draws: Annotated[int, Option(help="Draws from the prior, for importance.")] = 1_000_000,
    fix: Fix = None,
    priors: Priors = None,
    min_sd: MinSd = 0.0,
    scheduler: Scheduler = None,
    quiet: Quiet = False,
    *,
    reading: Reading,
) -> None:
    """Estimate every person's parameters. After an interruption, the same command resumes."""
    study, folder = reading.study(data), folder_for(out)
    settings: dict[str, Any] = {"seed": seed, "chains": chains, "max_draws": max_draws, "min_sd": min_sd}
    settings |= {"draws": draws, "scheduler": scheduler, **overrides(fix, priors)}
    settings |= {"participants": participants, "predictors": predictors, "sessions": sessions}
    announce(mk.fit(study, model, method=method, out=folder, progress=not quiet, **settings), folder)


def compare(
    data: SomeData = None,
    model: ModelNames = None,
    space: SpaceName = None,
    fit: Annotated[list[Path] | None, Option(help="The folder of a saved fit. Repeatable.")] = None,
    evidence: Annotated[
        Path | None, Option(help="Instead, a table of participant and each model's log evidence.")
    ] = None,
    cv: Annotated[list[str] | None, Option(help="Also cross-validate by rating, later or person. Repeatable.")] = None,
    later: Annotated[float, Option(help="The share of each session that --cv later leaves out.")] = 0.25,
    refits: Annotated[int, Option(help="For --cv: real refits for each model, where Pareto k is bad.")] = 3,
    family: Annotated[list[str] | None, Option(metavar="NAME=MODEL", help="Put a model in a family.")] = None,
    control: Annotated[str | None, Option(help="The model that the winner should beat in everyone.")] = None,
    participants: Participants = None,
    group: Annotated[str | None, Option(metavar="COLUMN", help="Compare these groups of participants.")] = None,
    out: Out = None,
    seed: Seed = 0,
    max_draws: MaxDraws = 10_000,
    min_sd: MinSd = 0.0,
    scheduler: Scheduler = None,
    quiet: Quiet = False,
    *,
    reading: Reading,
) -> None:
    """Say which model explains the people best, how surely, and for whom."""
    families: dict[str, list[str]] = {}
    for name, member in (pair for item in family or [] for pair in assignments([item], "NAME=MODEL").items()):
        families.setdefault(name, []).append(member)
    folders = [path for path in data or [] if (path / "run.json").is_file()]
    files = [path for path in data or [] if path not in folders]
    study, folder = reading.study(files), folder_for(out)
    settings: dict[str, Any] = {"space": space, "fits": [*folders, *(fit or [])], "evidence": evidence, "cv": cv or ()}
    settings |= {
        "later": later,
        "scheduler": scheduler,
        "refits": refits,
        "families": families,
        "control": control,
        "participants": participants,
        "group": group,
    }
    settings |= {"columns": reading.columns, "max_draws": max_draws, "min_sd": min_sd}
    announce(mk.compare(study, model or (), seed=seed, out=folder, progress=not quiet, **settings), folder)


def regressors(
    results: Annotated[Path, Argument(help="The folder of a fit, whose data had a column 'onset' in seconds.")],
    group: Annotated[bool, Option("--group", help="Use the group's parameters, not each person's.")] = False,
    label: Annotated[str, Option(help="The task's label in the files' names.")] = "mood",
    duration: Annotated[float | None, Option(help="Of every event. By default the column 'duration', or 0.")] = None,
    model: Annotated[str | None, Option(help="For --group, the FILE.py:Name of your own model.")] = None,
    out: Out = None,
) -> None:
    """Write a fit's mood, values and prediction errors as BIDS events."""
    result = mk.regressors(results, group=group, label=label, duration=duration, model=model)
    announce(result, result.save(folder_for(out)))


def figures(
    results: Annotated[Path, Argument(help="The folder of any result.")],
    format: Annotated[str, Option(help="svg, pdf or png.")] = "svg",
    out: Annotated[Path | None, Option(help="By default the folder 'figures' inside the result's.")] = None,
) -> None:
    """Write the figures of a result's report, for a paper."""
    paths = mk.load(results).save_figures(out or results / "figures", format.lower())
    print(*paths or ["This result has no figures."], sep="\n")


COMMANDS = demo, check, fit, compare, regressors, figures
