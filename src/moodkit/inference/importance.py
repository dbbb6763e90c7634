"""Weigh draws from the prior by their likelihood (Eldar & Niv, 2015), a batch at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from moodkit.engine.layout import Layout
from moodkit.engine.likelihood import Likelihood
from moodkit.engine.runtime import in_parallel
from moodkit.inference.diagnostics import FEWEST_EFFECTIVE
from moodkit.inference.setup import person_prior
from moodkit.inference.tailoring import Tailor
from moodkit.inference.tally import Tally

BATCH = 2**16
FEWEST_KEPT, MOST_KEPT, KEPT_NUMBERS = 500, 2000, 30_000_000
TOLERANCE = 0.03


@dataclass
class Weighed:
    tally: Tally
    means: np.ndarray
    """(person, parameter), in their own units."""
    tailored: np.ndarray
    """Marks the people for whom the prior gave too few effective draws."""


def _measured(layout: Layout, x: np.ndarray) -> np.ndarray:
    values = [(slot.parameter, slot.parameter.value(row)) for slot, row in zip(layout.slots, x, strict=True)]
    return np.array([np.log(row) if parameter.geometric else row for parameter, row in values], x.dtype)


def weigh(likelihood: Likelihood, seed: int, draws: int, progress: Callable[[str, float], None]) -> Weighed:
    """Everyone gets the same draws, so a person's estimates do not depend on who else is in the study."""
    layout, prior = likelihood.layout, person_prior(likelihood.layout)
    kept = int(np.clip(KEPT_NUMBERS // (likelihood.n_sessions * len(prior.mean)), FEWEST_KEPT, MOST_KEPT))
    tally = Tally(likelihood.n_sessions, len(prior.mean), kept)
    tailor = Tailor(likelihood, prior, tally, partial(_measured, layout))
    hopeful = np.arange(likelihood.n_sessions)

    def weigh_batch(x: np.ndarray, values: np.ndarray, start: int, person: int) -> None:
        who = np.array([person])
        parts = tailor.sweep.parts(who, x[None])
        (weight,), (share,) = tally.add(who, parts[:, -1] if tailor.unrated else parts.sum(axis=1))
        tally.describe(np.random.default_rng([seed, 2, start]), person, weight, share, x, values)
        if tailor.unrated:
            tally.add_held_out(who, parts.sum(axis=1))

    for start in range(0, draws, BATCH):
        progress("Weighing draws from the prior", start / draws)
        noise = np.random.default_rng([seed, 0, start]).standard_normal((len(prior.mean), min(BATCH, draws - start)))
        x = (prior.mean[:, None] + noise / np.sqrt(prior.precision)[:, None]).astype(np.float32)
        in_parallel(partial(weigh_batch, x, _measured(layout, x), start), hopeful)
        # Give up early on those who cannot reach enough effective draws at this rate.
        hopeful = hopeful[tally.effective[hopeful] * draws / tally.count[hopeful] > FEWEST_EFFECTIVE / 4]
        if not len(hopeful):
            break
    tailored, finished = (tally.effective < FEWEST_EFFECTIVE) | (tally.count < draws), [0]

    def done(count: int) -> None:
        finished.append(count)
        progress("Tailoring draws to each person", sum(finished) / tailored.sum())

    if tailored.any():
        done(0)
        tailor.run(np.flatnonzero(tailored), seed, TOLERANCE, done)
    means = tally.means.copy()
    geometric = [slot.parameter.geometric for slot in layout.slots]
    means[:, geometric] = np.exp(means[:, geometric])
    return Weighed(tally, means, tailored)
