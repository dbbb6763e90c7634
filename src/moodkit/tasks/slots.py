"""Slot machines before and after a wheel of fortune (Eldar & Niv, 2015). Amounts are in dollars."""

import functools
from itertools import combinations

import numpy as np

from moodkit.errors import InputError
from moodkit.options import numbers, option
from moodkit.tasks.contract import Schedule, Task

GAME_NAMES = "ABCDEFGHI"


@functools.cache
def _pairs(count: int) -> np.ndarray:
    return np.array(list(combinations(range(count), 2)))


class Slots(Task):
    """Games with new slot machines, a large win or loss after the first, then a test without feedback."""

    name = "slots"
    columns = "option_1, option_2, choice, outcome"

    games = option(3, "number of games", minimum=1, maximum=len(GAME_NAMES))
    game_length = option(42, "trials in a game", minimum=1)
    probabilities = option("0.2+0.4+0.6", "each machine's chance of paying, the same in every game")
    reward = option(0.25, "what a machine pays")
    wheel = option(7.0, "the amount at stake on the wheel after game 1; 0 for no wheel")
    wheel_result = option("alternate", "whether people win on the wheel; by default every other one", "win", "loss")
    test = option(2, "showings of each pair of equal machines at the end, with as many unequal pairs")
    rating_at = option("7+21+35", "or the trials of each game that a rating follows, joined by +")

    def implied(self) -> dict:
        length = self.given.get("game_length")
        sixths = {"rating_at": "+".join(str(-(-k * length // 6)) for k in (1, 3, 5))} if length else {}
        return sixths | super().implied()

    def _chances(self) -> np.ndarray:
        chances = numbers("probabilities", self.probabilities, 0, 1)
        if not 2 <= len(chances) <= 9:
            raise InputError(f"A game has 2 to 9 machines, not {len(chances)}.")
        return np.array(chances)

    def length(self) -> int:
        twins = len(self._chances()) * self.games * (self.games - 1) // 2
        return self.games * self.game_length + (self.wheel > 0) + 2 * self.test * twins

    def schedule(self, rng: np.random.Generator, person: int) -> Schedule:
        chances, trials = self._chances(), self.games * self.game_length
        count, game = len(chances), np.arange(trials) // self.game_length
        evenly = np.arange(trials).reshape(self.games, -1) % len(_pairs(count))
        played = _pairs(count)[rng.permuted(evenly, axis=1).ravel()] + count * game[:, None]
        machines = rng.permuted(np.vstack([played, self._tested(rng, count)]), axis=1)
        outcome = self.reward * (rng.random(machines.shape) < chances[machines % count])
        outcome[trials:] = np.nan
        labels = np.array([f"{letter}{k + 1}" for letter in GAME_NAMES for k in range(count)], object)[machines]
        block = np.append(game + 1, [self.games + 1] * (len(machines) - trials)).astype(int)
        question = np.append(np.tile(self.question(self.game_length), self.games), [None] * (len(machines) - trials))
        if self.wheel:
            won = person % 2 == 0 if self.wheel_result == "alternate" else self.wheel_result == "win"
            spin = {"obj": self.game_length, "axis": 0}
            outcome = np.insert(outcome, values=self.wheel if won else -self.wheel, **spin)
            labels, block = np.insert(labels, values="", **spin), np.insert(block, values=1, **spin)
            question = np.insert(question, self.game_length, np.array([None]))
        shown = {"block": block, "question": question, "option_1": labels[:, 0], "option_2": labels[:, 1]}
        return Schedule(shown, [{"choice": labels[:, k], "outcome": outcome[:, k]} for k in range(2)])

    def _tested(self, rng: np.random.Generator, count: int) -> np.ndarray:
        pairs = _pairs(count * self.games)
        twins = pairs[:, 0] % count == pairs[:, 1] % count
        equal = np.tile(pairs[twins], (self.test, 1))
        return rng.permutation(np.vstack([equal, np.resize(rng.permutation(pairs[~twins]), equal.shape)]))
