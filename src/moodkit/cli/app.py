"""The `moodkit` command."""

import io
import sys
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import moodkit as mk
from moodkit.errors import InputError
from moodkit.options import assignments

BAD_INPUT, NOT_CONVERGED = 2, 3
READING = "Reading the data"

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Data = Annotated[list[Path], Argument(help="Tables with one row for each trial, or folders of them.")]
ModelName = Annotated[str, Option(help="NAME[:option=value,...] from `moodkit models`, or your own FILE.py:Name.")]
Out = Annotated[Path | None, Option(help="Folder for the results. By default a new one: results, results-2, ...")]
Seed = Annotated[int, Option(help="The same seed gives the same result.")]
Quiet = Annotated[bool, Option("--quiet", help="Show no progress.")]
ScaleText = Annotated[
    str | None, Option(metavar="LOW:HIGH[:STEP]", help="The rating scale, unless it is 0-1.", rich_help_panel=READING)
]
Columns = Annotated[
    list[str] | None, Option(metavar="OURS=THEIRS", help="Use a column under another name.", rich_help_panel=READING)
]
RatingBefore = Annotated[
    bool, Option("--rating-before", help="Each rating came ahead of the trial on its row.", rich_help_panel=READING)
]
Keep = Annotated[
    list[str] | None, Option(metavar="COLUMN", help="Carry an extra column into trials.csv.", rich_help_panel=READING)
]
TaskName = Annotated[str | None, Option(help="NAME or NAME:option=value,... See `moodkit tasks`.")]
SomeData = Annotated[list[Path] | None, Argument(help="Tables with one row for each trial, or folders of them.")]
MaxDraws = Annotated[int, Option(help="Cap on the draws in each chain.")]
MinSd = Annotated[float, Option(help="Leave out ratings whose SD on 0-1 is below this.")]
Fix = Annotated[
    list[str] | None, Option(metavar="NAME=VALUE", help="Hold a parameter at a number, or at a column's values.")
]
Priors = Annotated[
    list[str] | None,
    Option("--prior", metavar="NAME=PRIOR", help="TYPICAL:SD[:SPREAD] or uniform:LOW:HIGH, in the parameter's units."),
]


def _show_version(asked: bool) -> None:
    if asked:
        print(f"moodkit {mk.__version__}")
        raise typer.Exit


@app.callback()
def moodkit(version: Annotated[bool, Option("--version", callback=_show_version, is_eager=True)] = False) -> None:
    """Computational models of mood. Exit status: 0 done, 2 bad input, 3 written but not converged."""


def _folder(out: Path | None) -> Path:
    """A default folder never replaces a result. One that holds only a checkpoint is taken, so that runs resume."""
    names = (Path("results" if number == 1 else f"results-{number}") for number in count(1))
    free = (path for path in names if not path.is_file() and not any(path.glob("*.csv")))
    return out or next(free)


def _read(data: list[Path], scale: str | None, column: list[str] | None, before: bool, keep: list[str] | None) -> Any:
    columns = assignments(column or [], "OURS=THEIRS")
    return mk.read(data, scale=scale, columns=columns, rating_before=before, keep=keep or ())


def _overrides(fix: list[str] | None, priors: list[str] | None) -> dict[str, Any]:
    return {"fix": assignments(fix or [], "NAME=VALUE"), "priors": assignments(priors or [], "NAME=TYPICAL:SD")}


def _announce(result: Any, folder: Path) -> None:
    print(f"{result}\n\nReport: {folder / 'report.html'}")
    if not result.run.get("converged", True):
        raise typer.Exit(NOT_CONVERGED)


@app.command()
def demo(out: Out = None, seed: Seed = 0, quiet: Quiet = False) -> None:
    """Simulate a small study, and fit it."""
    folder = _folder(out)
    _announce(mk.demo(seed=seed, out=folder, progress=not quiet), folder)


@app.command()
def models(model: Annotated[str | None, Argument(help="Just this one, as NAME[:option=value,...].")] = None) -> None:
    """List the models, with their columns, parameters and options."""
    print(mk.list_models(model))


@app.command()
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
        _announce(result, result.save(out))


@app.command()
def check(
    data: Data,
    model: Annotated[str | None, Option(help="Check the columns of this model.")] = None,
    out: Out = None,
    scale: ScaleText = None,
    column: Columns = None,
    rating_before: RatingBefore = False,
    keep: Keep = None,
) -> None:
    """Show how the data are understood, and describe the ratings."""
    result = mk.check(_read(data, scale, column, rating_before, keep), model)
    _announce(result, result.save(_folder(out)))


