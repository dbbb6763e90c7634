"""Probabilistic selection with affect ratings, as Dercon et al. ran it."""

from itertools import combinations
from string import ascii_uppercase

import numpy as np

from moodkit.errors import InputError
from moodkit.options import numbers, option
from moodkit.tasks.contract import Schedule, Task


class Selection(Task):
    """Learning which of two symbols is more often right, with three questions, then a test without feedback."""

    name = "selection"
    columns = "option_1, option_2, choice, outcome, question"

    blocks = option(6, "number of blocks", minimum=1)
    block_length = option(60, "trials in a block", minimum=1)
    probabilities = option("0.8+0.7+0.6", "for each pair, the chance that its better symbol is right")
    questions = option("happy+confident+engaged", "asked in shuffled rounds, so never three alike in a row")
    test = option(1, "how often every pairing of symbols is shown at the end, without feedback")

    def _chances(self) -> np.ndarray:
        chances = np.array(numbers("probabilities", self.probabilities, 0, 1))
        if not 1 <= len(chances) <= 13:
            raise InputError(f"Write up to 13 probabilities joined by +, not '{self.probabilities}'.")
        return chances

    def _pairings(self) -> np.ndarray:
        return np.array(list(combinations(range(2 * len(self._chances())), 2)))

    def length(self) -> int:
        return self.blocks * self.block_length + self.test * len(self._pairings())

    def schedule(self, rng: np.random.Generator, person: int) -> Schedule:
        chances, trials = self._chances(), self.blocks * self.block_length
        evenly = np.arange(trials).reshape(self.blocks, -1) % len(chances)
        pair = rng.permuted(evenly, axis=1).ravel()
        tested = rng.permutation(np.tile(self._pairings(), (self.test, 1)))
        symbols = rng.permuted(np.vstack([2 * pair[:, None] + [0, 1], tested]), axis=1)
        right = 2 * pair + (rng.random(trials) >= chances[pair])
        outcomes = np.vstack([np.where(symbols[:trials] == right[:, None], 1, -1), np.full(tested.shape, np.nan)])

        names = np.array([name.strip() for name in self.questions.split("+")], object)
        rounds = rng.permuted(np.tile(names, (trials // len(names) + 1, 1)), axis=1).ravel()
        question, asked = np.full(len(symbols), None), np.flatnonzero(self.rated(trials))
        question[asked] = rounds[: len(asked)]
        labels = np.array(list(ascii_uppercase), object)[symbols]
        block = np.minimum(np.arange(len(symbols)) // self.block_length, self.blocks) + 1
        shown = {"block": block, "question": question, "option_1": labels[:, 0], "option_2": labels[:, 1]}
        return Schedule(shown, [{"choice": labels[:, k], "outcome": outcomes[:, k]} for k in range(2)])
