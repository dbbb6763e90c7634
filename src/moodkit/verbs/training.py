"""`run_agents`, and the result that it returns."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from moodkit.agents import registry, summary
from moodkit.agents.contract import Agent
from moodkit.agents.running import Plan
from moodkit.agents.worlds import WORLDS
from moodkit.errors import InputError
from moodkit.report import agent_figures
from moodkit.report.canvas import panels
from moodkit.report.page import Picture, Section, Table
from moodkit.results import record
from moodkit.verbs.arguments import whole
from moodkit.verbs.listing import Listing, options_table
from moodkit.verbs.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RUNS, GYMNASIUM_RUNS, GYMNASIUM_EPISODES = 1000, 10, 500


class Runs(Result):
    """What agents did: `curves` has means over runs at each step or episode, and `runs` each run's mean reward."""

    kind = "run of agents"

    def title(self) -> str:
        return f"Agents in {self.run['environment']}"

    def overview(self) -> Section:
        clock = self.curves.columns[1]
        table = self.runs.groupby("agent", sort=False).agg(
            reward=("reward", "mean"), se=("reward", "sem"), late_reward=("late_reward", "mean")
        )
        size = f"{self.run['runs']:,} runs of {self.curves[clock].max():,} {clock}s for each agent."
        return Section(
            "Reward", [size, Table(table.reset_index(), f"Mean reward per {clock}: in all, and in the last fifth.")]
        )

    def sections(self) -> list[Section]:
        settings = Table(pd.DataFrame(self.run["agents"]).map(str).replace("nan", "").reset_index(names="option"))
        return [Section("Learning", [Picture(self.plot(), "Means over runs.")]), Section("Settings", [settings])]

    def plot(self) -> "Figure":
        """Reward and mood over time."""
        figure, (reward, mood) = panels(2, 2, 3.2)
        agent_figures.learning(reward, self.curves, "reward", "Reward", f"per {self.curves.columns[1]}")
        agent_figures.learning(mood, self.curves, "mood", "Mood, or affect", "mean")
        return figure


def run_agents(
    environment: registry.Place,
    agents: str | Agent | Sequence[str | Agent] = "actor-critic",
    *,
    runs: int | None = None,
    steps: int | None = None,
    episodes: int | None = None,
    seed: int = 0,
) -> Runs:
    """Let agents learn in an environment, many times over.

    Args:
        environment: `name:option=value,...`; or a Gymnasium id, environment, or function that makes one.
        runs: by default 1,000 in a built-in environment, and otherwise 10.
        steps, episodes: the length of a run. By default that of the source, and otherwise 500 episodes.
    """
    agents, world = [agents] if isinstance(agents, str | Agent) else list(agents), registry.get_world(environment)
    names = [str(registry.get_agent(agent)) for agent in agents]
    if not names or len(set(names)) < len(names):
        raise InputError("Name one or more agents, each once.")
    if steps is not None and episodes is not None:
        raise InputError("Give the length of a run in steps or in episodes, not both.")
    lengths = {name: whole(name, n, 1) for name, n in {"steps": steps, "episodes": episodes}.items() if n is not None}
    lengths = lengths or (world.budget if world else {"episodes": GYMNASIUM_EPISODES})
    runs = whole("runs", (RUNS if world else GYMNASIUM_RUNS) if runs is None else runs, 1, 10**6 if world else 10**4)
    plan = Plan(runs, lengths.get("steps"), lengths.get("episodes"), seed=whole("seed", seed, 0))
    curves, totals, settings = {}, {}, {}
    for name, agent in zip(names, agents, strict=True):
        used, found = registry.run(agent, environment, plan)
        curves[name], settings[name] = summary.curves(found, "episode" if plan.episodes else "step"), used.options
        reward = found["reward"]
        means = {
            "reward": reward.mean(axis=0, dtype=float),
            "late_reward": reward[4 * len(reward) // 5 :].mean(axis=0, dtype=float),
        }
        totals[name] = pd.DataFrame({"run": np.arange(1, runs + 1)} | means)
    run: dict[str, Any] = record.about_run(Runs.kind) | {"agents": settings, "runs": runs, "seed": plan.seed} | lengths
    run["environment"] = str(world or environment) if world or isinstance(environment, str) else "your environment"
    tables = {"curves": curves, "runs": totals}
    return Runs({name: pd.concat(parts, names=["agent"]).reset_index(level=0) for name, parts in tables.items()}, run)


def list_agents() -> Listing:
    """The agents and the built-in environments, with their options."""
    things = [kind() for kind in (*registry.AGENTS.values(), *WORLDS.values())]
    return Listing([Section(str(one), [one.summary(), options_table(one)]) for one in things])
