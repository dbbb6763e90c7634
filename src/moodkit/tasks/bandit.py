"""A bandit with any number of arms."""

import numpy as np

from moodkit.errors import InputError
from moodkit.options import Configurable, numbers, option
from moodkit.tasks.contract import Schedule, Task

MOST_ARMS = 32


def arm_means(rng: np.random.Generator, bandit: Configurable, bernoulli: bool, count: int) -> np.ndarray:
    """(arm, player), from the options `arms` and `means`."""
    text, shape = bandit.options["means"], (bandit.options["arms"], count)
    if not text:
        return rng.random(shape) if bernoulli else rng.standard_normal(shape)
    means = numbers("means", text, *(0, 1) * bernoulli)
    if not 2 <= len(means) <= MOST_ARMS or bandit.given.get("arms", len(means)) != len(means):
        raise InputError(f"Give one mean for each of 2 to {MOST_ARMS} arms, not '{text}'.")
    return np.repeat(np.array(means)[:, None], count, axis=1)


class Bandit(Task):
    """The same arms on every trial, with Bernoulli or Gaussian rewards."""

    name = "bandit"
    columns = "option_1, option_2, ..., choice, outcome; with full feedback, outcome_1, outcome_2, ..."

    trials = option(200, "number of trials", minimum=1)
    arms = option(4, "number of arms", minimum=2, maximum=MOST_ARMS)
    rewards = option("bernoulli", "0 or 1, or Normal around the arm's mean", "gaussian")
    means = option("", "each arm's mean, joined by +; otherwise drawn for each person, uniform or standard Normal")
    sd = option(1.0, "SD of Gaussian rewards")
    feedback = option("partial", "the chosen arm's outcome is shown, or every arm's", "full")
    rating_every = option(2.0, "trials from one rating to the next, on average", minimum=1)

    def length(self) -> int:
        return self.trials

    def schedule(self, rng: np.random.Generator, person: int) -> Schedule:
        means = arm_means(rng, self, self.rewards == "bernoulli", 1)
        shape, labels = (len(means), self.trials), np.arange(1, len(means) + 1).astype(str).astype(object)
        paid = 1 * (rng.random(shape) < means) if self.rewards == "bernoulli" else rng.normal(means, self.sd, shape)
        shown = {"block": 1, "question": self.question(self.trials)} | {f"option_{arm}": arm for arm in labels}
        if self.feedback == "full":
            shown |= {f"outcome_{arm}": outcome for arm, outcome in zip(labels, paid, strict=True)}
        return Schedule(shown, [{"choice": arm, "outcome": outcome} for arm, outcome in zip(labels, paid, strict=True)])