@app.command()
def fit(
    data: Data,
    model: ModelName,
    method: Annotated[
        str, Option(help="sample (exact), laplace (a quick look); or each person alone by map, ml or importance.")
    ] = "sample",
    out: Out = None,
    seed: Seed = 0,
    chains: Annotated[int | None, Option(help="4 or more. By default 4 to 6, by the size of the study.")] = None,
    max_draws: MaxDraws = 10_000,
    draws: Annotated[int, Option(help="Draws from the prior, for importance.")] = 1_000_000,
    fix: Fix = None,
    priors: Priors = None,
    min_sd: MinSd = 0.0,
    quiet: Quiet = False,
    scale: ScaleText = None,
    column: Columns = None,
    rating_before: RatingBefore = False,
    keep: Keep = None,
) -> None:
    """Estimate every person's parameters. After an interruption, the same command resumes."""
    study, folder = _read(data, scale, column, rating_before, keep), _folder(out)
    settings: dict[str, Any] = {"seed": seed, "chains": chains, "max_draws": max_draws, "min_sd": min_sd}
    settings |= {"draws": draws, **_overrides(fix, priors)}
    _announce(mk.fit(study, model, method=method, out=folder, progress=not quiet, **settings), folder)


@app.command()
def compare(
    data: SomeData = None,
    model: Annotated[list[str] | None, Option(help="A model, as for fit. Repeatable.")] = None,
    space: Annotated[
        str | None,
        Option(help="carrillo, carrillo-identifiable, dercon or eldar-niv; :option=value sets all its models."),
    ] = None,
    fit: Annotated[list[Path] | None, Option(help="The folder of a saved fit. Repeatable.")] = None,
    evidence: Annotated[
        Path | None, Option(help="Instead, a table of participant and each model's log evidence.")
    ] = None,
    cv: Annotated[list[str] | None, Option(help="Also cross-validate by rating, later or person. Repeatable.")] = None,
    later: Annotated[float, Option(help="The share of each session that --cv later leaves out.")] = 0.25,
    refits: Annotated[int, Option(help="For --cv: real refits for each model, where Pareto k is bad.")] = 3,
    family: Annotated[list[str] | None, Option(metavar="NAME=MODEL", help="Put a model in a family.")] = None,
    control: Annotated[str | None, Option(help="The model that the winner should beat in everyone.")] = None,
    participants: Annotated[Path | None, Option(help="A table with a row for each participant.")] = None,
    group: Annotated[str | None, Option(metavar="COLUMN", help="Compare these groups of participants.")] = None,
    out: Out = None,
    seed: Seed = 0,
    max_draws: MaxDraws = 10_000,
    min_sd: MinSd = 0.0,
    quiet: Quiet = False,
    scale: ScaleText = None,
    column: Columns = None,
    rating_before: RatingBefore = False,
) -> None:
    """Say which model explains the people best, how surely, and for whom."""
    families: dict[str, list[str]] = {}
    for name, member in (pair for item in family or [] for pair in assignments([item], "NAME=MODEL").items()):
        families.setdefault(name, []).append(member)
    folders = [path for path in data or [] if (path / "run.json").is_file()]
    files = [path for path in data or [] if path not in folders]
    study, folder = _read(files, scale, column, rating_before, None) if files else None, _folder(out)
    settings: dict[str, Any] = {"space": space, "fits": [*folders, *(fit or [])], "evidence": evidence, "cv": cv or ()}
    settings |= {
        "later": later,
        "refits": refits,
        "families": families,
        "control": control,
        "participants": participants,
        "group": group,
    }
    settings |= {"columns": assignments(column or [], "OURS=THEIRS"), "max_draws": max_draws, "min_sd": min_sd}
    _announce(mk.compare(study, model or (), seed=seed, out=folder, progress=not quiet, **settings), folder)


@app.command()
def simulate(
    task: Annotated[str, Option(help="NAME or NAME:option=value,... See `moodkit tasks`.")],
    model: ModelName,
    n: Annotated[int, Option("--n", help="Number of people.")] = 50,
    parameter: Annotated[
        list[str] | None,
        Option(metavar="[QUESTION.]NAME=VALUE[:SPREAD]", help="A value for everyone, or a typical value and spread."),
    ] = None,
    scale: Annotated[str, Option(metavar="LOW:HIGH[:STEP]", help="The rating scale.")] = "0:1",
    out: Out = None,
    seed: Seed = 0,
) -> None:
    """Let simulated people play a task."""
    given = assignments(parameter or [], "NAME=VALUE or NAME=TYPICAL:SPREAD")
    wanted: dict[str, Any] = {name: text.split(":") if ":" in text else text for name, text in given.items()}
    result = mk.simulate(task, model, n, seed=seed, parameters=wanted, scale=scale)
    _announce(result, result.save(_folder(out)))


