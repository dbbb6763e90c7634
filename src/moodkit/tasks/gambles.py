"""Choices between two gambles, with both outcomes shown (Mellers et al., 1999). Amounts are in dollars."""

import functools
from itertools import combinations, product

import numpy as np

from moodkit.errors import InputError
from moodkit.options import numbers, option
from moodkit.tasks.contract import Schedule, Task

MOST_GAMBLES = 200


@functools.cache
def gamble_pairs(amounts: tuple[float, ...], chances: tuple[float, ...]) -> np.ndarray:
    """(pair, side, [better amount, worse amount, chance of the better]), without first-order dominated pairs."""
    gambles = [(*two, chance) for two in combinations(sorted(set(amounts), reverse=True), 2) for chance in chances]
    if len(gambles) > MOST_GAMBLES:
        raise InputError(f"These make {len(gambles):,} gambles; the limit is {MOST_GAMBLES}.")

    def at_least(gamble: tuple[float, ...]) -> np.ndarray:
        high, low, chance = gamble
        return np.where(np.array(amounts) <= low, 1, chance * (np.array(amounts) <= high))

    gaps = {pair: at_least(pair[0]) - at_least(pair[1]) for pair in combinations(gambles, 2)}
    kept = [pair for pair, gap in gaps.items() if gap.min() < 0 < gap.max()]
    if not kept:
        raise InputError("With these amounts and probabilities, one gamble of every pair dominates the other.")
    return np.array(kept)


class Gambles(Task):
    """Every undominated pair of gambles, once with each combination of outcomes; the forgone one is shown too."""

    name = "gambles"
    columns = "option_1, option_2, high_1, low_1, p_high_1, ..., choice, outcome, forgone, unobtained, expected"
    reorderable = True

    amounts = option("32+8+-8+-32", "the amounts, of which a gamble has two")
    probabilities = option("0.2+0.5+0.8", "the chances that the better amount may have")
    repeats = option(1, "how often each combination is shown", minimum=1)

    def _pairs(self) -> np.ndarray:
        chances = numbers("probabilities", self.probabilities, 0, 1)
        return gamble_pairs(tuple(numbers("amounts", self.amounts)), tuple(chances))

    def length(self) -> int:
        return 4 * self.repeats * len(self._pairs())

    def schedule(self, rng: np.random.Generator, person: int) -> Schedule:
        pairs, trials = self._pairs(), self.length()
        cases = np.array(list(product(range(len(pairs)), (0, 1), (0, 1))) * self.repeats)[rng.permutation(trials)]
        row, side = np.arange(trials)[:, None], rng.permuted(np.tile([0, 1], (trials, 1)), axis=1)
        (high, low, chance), won = np.moveaxis(pairs[cases[:, :1], side], -1, 0), cases[:, 1:][row, side] == 1
        names = np.array([[f"({h:g} at {p:g} or {w:g})" for h, w, p in pair] for pair in pairs], object)
        labels, paid = names[cases[:, :1], side], np.where(won, high, low)
        shown = {"block": 1, "question": self.question(trials)}
        for name, values in {"option": labels, "high": high, "low": low, "p_high": chance}.items():
            shown |= {f"{name}_{k + 1}": values[:, k] for k in range(2)}
        follows = {"choice": labels, "outcome": paid, "forgone": paid[:, ::-1], "unobtained": high + low - paid}
        follows["expected"] = (chance * high + (1 - chance) * low).round(9)
        return Schedule(shown, [{name: values[:, k] for name, values in follows.items()} for k in range(2)])
