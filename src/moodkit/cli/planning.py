"""Commands for planning a study."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import moodkit as mk
from moodkit.cli.common import (
    ModelName,
    ModelNames,
    Out,
    Parameters,
    Quiet,
    Scheduler,
    Seed,
    SpaceName,
    TaskName,
    announce,
    folder_for,
    values,
)
from moodkit.cli.reading import Reading
from moodkit.errors import InputError

RELIABILITY = "The signal's share of a rating, or 'estimate' for that of real ones. By default the model's own noise."
_factor = partial(Option, rich_help_panel="Conditions (repeat an option to vary it)")
_limit, _effect = partial(Option, rich_help_panel="Limits"), partial(Option, rich_help_panel="Effects to detect")
Ranges = Annotated[
    list[str] | None, Option("--range", metavar="[QUESTION.]NAME=LOW:HIGH", help="Uniform true values. Repeatable.")
]
Fits = Annotated[list[Path] | None, Option(help="Take the people from the fit in this folder. Repeatable.")]


def _people(ranges: list[str] | None, parameter: list[str] | None, fits: list[Path] | None) -> dict[str, Any]:
    return {"ranges": values(ranges, "NAME=LOW:HIGH"), "parameters": values(parameter, "NAME=VALUE"), "fits": fits}


def tasks(
    task: Annotated[str | None, Argument(help="Just this one, as NAME[:option=value,...].")] = None,
    out: Annotated[Path | None, Option(help="Write the task's schedule here, for PsychoPy or jsPsych.")] = None,
    n: Annotated[int, Option("--n", help="Number of schedules to write.")] = 1,
    seed: Seed = 0,
) -> None:
    """List the tasks with their options, or write one's schedule."""
    if out is None:
        print(mk.list_tasks(task))
    elif task is None:
        raise InputError("Name the task whose schedule to write, as in: moodkit tasks slots --out FOLDER.")
    else:
        result = mk.schedule(task, n, seed=seed)
        announce(result, result.save(out))


def simulate(
    task: Annotated[str, Option(help="NAME or NAME:option=value,... See `moodkit tasks`.")],
    model: ModelName,
    n: Annotated[int, Option("--n", help="Number of people.")] = 50,
    parameter: Parameters = None,
    scale: Annotated[str, Option(metavar="LOW:HIGH[:STEP]", help="The rating scale.")] = "0:1",
    sessions: Annotated[int, Option(help="How often each person plays.")] = 1,
    icc: Annotated[float, Option(help="The share of a parameter's variance that lasts between sessions.")] = 0.7,
    effect: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="The effect of a score, written to participants.csv.")
    ] = None,
    out: Out = None,
    seed: Seed = 0,
) -> None:
    """Let simulated people play a task."""
    wanted = values(parameter, "NAME=VALUE or NAME=TYPICAL:SPREAD")
    settings: dict[str, Any] = {"sessions": sessions, "icc": icc, "effects": values(effect, "NAME=VALUE")}
    result = mk.simulate(task, model, n, seed=seed, parameters=wanted, scale=scale, **settings)
    announce(result, result.save(folder_for(out)))


def recover(
    task: TaskName = None,
    data: Annotated[list[Path] | None, Option(help="Or a study, which lends its events and rating times.")] = None,
    model: ModelNames = None,
    space: SpaceName = None,
    n: Annotated[int, Option("--n", help="People of each model.")] = 100,
    ranges: Ranges = None,
    parameter: Parameters = None,
    fit: Fits = None,
    trials: Annotated[list[int] | None, _factor(help="The length of a session.")] = None,
    ratings: Annotated[list[int] | None, _factor(help="Or its number of ratings, with --rating-every.")] = None,
    rating_every: Annotated[list[float] | None, _factor(help="Trials from one rating to the next.")] = None,
    placement: Annotated[list[str] | None, _factor(help="Of ratings: even or random.")] = None,
    reliability: Annotated[list[str] | None, _factor(help=RELIABILITY)] = None,
    interpolate: Annotated[
        bool, _factor("--interpolate", help="Fill the gaps between ratings, to see the harm.")
    ] = False,
    also_interpolate: Annotated[bool, _factor("--also-interpolate", help="Run with and without that.")] = False,
    repeats: Annotated[int, Option(help="How often to run it all, with new people and a new sequence.")] = 1,
    method: Annotated[str, Option(help="How a model's own people are fitted, as for fit.")] = "map",
    refine: Annotated[bool, Option("--refine", help="Integrate the evidence as compare does.")] = False,
    scheduler: Scheduler = None,
    out: Out = None,
    seed: Seed = 0,
    quiet: Quiet = False,
    *,
    reading: Reading,
) -> None:
    """Simulate and refit, to see which parameters and models can be told. The same command resumes."""
    folder, settings = folder_for(out), _people(ranges, parameter, fit)
    settings |= {"trials": trials or None, "ratings": ratings or None, "rating_every": rating_every or None}
    settings |= {"placement": placement or "even", "interpolate": [False, True] if also_interpolate else interpolate}
    settings |= {"reliability": reliability or None, "repeats": repeats, "method": method, "refine": refine}
    settings |= {"data": reading.study(data), "space": space, "scale": reading.scale, "scheduler": scheduler}
    announce(mk.recover(task, model or (), n, seed=seed, out=folder, progress=not quiet, **settings), folder)


def design(
    task: Annotated[str, Option(help="NAME or NAME:option=value,... See `moodkit tasks`.")],
    model: ModelNames = None,
    target: Annotated[
        list[str] | None, Option(help="A parameter to measure well. By default all, or which model is true.")
    ] = None,
    trials: Annotated[int | None, _limit(help="By default as many as the task has.")] = None,
    ratings: Annotated[int | None, _limit(help="By default as many as the task has.")] = None,
    longest_run: Annotated[int, _limit(help="Of good feedback, or of bad.")] = 8,
    longest_gap: Annotated[int | None, _limit(help="Between ratings. By default three times the mean.")] = None,
    ranges: Ranges = None,
    parameter: Parameters = None,
    fit: Fits = None,
    reliability: Annotated[str | None, Option(help=RELIABILITY)] = None,
    difference: Annotated[float, _effect(help="Between two groups, as Cohen's d.")] = 0.5,
    correlation: Annotated[float, _effect(help="With another measure.")] = 0.3,
    retest: Annotated[float, _effect(help="The correlation between two sessions.")] = 0.7,
    n: Annotated[int, Option("--n", help="Fresh people on whom the design is confirmed.")] = 1000,
    rounds: Annotated[int, Option(help="The length of the search.")] = 100,
    scheduler: Scheduler = None,
    out: Out = None,
    seed: Seed = 0,
    quiet: Quiet = False,
) -> None:
    """Search for the feedback and rating times that tell most, and give the power of a study that uses them."""
    folder, settings = folder_for(out), _people(ranges, parameter, fit)
    settings |= {"targets": target or (), "trials": trials, "ratings": ratings, "reliability": reliability}
    settings |= {"longest_run": longest_run, "longest_gap": longest_gap, "rounds": rounds, "scheduler": scheduler}
    settings |= {"difference": difference, "correlation": correlation, "retest": retest}
    announce(mk.design(task, model or (), n, seed=seed, out=folder, progress=not quiet, **settings), folder)


COMMANDS = tasks, simulate, recover, design
