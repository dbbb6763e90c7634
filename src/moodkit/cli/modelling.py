"""Commands about models themselves."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import moodkit as mk
from moodkit.cli.common import Fix, ModelName, Out, Priors, Seed, SomeData, TaskName, announce, folder_for, overrides
from moodkit.cli.reading import Reading
from moodkit.errors import InputError


def models(model: Annotated[str | None, Argument(help="Just this one, as NAME[:option=value,...].")] = None) -> None:
    """List the models, with their columns, parameters and options."""
    print(mk.list_models(model))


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
    *,
    reading: Reading,
) -> None:
    """Plot the ratings that a model's priors expect, on your trials or on a task."""
    study = reading.study(data)
    result = mk.prior_predictive(model, study, task=task, n=n, alone=alone, seed=seed, **overrides(fix, priors))
    announce(result, result.save(folder_for(out)))


def check_model(
    model: Annotated[str, Argument(help="FILE.py:Name")],
    data: SomeData = None,
    task: TaskName = None,
    out: Annotated[Path | None, Option(help="Also save the verdict in this folder.")] = None,
    *,
    reading: Reading,
) -> None:
    """Test a model of your own, as the built-in ones are tested."""
    result = mk.check_model(model, reading.study(data), task=task)
    if out:
        result.save(out)
    if not result.passed:
        raise InputError(str(result))
    print(result)


COMMANDS = models, priors, check_model
