"""Two tasks of Carrillo et al. (2026) in which people answer and are told right or wrong.

The items' accuracies and people's confidence are reconstructed. The paper's two Riven sequences are not available.
"""

import numpy as np

from moodkit.errors import InputError
from moodkit.options import numbers, option
from moodkit.tasks.contract import Schedule, Task

PHASES = np.array(["positive", "transition", "negative"], object)
ITEM_SPREAD = 0.15
EASIEST_SHARE = 0.2


class Quiz(Task):
    """General knowledge questions, whose difficulty and feedback make positive and negative episodes."""

    name = "quiz"
    columns = "phase, expected, outcome_if_wrong, correct, outcome"

    episodes = option(4, "number of episodes, alternately positive and negative", minimum=1)
    episode_length = option(18, "trials in the middle of an episode", minimum=1)
    transition = option(7, "trials at each end of an episode")
    leniency = option("0.5+0.25+0", "chance that a wrong answer is called right: positive, transition, negative")
    accuracy = option("0.75+0.5+0.3", "mean share who answer an item rightly: positive, transition, negative")

    def length(self) -> int:
        return self.episodes * (self.episode_length + 2 * self.transition)

    def _by_phase(self, name: str) -> np.ndarray:
        chances = numbers(name, self.options[name], 0, 1)
        if len(chances) != len(PHASES):
            raise InputError(f"'{name}' needs three numbers, for {', '.join(PHASES)}.")
        return np.array(chances)

    def schedule(self, rng: np.random.Generator, person: int) -> Schedule:
        trials = self.length()
        episode, place = np.divmod(np.arange(trials), trials // self.episodes)
        middle = (place >= self.transition) & (place < self.transition + self.episode_length)
        phase = np.where(middle, 2 * ((episode + rng.integers(2)) % 2), 1)
        usual = self._by_phase("accuracy")[phase]
        accuracy = usual + np.minimum(ITEM_SPREAD, np.minimum(usual, 1 - usual)) * rng.uniform(-1, 1, trials)
        correct, forgiven = rng.random((2, trials)) < [accuracy, self._by_phase("leniency")[phase]]
        shown = {"block": episode + 1, "question": self.question(trials), "phase": PHASES[phase]}
        shown |= {"expected": (2 * accuracy - 1).round(3), "outcome_if_wrong": 2 * forgiven - 1}
        return Schedule(shown, [{"correct": 1 * correct, "outcome": 2 * (correct | forgiven) - 1}])


class Riven(Task):
    """Puzzles that have no right answer, so that everyone can be given the same sequence of feedback."""

    name = "riven"
    columns = "outcome, confidence, expected"
    reorderable = True

    trials = option(75, "number of trials", minimum=1)
    sequence = option("", "the feedback, as 1 and 0 such as 1101001; it sets the number of trials")
    p_positive = option(0.5, "share of positive feedback in a generated sequence", maximum=1)
    sequence_seed = option(0, "which sequence is generated")

    def length(self) -> int:
        return len(self.sequence) or self.trials

    def variant(self, number: int) -> Task:
        return self if self.sequence else self.changed(sequence_seed=self.sequence_seed + number)

    def _positive(self) -> np.ndarray:
        if not self.sequence:
            order = np.random.default_rng(self.sequence_seed).permutation(self.trials)
            return order < round(self.p_positive * self.trials)
        if set(self.sequence) - set("01") or self.given.get("trials", self.length()) != self.length():
            raise InputError(f"Write the sequence as one 1 or 0 for each trial, not '{self.sequence}'.")
        return np.array(list(self.sequence)) == "1"

    def schedule(self, rng: np.random.Generator, person: int) -> Schedule:
        positive, trials = self._positive(), self.length()
        # The puzzles that feel easiest always get positive feedback.
        easiest = rng.permutation(np.flatnonzero(positive))[: round(EASIEST_SHARE * trials)]
        rank = (rng.random(trials) + np.isin(np.arange(trials), easiest)).argsort().argsort()
        confidence = np.sort(rng.beta(3, 2.5, trials))[rank].round(3)
        shown = {"block": 1, "question": self.question(trials), "outcome": 2 * positive - 1}
        return Schedule(shown, [{"confidence": confidence, "expected": (2 * confidence - 1).round(3)}])
