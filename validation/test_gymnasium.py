"""The agents learn environments that were not made for them."""

import pytest

import moodkit as mk


@pytest.mark.parametrize(
    ("environment", "agent", "episodes", "goal"),
    [
        ("CliffWalking-v1", "actor-critic", 200, -20),
        ("CliffWalking-v1", "affect-control", 200, -14),
        ("FrozenLake-v1", "actor-critic:eta=1", 1500, 0.35),
        ("FrozenLake-v1", "affect-control:alpha=0.1,initial_value=1,beta_min=300,beta_max=3000", 1500, 0.35),
    ],
)
def test_agents_learn_gymnasiums_tasks(environment, agent, episodes, goal, note):
    """At random, an agent crosses the slippery lake once in 70 tries; the shortest walk by the cliff costs 13."""
    late = mk.run_agents(environment, agent, runs=4, episodes=episodes).runs["late_reward"].mean()
    note(f"{late:.2f} an episode")
    assert late > goal
