"""The built-in environments for Gymnasium, and artificial affect for any environment."""

from typing import Any

import gymnasium
import numpy as np

from moodkit.agents.worlds import WORLDS, World
from moodkit.errors import InputError
from moodkit.models.artificial_affect import NEUTRAL, Windows, artificial_affect


class Environment(gymnasium.Env):
    """A reset with a seed starts a new run. Any other starts an episode, with the same arms or place of the reward."""

    def __init__(self, world: str, render_mode: None = None, **options: Any) -> None:
        self.world: World = WORLDS[world](**options)
        self.observation_space = gymnasium.spaces.Discrete(self.world.n_states)
        self.action_space = gymnasium.spaces.Discrete(self.world.n_actions)
        self._secrets: np.ndarray | None = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None or self._secrets is None:
            self._secrets, self._clock = self.world.secrets(self.np_random, 1), 0
        self._state = self.world.begin(self.np_random.random(1))
        return int(self._state[0]), self._info()

    def step(self, action: Any) -> tuple[int, float, bool, bool, dict[str, Any]]:
        if not self.action_space.contains(action):
            raise gymnasium.error.InvalidAction(f"{action!r} is not in {self.action_space}.")
        luck = self.world.luck(self.np_random, 1, 1)[0]
        outcome = self.world.step(self._secrets, luck, self._clock, self._state, np.array([action]))
        self._state, self._clock = outcome.successor, self._clock + 1
        shown = {} if outcome.rewards is None else {"rewards": outcome.rewards[:, 0]}
        return (
            int(self._state[0]),
            float(outcome.reward[0]),
            bool(outcome.terminated[0]),
            bool(np.any(outcome.truncated)),
            self._info() | shown,
        )

    def _info(self) -> dict[str, Any]:
        return {
            "action_mask": np.broadcast_to(self.world.legal(self._state), (self.world.n_actions, 1))[:, 0].astype("i1")
        }


def register() -> None:
    for name, world in WORLDS.items():
        limit = world.limit if world.limit < World.limit else None
        entry = f"{__name__}:Environment"
        gymnasium.register(f"moodkit/{world.__name__}-v0", entry, max_episode_steps=limit, kwargs={"world": name})


class ArtificialAffect(gymnasium.Wrapper, gymnasium.utils.RecordConstructorArgs):
    """Adds Broekens' affect, from 0 to 1, as `info["affect"]` and as the attribute `affect`.

    It carries on across episodes, and is neutral again after a reset with a seed.
    """

    def __init__(self, env: gymnasium.Env, star: int = 50, ltar: int = 400, sensitivity: float = 1.0) -> None:
        if not (star >= 1 and ltar >= 2 and sensitivity > 0):
            raise InputError("Affect needs star of 1 or more, ltar of 2 or more, and a sensitivity above 0.")
        gymnasium.utils.RecordConstructorArgs.__init__(self, star=star, ltar=ltar, sensitivity=sensitivity)
        gymnasium.Wrapper.__init__(self, env)
        self._windows = self._empty = Windows.empty(star, ltar, np.zeros(1))
        self.affect, self.sensitivity = NEUTRAL, sensitivity

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        if seed is not None:
            self._windows, self.affect = self._empty, NEUTRAL
        observation, info = self.env.reset(seed=seed, options=options)
        return observation, info | {"affect": self.affect}

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._windows, affect = artificial_affect(self._windows, np.array([float(reward)]), self.sensitivity)
        self.affect = float(affect[0])
        return observation, reward, terminated, truncated, info | {"affect": self.affect}
