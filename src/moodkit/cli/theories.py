"""Commands that run the theories."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import moodkit as mk
from moodkit.cli.common import Out, Quiet, Scheduler, Seed, announce, folder_for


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
    announce(result, result.save(folder_for(out)))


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
    announce(result, result.save(folder_for(out)))


def reproduce(
    paper: Annotated[str, Argument(help="bennett, eldar-niv, broekens, carrillo or dercon.")],
    mellers_means: Annotated[Path | None, Option(help="For bennett: mean ratings to fit the weights to.")] = None,
    n: Annotated[int | None, Option("--n", help="For carrillo and dercon: people of each model.")] = None,
    scheduler: Scheduler = None,
    out: Out = None,
    seed: Seed = 0,
    quiet: Quiet = False,
) -> None:
    """Run a paper's simulations, and set its claims beside what was measured."""
    folder = folder_for(out)
    settings: dict[str, Any] = {"seed": seed, "mellers_means": mellers_means, "n": n, "scheduler": scheduler}
    announce(mk.reproduce(paper, out=folder, progress=not quiet, **settings), folder)


COMMANDS = agents, stability, reproduce
