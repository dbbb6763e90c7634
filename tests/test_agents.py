import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from numpy.testing import assert_allclose

import moodkit as mk
from moodkit.agents import ArtificialAffect
from moodkit.agents.contract import Transition
from moodkit.agents.registry import get_agent, run
from moodkit.agents.running import Plan
from moodkit.agents.worlds import BUILT_IN, GaussianBandit
from moodkit.models.contract import Values


class Script(gymnasium.Env):
    """One state and one action, numbered from 5. It pays `rewards` in turn, and every step ends as `ending` says."""

    observation_space = action_space = gymnasium.spaces.Discrete(1, start=5)

    def __init__(self, rewards=(1,), ending=(False, False)):
        self.rewards, self.ending, self.steps = rewards, ending, -1

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 5, {}

    def step(self, action):
        assert action == 5
        self.steps += 1
        return 5, self.rewards[self.steps % len(self.rewards)], *self.ending, {}


@pytest.mark.parametrize(
    ("learning", "theta"),
    [("plain", 0.09823848), ("momentum", 0.14803017), ("mood", 0.14535002), ("mood-22", 0.08281437)],
)
def test_the_actor_critic_reproduces_known_values(learning, theta):
    agent = get_agent(f"actor-critic:learning={learning}", GaussianBandit())
    with jax.enable_x64(True):
        p, state, end = Values(**agent.numbers), jnp.zeros(1, int), jnp.ones(1, bool)
        memory = agent.start(p, 1, 2, jnp.zeros(1))
        for action, reward in ((0, 1.0), (1, 0.0), (0, 1.0)):
            step = Transition(state, jnp.arange(2)[:, None] == action, jnp.full(1, reward), state, end, end, True, None)
            memory = agent.learn(p, memory, agent.policy(p, memory, state, True)[0], step)[0]
        found = [memory["v"][0, 0], memory["mood"][0], memory["theta"][0, 0, 0]]
        assert_allclose(found, [0.181, 0.484, theta], atol=1e-8)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("world", BUILT_IN)
def test_environments_pass_gymnasiums_checker(world):
    env = gymnasium.make(f"moodkit/{world.__name__}-v0")
    check_env(env.unwrapped)
    assert env.reset(seed=1)[1]["action_mask"].any()


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
def test_the_wrapper_gives_the_known_affect_across_episodes():
    check_env(ArtificialAffect(gymnasium.make("moodkit/SwitchMaze-v0")))
    env, found = ArtificialAffect(Script([0, 0, 1, 1, 0, 0, 0, 1], (True, False)), star=2, ltar=4), []
    for _ in range(8):
        env.reset()
        found.append(env.step(5)[-1]["affect"])
    assert_allclose(found, [0.5, 0.5, 1, 1, 0.5, 0, 0.047733, 1], atol=1e-6)
    assert (env.reset()[1]["affect"], env.reset(seed=1)[1]["affect"]) == (1, 0.5)


@pytest.mark.parametrize(("ending", "errors"), [((True, False), [1, 0, 0]), ((False, True), [1, 0.5, 0.25])])
def test_a_truncated_episode_has_a_future_and_a_terminated_one_has_none(ending, errors):
    found = run("actor-critic:discount=0.5,eta_critic=1", Script(ending=ending), Plan(2, 3, signals=("td",)))[1]
    assert_allclose(found["td"].T, [errors] * 2)


@pytest.mark.parametrize(
    ("agent", "world", "name", "length"),
    [
        ("actor-critic", "gridworld", "Gridworld", {"episodes": 30}),
        ("affect-control:simulation=affect", "candy-maze", "CandyMaze", {"steps": 300}),
    ],
)
def test_an_agent_does_the_same_through_gymnasium(agent, world, name, length):
    quick, slow = (
        mk.run_agents(place, agent, runs=runs, **length).runs["reward"]
        for place, runs in ((world, 500), (f"moodkit/{name}-v0", 60))
    )
    assert slow.mean() == pytest.approx(quick.mean(), abs=4 * np.hypot(slow.sem(), quick.sem()))


def test_the_command_compares_agents_and_repeats_with_a_seed(command, tmp_path):
    agents = ["actor-critic", "actor-critic:estimators=pwrd+td,weights=1+0"]
    done = command(
        "agents", "bernoulli-bandit:feedback=full", "--agent", agents[0], "--agent", agents[1], "--runs", 300
    )
    assert done.returncode == 0, done.stderr
    saved = mk.load(tmp_path / "results")
    assert saved.curves.equals(mk.run_agents("bernoulli-bandit:feedback=full", agents, runs=300).curves)
    assert (saved.runs.groupby("agent")["late_reward"].mean() > 0.8).all()
    assert "switch-maze" in repr(mk.list_agents())


@pytest.mark.parametrize(
    ("environment", "options", "message"),
    [
        ("gridwold", {}, "Did you mean 'gridworld'"),
        ("CartPole-v1", {}, "Discrete states"),
        ("gridworld", {"agents": "actor-critic:estimators=pwrd"}, "every action's reward"),
        ("gridworld", {"agents": "actor-critic:estimators=td+pwqd,weights=1"}, "one weight for each"),
        ("gridworld", {"steps": 10**9}, "limit"),
        ("gridworld", {"steps": 5, "episodes": 5}, "not both"),
        (Script([np.inf]), {"steps": 3}, "blew up"),
    ],
)
def test_impossible_runs_are_refused(environment, options, message):
    with pytest.raises(mk.InputError, match=message):
        mk.run_agents(environment, **options)
