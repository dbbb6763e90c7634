"""Each session's log evidence, with its parameters integrated out under the model's priors."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from moodkit.comparison.ground import RATINGS, Z_SCORES
from moodkit.engine.problem import Problem, bind
from moodkit.inference.methods import Gaussians, brisk_evidence
from moodkit.inference.setup import person_prior
from moodkit.inference.tailoring import Tailor
from moodkit.inference.tally import Tally
from moodkit.inference.target import Normal
from moodkit.models.response import choices_alone

TOLERANCE, TOLERANCE_OF_SEVERAL, TRUSTED_ERROR = 0.035, 0.05, 0.1
"""Standard errors of a log evidence: to reach for one question, for several, and to go without a note."""
FAILED_ERROR = 0.3
"""Beyond this a handful of draws carry all the weight, and the true error may be hundreds of times larger."""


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
    tailor.run(
        np.arange(likelihood.n_sessions), seed, TOLERANCE if len(tailor.own) == 1 else TOLERANCE_OF_SEVERAL, done
    )
    return tally


def of_choices(problem: Problem) -> Problem:
    """The same sessions, without their ratings."""
    study = problem.study
    return bind(study.take(np.isin(study.owner, problem.fitted)), choices_alone(problem.layout.model))


def _given_choices(problem: Problem, scored: str) -> bool:
    return scored == RATINGS and bool(problem.layout.model.choice_column)


def peak_evidence(problem: Problem, scored: str) -> tuple[np.ndarray, Gaussians]:
    """By Laplace's approximation, with the peaks that it rests on."""
    value, peaks = brisk_evidence(problem.likelihood)
    return value - brisk_evidence(of_choices(problem).likelihood)[0] if _given_choices(
        problem, scored
    ) else value, peaks


def log_evidence(
    problem: Problem, scored: str, seed: int, done: Callable[[int], None] = lambda count: None
) -> tuple[np.ndarray, np.ndarray]:
    """And its standard error. Both are NaN where the integration failed."""
    tally = integrate(problem, person_prior(problem.layout), seed, done, with_held_out=scored == Z_SCORES)
    value, error = tally.log_evidence, tally.error
    if _given_choices(problem, scored):
        choices = of_choices(problem)
        given = integrate(choices, person_prior(choices.layout), seed)
        with np.errstate(invalid="ignore"):
            value, error = value - given.log_evidence, np.hypot(error, given.error)
    sound = np.isfinite(value) & (error <= FAILED_ERROR)
    return np.where(sound, value, np.nan), np.where(sound, error, np.nan)
