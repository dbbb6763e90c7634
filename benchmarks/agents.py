"""Bennett, Davidson & Niv's 5,000 runs of five agents, against NumPy vectorised over the runs."""

import tempfile
from pathlib import Path

import numpy as np

import moodkit as mk
from benchmarks.common import command, show, timed
from moodkit.agents.worlds import Gridworld

RUNS, RATE, MOMENTUM = 5000, 0.1, 0.6
CONDITIONS = [("plain", 0.1), ("momentum", 0.1), ("mood", 0.1), ("mood-22", 0.1), ("plain", 0.25)]


def choose(rng, odds):
    """The action, and onehot - policy, for (action, run)."""
    policy = odds / odds.sum(axis=0)
    action = (policy.cumsum(axis=0)[:-1] < rng.random(policy.shape[1])).sum(axis=0)
    return action, (np.arange(len(policy))[:, None] == action) - policy


def actor_step(learning, eta, error, trace, mood, step):
    new_mood = mood + (1 - MOMENTUM) * (error - mood)
    push = error + MOMENTUM / (1 - MOMENTUM) * {"mood": new_mood, "mood-22": mood}.get(learning, 0)
    return eta * push * trace + MOMENTUM * step if learning == "momentum" else eta * push * trace, new_mood


def bandit(rng, learning, eta, bernoulli):
    means = rng.random((10, RUNS)) if bernoulli else rng.standard_normal((10, RUNS))
    theta, (value, mood, total), step, run = np.zeros_like(means), np.zeros((3, RUNS)), 0, np.arange(RUNS)
    for _ in range(500):
        action, score = choose(rng, np.exp(theta))
        reward = rng.random(RUNS) < means[action, run] if bernoulli else means[action, run] + rng.standard_normal(RUNS)
        error = reward - value
        step, mood = actor_step(learning, eta, error, score, mood, step)
        theta, value, total = theta + step, value + RATE * error, total + reward
    return total.mean() / 500


def gridworld(rng, learning, eta):
    world, run = Gridworld(), np.arange(RUNS)
    legal, value = world.legal(np.arange(9)), np.full((9, RUNS), -8 / 9)
    (theta, trace, step), (mood, total, episodes, age) = np.zeros((3, 4, 9, RUNS)), np.zeros((4, RUNS))
    state = rng.choice(world.starts, RUNS)
    while episodes.min() < 100:
        action, score = choose(rng, np.exp(theta[:, state, run]) * legal[:, state])
        there = state == world.goal
        successor, reward = np.where(there, state, world.successors[state, action]), there - 1.0
        error = reward + 0.9 * value[successor, run] - value[state, run]
        value[state, run] += RATE * error
        trace *= 0.6
        trace[:, state, run] += score
        step, mood = actor_step(learning, eta, error, trace, mood, step)
        theta += step
        total += reward * (episodes < 100)
        over = np.flatnonzero(there | (age == 99))
        age, state = age + 1, successor
        episodes[over] += 1
        trace[..., over] = step[..., over] = mood[over] = age[over] = 0
        state[over] = rng.choice(world.starts, len(over))
    return total.mean() / 100


def agents():
    rng, names = np.random.default_rng(0), [f"actor-critic:learning={how},eta={eta}" for how, eta in CONDITIONS]
    peers = {
        "gaussian-bandit": lambda *condition: bandit(rng, *condition, False),
        "bernoulli-bandit": lambda *condition: bandit(rng, *condition, True),
        "gridworld": lambda *condition: gridworld(rng, *condition),
    }
    for world, peer in peers.items():
        with timed() as theirs:
            means = [peer(*condition) for condition in CONDITIONS]
        for _ in range(2):
            with timed() as ours:
                found = mk.run_agents(world, names, runs=RUNS).runs.groupby("agent", sort=False)["reward"].mean()
        ratios = {"wall_ratio": theirs.wall / ours.wall, "cpu_ratio": theirs.cpu / ours.cpu}
        show(world, numpy=theirs.wall, moodkit=ours.wall, **ratios, largest_gap=np.abs(found - means).max())


def papers():
    jobs = {f"reproduce {paper}": () for paper in ("bennett", "eldar-niv", "broekens")} | {"stability": ("--f", 1.3)}
    for name, options in jobs.items():
        with tempfile.TemporaryDirectory() as folder:
            cost, status, memory = command(
                *name.split(), *options, "--out", Path(folder, "out"), cache=Path(folder, "c")
            )
        show(name, status=status, gib=memory, **vars(cost))
