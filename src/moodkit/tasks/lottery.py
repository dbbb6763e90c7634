"""A safe amount or a gamble, in gain, loss and mixed trials (Rutledge et al., 2014). Amounts are in cents."""

from itertools import product

import numpy as np

from moodkit.options import option
from moodkit.tasks.contract import Schedule, Task

MIXED = tuple(product((30, 50, 80, 110, 150), (0.2, 0.3, 0.4, 0.52, 0.66, 0.82, 1, 1.2, 1.5, 2)))
ONE_SIDED = tuple(product((20, 30, 40, 50, 60), (1.68, 1.82, 2, 2.22, 2.48, 2.8, 3.16, 3.6, 4.2, 5)))
OFFERS = np.round(
    [
        [(0, gain, -gain * ratio) for gain, ratio in MIXED],
        [(certain, certain * ratio, 0) for certain, ratio in ONE_SIDED],
        [(-certain, 0, -certain * ratio) for certain, ratio in ONE_SIDED],
    ]
)


class Lottery(Task):
    """Choices between a safe amount and a gamble, a third each with gains, losses and both."""

    name = "lottery"
    columns = "certain, gamble_win, gamble_loss, p_win, chose_gamble, outcome, expected"
    reorderable = True

    trials = option(150, "number of trials", minimum=1)
    p_win = option(0.5, "chance of a gamble's better amount", maximum=1)
    rating_every = option(2.5, "trials from one rating to the next, on average", minimum=1)

    def length(self) -> int:
        return self.trials

    def schedule(self, rng: np.random.Generator, person: int) -> Schedule:
        in_turn = rng.permuted(np.tile(np.arange(OFFERS.shape[1]), (3, 1)), axis=1)
        offers = np.resize(OFFERS[np.arange(3), in_turn.T], (self.trials, 3))
        certain, win, loss = rng.permutation(offers).T
        shown = {
            "block": 1 + 3 * np.arange(self.trials) // self.trials,
            "question": self.question(self.trials),
            "certain": certain,
            "gamble_win": win,
            "gamble_loss": loss,
            "p_win": self.p_win,
        }
        safe = {"chose_gamble": 0, "outcome": certain, "expected": certain}
        outcome = np.where(rng.random(self.trials) < self.p_win, win, loss)
        gamble = {"chose_gamble": 1, "outcome": outcome, "expected": self.p_win * win + (1 - self.p_win) * loss}
        return Schedule(shown, [safe, gamble])
