"""Each session's log evidence, with its parameters integrated out under the model's priors."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from moodkit.comparison.ground import RATINGS, Z_SCORES
from moodkit.engine.problem import Problem, bind
from moodkit.inference.setup import person_prior
from moodkit.inference.tailoring import Tailor
from moodkit.inference.tally import Tally
from moodkit.inference.target import Normal
from moodkit.models.response import choices_alone

TOLERANCE, TRUSTED_ERROR = 0.04, 0.1
"""Standard errors of a log evidence: the one to reach, and the largest that goes without a note."""


def integrate(
    problem: Problem,
    prior: Normal,
    seed: int,
    done: Callable[[int], None] = lambda count: None,
    kept: int = 0,
    with_held_out: bool = False,
) -> Tally:
    likelihood = replace(problem.likelihood, dtype=np.float32)
    tally = Tally(likelihood.n_sessions, len(prior.mean), kept)
    tailor = Tailor(likelihood, prior, tally, (lambda x: x) if kept else None, with_held_out)
    tailor.run(np.arange(likelihood.n_sessions), seed, TOLERANCE, done)
    return tally


def of_choices(problem: Problem) -> Problem:
    """The same sessions, without their ratings."""
    study = problem.study
    return bind(study.take(np.isin(study.owner, problem.fitted)), choices_alone(problem.layout.model))


def log_evidence(
    problem: Problem, scored: str, seed: int, done: Callable[[int], None]
) -> tuple[np.ndarray, np.ndarray]:
    """And its standard error. Both are NaN where no draw had a likelihood."""
    tally = integrate(problem, person_prior(problem.layout), seed, done, with_held_out=scored == Z_SCORES)
    value, error = tally.log_evidence, tally.error
    if scored == RATINGS and problem.layout.model.choice_column:
        choices = of_choices(problem)
        given = integrate(choices, person_prior(choices.layout), seed)
        with np.errstate(invalid="ignore"):
            value, error = value - given.log_evidence, np.hypot(error, given.error)
    return np.where(np.isfinite(value), value, np.nan), np.where(np.isfinite(value), error, np.nan)
