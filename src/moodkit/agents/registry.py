"""Agents and environments by name."""

import copy
import difflib
from collections.abc import Callable
from contextlib import ExitStack
from typing import TypeAlias

import gymnasium

from moodkit.agents.actor_critic import ActorCritic
from moodkit.agents.affect_control import AffectAgent
from moodkit.agents.contract import Agent
from moodkit.agents.running import Plan, Record, run_on_gymnasium, run_on_world
from moodkit.agents.worlds import WORLDS, World
from moodkit.errors import InputError
from moodkit.options import build

AGENTS: dict[str, type[Agent]] = {agent.name: agent for agent in (ActorCritic, AffectAgent)}
Place: TypeAlias = str | World | gymnasium.Env | Callable[[], gymnasium.Env]
EPISODE_LIMIT = 1000
"""For an environment that sets none: an agent can learn to stand still."""


def get_agent(agent: str | Agent, world: World | None = None) -> Agent:
    """With the source's settings for this world, where the agent has not been given its own."""
    agent = build(agent, AGENTS, Agent) if isinstance(agent, str) else agent
    settings = world.settings if world else {}
    return agent.changed(**{name: v for name, v in settings.items() if name in agent.options.keys() - agent.given})


def get_world(place: Place | None) -> World | None:
    """The built-in world of this name, if there is one."""
    if isinstance(place, str) and place.partition(":")[0].strip().lower() in WORLDS:
        return build(place, WORLDS, World)
    return place if isinstance(place, World) else None


def make_environment(place: Place) -> gymnasium.Env:
    try:
        made = gymnasium.make(place) if isinstance(place, str) else place() if callable(place) else copy.deepcopy(place)
    except (gymnasium.error.Error, ImportError, ValueError) as error:
        nearest = difflib.get_close_matches(str(place), WORLDS, n=1)
        hint = f"Did you mean '{nearest[0]}'?" if nearest else f"The built-in ones are {', '.join(WORLDS)}."
        raise InputError(f"Cannot make the environment '{place}'. {error} {hint}") from None
    if not isinstance(made, gymnasium.Env):
        raise InputError(
            f"An environment is a name, a Gymnasium environment or a function that makes one, not {made!r}."
        )
    return made


def run(agent: str | Agent, place: Place, plan: Plan) -> tuple[Agent, Record]:
    """The agent with all its settings, and what it did."""
    if world := get_world(place):
        agent = get_agent(agent, world)
        return agent, run_on_world(agent, world, plan)
    with ExitStack() as stack:
        environments = [stack.enter_context(make_environment(place)) for _ in range(plan.runs)]
        if len({id(env.unwrapped) for env in environments}) < plan.runs:
            raise InputError("The function must make a new environment each time, so that runs do not share one.")
        agent, spec = (
            get_agent(agent, get_world(getattr(environments[0].unwrapped, "world", None))),
            environments[0].spec,
        )
        if plan.episodes and not (spec and spec.max_episode_steps):
            environments = [gymnasium.wrappers.TimeLimit(env, EPISODE_LIMIT) for env in environments]
        return agent, run_on_gymnasium(agent, environments, plan)
