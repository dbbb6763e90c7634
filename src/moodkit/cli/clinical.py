"""Commands for clinical questions."""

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
    Out,
    Participants,
    Predictors,
    Priors,
    Quiet,
    Seed,
    announce,
    folder_for,
    overrides,
)
from moodkit.cli.reading import Reading
from moodkit.options import assignments


def reliability(
    data: Data,
    model: ModelName,
    method: Annotated[str, Option(help="sample or laplace, for the latent ICC.")] = "sample",
    two_step: Annotated[str, Option(help="The method whose estimates give the classical measures.")] = "map",
    participants: Participants = None,
    predictors: Predictors = None,
    group: Annotated[str | None, Option(metavar="COLUMN", help="Compare these groups' correlations.")] = None,
    against: Annotated[list[Path] | None, Option(help="Compare with another task's folder. Repeatable.")] = None,
    out: Out = None,
    seed: Seed = 0,
    max_draws: MaxDraws = 10_000,
    fix: Fix = None,
    priors: Priors = None,
    min_sd: MinSd = 0.0,
    quiet: Quiet = False,
    *,
    reading: Reading,
) -> None:
    """Say how stable each parameter is within a person."""
    study, folder, settings = reading.study(data), folder_for(out), overrides(fix, priors)
    settings |= {"method": method, "two_step": two_step, "participants": participants, "predictors": predictors}
    settings |= {"group": group, "against": against or (), "seed": seed, "max_draws": max_draws, "min_sd": min_sd}
    announce(mk.reliability(study, model, out=folder, progress=not quiet, **settings), folder)


def score(
    data: Data,
    reference: Annotated[Path, Option(help="The folder of a fit of the reference sample.")],
    model: Annotated[str | None, Option(help="The FILE.py:Name of your own model.")] = None,
    out: Out = None,
    seed: Seed = 0,
    max_draws: MaxDraws = 10_000,
    quiet: Quiet = False,
    *,
    reading: Reading,
) -> None:
    """Place new people in a reference sample without refitting it, and give their change between sessions."""
    study, folder = reading.study(data), folder_for(out)
    settings: dict[str, Any] = {"model": model, "seed": seed, "max_draws": max_draws}
    announce(mk.score(study, reference, out=folder, progress=not quiet, **settings), folder)


def associate(
    results: Annotated[Path, Argument(help="The folder of a fit.")],
    participants: Participants = None,
    predictors: Predictors = None,
    analysis: Annotated[list[str] | None, Option(help="glm, lag, robust or pls. Repeatable.")] = None,
    column: Annotated[list[str] | None, Option(metavar="OURS=THEIRS", help="Use a column under another name.")] = None,
    resamples: Annotated[int, Option(help="For pls: permutations, and bootstrap samples.")] = 2000,
    out: Out = None,
    seed: Seed = 0,
) -> None:
    """Regress a fit's estimates on symptoms or treatments, as the papers do."""
    settings: dict[str, Any] = {"analyses": analysis or (), "columns": assignments(column or [], "OURS=THEIRS")}
    result = mk.associate(results, participants, predictors, resamples=resamples, seed=seed, **settings)
    announce(result, result.save(folder_for(out)))


COMMANDS = reliability, score, associate