@app.command()
def priors(
    model: ModelName,
    data: SomeData = None,
    task: TaskName = None,
    n: Annotated[int, Option("--n", help="Number of people.")] = 400,
    alone: Annotated[bool, Option("--alone", help="Use the priors of a person who is fitted alone.")] = False,
    fix: Fix = None,
    priors: Priors = None,
    out: Out = None,
    seed: Seed = 0,
    scale: ScaleText = None,
    column: Columns = None,
    rating_before: RatingBefore = False,
) -> None:
    """Plot the ratings that a model's priors expect, on your trials or on a task."""
    study = _read(data, scale, column, rating_before, None) if data else None
    result = mk.prior_predictive(model, study, task=task, n=n, alone=alone, seed=seed, **_overrides(fix, priors))
    _announce(result, result.save(_folder(out)))


@app.command()
def check_model(
    model: Annotated[str, Argument(help="FILE.py:Name")],
    data: SomeData = None,
    task: TaskName = None,
    out: Annotated[Path | None, Option(help="Also save the verdict in this folder.")] = None,
    scale: ScaleText = None,
    column: Columns = None,
    rating_before: RatingBefore = False,
) -> None:
    """Test a model of your own, as the built-in ones are tested."""
    result = mk.check_model(model, _read(data, scale, column, rating_before, None) if data else None, task=task)
    if out:
        result.save(out)
    if not result.passed:
        raise InputError(str(result))
    print(result)


@app.command()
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
    _announce(result, result.save(_folder(out)))


@app.command()
def agents(
    environment: Annotated[
        str | None, Argument(help="NAME[:option=value,...], or a Gymnasium id. None lists them.")
    ] = None,
    agent: Annotated[list[str] | None, Option(help="NAME[:option=value,...]. Repeatable.")] = None,
    runs: Annotated[int | None, Option(help="By default 1,000, and 10 on a Gymnasium id.")] = None,
    steps: Annotated[int | None, Option(help="Length of a run.")] = None,
    episodes: Annotated[int | None, Option(help="Or its length in episodes.")] = None,
    out: Out = None,
    seed: Seed = 0,
) -> None:
    """Let agents with moods learn in an environment."""
    if environment is None:
        print(mk.list_agents())
        return
    result = mk.run_agents(environment, agent or "actor-critic", runs=runs, steps=steps, episodes=episodes, seed=seed)
    _announce(result, result.save(_folder(out)))


@app.command()
def stability(
    results: Annotated[Path | None, Argument(help="The folder of a fit of mood-bias, to judge its people.")] = None,
    f: Annotated[float | None, Option("--f", help="The multiplicative bias.")] = None,
    k: Annotated[float | None, Option("--k", help="Or the additive bias.")] = None,
    reward: Annotated[float | None, Option(help="By default 10, or a fit's typical outcome.")] = None,
    eta_value: Annotated[float | None, Option(help="Learning rate of values; by default 0.1.")] = None,
    eta_mood: Annotated[float | None, Option(help="Learning rate of mood; by default 0.1.")] = None,
    unbounded: Annotated[bool, Option("--unbounded", help="Mood is h itself, not its tanh.")] = False,
    steps: Annotated[int, Option(help="Length of the trajectory.")] = 500,
    out: Out = None,
) -> None:
    """Say whether mood settles or oscillates under a constant reward (Eldar & Niv)."""
    rates: dict[str, Any] = {"eta_value": eta_value, "eta_mood": eta_mood}
    result = mk.stability(results, f=f, k=k, reward=reward, bounded=not unbounded, steps=steps, **rates)
    _announce(result, result.save(_folder(out)))


@app.command()
def reproduce(
    paper: Annotated[str, Argument(help="bennett, eldar-niv or broekens.")],
    mellers_means: Annotated[Path | None, Option(help="For bennett: mean ratings to fit the weights to.")] = None,
    out: Out = None,
    seed: Seed = 0,
    quiet: Quiet = False,
) -> None:
    """Run a paper's simulations, and set its claims beside what was measured."""
    result = mk.reproduce(paper, seed=seed, mellers_means=mellers_means, progress=not quiet)
    _announce(result, result.save(_folder(out)))


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        app(prog_name="moodkit")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
