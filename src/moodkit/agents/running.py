"""Run many agents side by side: in compiled loops on a built-in world, or step by step on Gymnasium environments."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np

from moodkit.agents.contract import Agent, Transition, pick
from moodkit.agents.worlds import World
from moodkit.engine.runtime import compiled, in_parallel
from moodkit.errors import InputError
from moodkit.models.contract import State, Values

LANES, STRETCH = 512, 100
MOST_STEPS, MOST_CELLS = 200_000_000, 50_000_000
Record = dict[str, np.ndarray]
"""By signal, (step or episode, ..., run)."""


@dataclass(frozen=True)
class Plan:
    runs: int
    steps: int | None = None
    episodes: int | None = None
    """With episodes, `reward` is summed over each, `steps` is its length, and the other signals are its means."""
    signals: tuple[str, ...] = ("reward", "mood")
    seed: int = 0

    def collect(self, stretches: Iterator[Record]) -> Record:
        """Take stretches of steps, which also mark where episodes are `over`, until the plan is fulfilled."""
        taken: list[Record] = []
        steps, finished = 0, np.zeros(1, int)
        while (finished.min() < self.episodes) if self.episodes else (steps < (self.steps or 0)):
            if max(steps, self.steps or self.episodes or 0) * self.runs > MOST_STEPS:
                raise InputError(f"These runs pass the limit of {MOST_STEPS:,} steps in all.")
            taken.append(next(stretches))
            steps, finished = steps + len(taken[-1]["over"]), finished + taken[-1]["over"].sum(axis=0)
        record = {name: np.concatenate([stretch[name] for stretch in taken])[: self.steps] for name in taken[0]}
        over = record.pop("over")
        if not all(np.isfinite(values).all() for values in record.values()):
            raise InputError("The agent blew up: its signals are no longer finite. Try smaller rates or rewards.")
        return _by_episode(record, over, finished, self.episodes) if self.episodes else record


def _by_episode(record: Record, over: np.ndarray, finished: np.ndarray, episodes: int) -> Record:
    """Runs are laid end to end. Each has an extra place at its end, so that its unfinished episode is one too."""
    ends = np.flatnonzero(np.pad(over.T, ((0, 0), (0, 1)), constant_values=True))
    starts = np.append(0, ends[:-1] + 1)
    wanted = np.cumsum(finished + 1) - finished - 1 + np.arange(episodes)[:, None]
    steps = (ends - starts + 1)[wanted]
    sums = {
        name: np.add.reduceat(np.pad(values.T, ((0, 0), (0, 1))).ravel(), starts)[wanted]
        for name, values in record.items()
    }
    return {name: total / (1 if name == "reward" else steps) for name, total in sums.items()} | {"steps": steps}


def _start(agent: Agent, n_states: int, n_actions: int, runs: int) -> State:
    if n_states * n_actions * runs > MOST_CELLS:
        raise InputError(f"States x actions x runs may be {MOST_CELLS:,} at most, not {n_states * n_actions * runs:,}.")
    return _starter(agent, n_states, n_actions, runs)(agent.numbers)


@functools.lru_cache(maxsize=64)
def _starter(agent: Agent, n_states: int, n_actions: int, runs: int) -> Callable[..., Any]:
    return compiled(lambda numbers: agent.start(Values(**numbers), n_states, n_actions, jnp.zeros(runs)))


@functools.lru_cache(maxsize=64)
def _stretch(agent: Agent, world: World, wanted: tuple[str, ...]) -> Callable[..., Any]:
    def run(numbers: dict, secrets: jax.Array, carried: tuple, chances: tuple) -> tuple:
        p = Values(**numbers)

        def advance(carried: tuple, chances: tuple) -> tuple:
            (memory, state, age, clock), (uniform, luck) = carried, chances
            policy, thought = agent.policy(p, memory, state, world.legal(state))
            action = pick(policy, uniform[0])
            successor, reward, terminated, rewards, truncated = world.step(secrets, luck, clock, state, action)
            taken, over = jnp.arange(len(policy))[:, None] == action, terminated | truncated | (age + 1 >= world.limit)
            step = Transition(state, taken, reward, successor, terminated, over, world.legal(successor), rewards)
            memory, felt = agent.learn(p, memory, policy, step)
            signals = thought | felt | {"reward": reward, "action": action, "policy": policy}
            carried = (
                memory,
                jnp.where(over, world.begin(uniform[-1]), successor),
                jnp.where(over, 0, age + 1),
                clock + 1,
            )
            return carried, {name: signals[name] for name in wanted} | {"over": over}

        return jax.lax.scan(advance, carried, chances)

    return compiled(run)


def run_on_world(agent: Agent, world: World, plan: Plan) -> Record:
    kernel, lanes = _stretch(agent, world, plan.signals), min(LANES, -(-plan.runs // 2))

    def stretches(rng: np.random.Generator) -> Iterator[Record]:
        secrets, state = world.secrets(rng, lanes).astype(np.float32), world.begin(rng.random(lanes))
        carried = _start(agent, world.n_states, world.n_actions, lanes), state, 0 * state, np.int32(0)
        while True:
            uniform = rng.random((STRETCH, 1 + (len(world.starts) > 1), lanes), np.float32)
            carried, signals = kernel(agent.numbers, secrets, carried, (uniform, world.luck(rng, STRETCH, lanes)))
            yield {name: np.asarray(values) for name, values in signals.items()}

    def block(start: int) -> Record:
        with jax.enable_x64(False):
            return plan.collect(stretches(np.random.default_rng([plan.seed, start])))

    blocks = in_parallel(block, range(0, plan.runs, lanes))
    return {name: np.concatenate([one[name] for one in blocks], axis=-1)[..., : plan.runs] for name in blocks[0]}


def run_on_gymnasium(agent: Agent, environments: Sequence[gymnasium.Env], plan: Plan) -> Record:
    """`info["action_mask"]` and `info["rewards"]` are heeded where an environment gives them."""
    states, actions = environments[0].observation_space, environments[0].action_space
    if not (isinstance(states, gymnasium.spaces.Discrete) and isinstance(actions, gymnasium.spaces.Discrete)):
        raise InputError(f"Agents need Discrete states and actions, not {states} and {actions}.")
    rng, p, every = np.random.default_rng(plan.seed), Values(**agent.numbers), np.ones(actions.n, bool)

    def act(memory: State, state: jax.Array, legal: jax.Array, uniform: jax.Array) -> tuple:
        policy, thought = agent.policy(p, memory, state, legal)
        return policy, thought | {"action": pick(policy, uniform)}

    @compiled
    def learn_and_act(memory: State, policy: jax.Array, step: Transition, *situation: jax.Array) -> tuple:
        memory, felt = agent.learn(p, memory, policy, step)
        return memory, {name: felt[name] for name in plan.signals if name in felt}, *act(memory, *situation)

    def seen(observations: Sequence[int], infos: Sequence[dict]) -> tuple[np.ndarray, np.ndarray]:
        masks = np.array([info.get("action_mask", every) for info in infos], bool).T
        return (np.array(observations) - states.start).astype(np.int32), masks | ~masks.any(axis=0)

    def stretches() -> Iterator[Record]:
        memory, seeds = _start(agent, int(states.n), int(actions.n), plan.runs), rng.integers(2**31, size=plan.runs)
        now = [env.reset(seed=int(seed)) for env, seed in zip(environments, seeds, strict=True)]
        state, legal = seen(*zip(*now, strict=True))
        policy, thought = compiled(act)(memory, state, legal, rng.random(plan.runs, np.float32))
        while True:
            action = np.asarray(thought["action"])
            moves = [env.step(move) for env, move in zip(environments, (action + actions.start).tolist(), strict=True)]
            observations, reward, terminated, truncated, infos = zip(*moves, strict=True)
            (successor, next_legal), over = seen(observations, infos), np.logical_or(terminated, truncated)
            rewards = np.array([info["rewards"] for info in infos], np.float32).T if "rewards" in infos[0] else None
            taken, paid = np.arange(actions.n)[:, None] == action, np.array(reward, np.float32)
            step = Transition(state, taken, paid, successor, np.array(terminated, bool), over, next_legal, rewards)
            now = [env.reset() if over[k] else (observations[k], infos[k]) for k, env in enumerate(environments)]
            signals = thought | {"reward": paid, "policy": policy, "over": over}
            (state, legal), uniform = seen(*zip(*now, strict=True)), rng.random(plan.runs, np.float32)
            memory, felt, policy, thought = learn_and_act(memory, policy, step, state, legal, uniform)
            yield {name: np.asarray((signals | felt)[name])[None] for name in (*plan.signals, "over")}

    with jax.enable_x64(False):
        return plan.collect(stretches())
