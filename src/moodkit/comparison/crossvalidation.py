"""How well a hierarchical fit predicts what it has not seen."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from moodkit.comparison.evidence import integrate, of_choices
from moodkit.comparison.ground import CHOICES, RATINGS
from moodkit.engine.problem import Problem
from moodkit.engine.runtime import in_parallel
from moodkit.inference.mixture import log_sum
from moodkit.inference.target import Normal
from moodkit.results.draws import Draws

WORST_K = 0.7
LIGHT = 10
"""No smoothing is needed if the largest weight is under this many times the mean."""
PERSON_DRAWS = 2000
COLUMNS = ["session", "scored", "elpd", "n", "unreliable"]


def smoothed(log_likelihood: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Normalised log weights that undo each row's likelihood, by PSIS, and marks on the rows whose Pareto k is bad."""
    from arviz_stats.base import array_stats  # It takes most of a second to import.

    log_weight = -log_likelihood - logsumexp(-log_likelihood, axis=1, keepdims=True)
    heavy, bad = (
        log_weight.max(axis=1, initial=-np.inf) > np.log(LIGHT / log_weight.shape[1]),
        np.zeros(len(log_weight), bool),
    )
    if heavy.any():
        found, k = array_stats.psislw(log_likelihood[heavy])
        log_weight[heavy], bad[heavy] = found - logsumexp(found, axis=1, keepdims=True), ~(k <= WORST_K)
    return log_weight, bad


@dataclass
class Pointwise:
    scores: np.ndarray
    """(observation, draw)"""
    gain: np.ndarray
    """What the log-likelihood loses without each observation."""
    step: np.ndarray


def _pointwise(problem: Problem, session: int, x: np.ndarray) -> dict[str, Pointwise]:
    likelihood = problem.likelihood
    outputs = likelihood.bind(np.full(len(x), session)).run("pointwise", x)
    arrays, lane = likelihood.buckets[likelihood.bucket_of[session]].arrays, likelihood.lane_of[session]

    def gathered(name: str, observed: np.ndarray) -> np.ndarray:
        return np.concatenate([np.asarray(output[name])[observed] for _, output in outputs], axis=1)[:, : len(x)]

    found = {}
    if "ratings" in outputs[0][1]:
        rated, step = arrays["ratings"]["rated"][..., lane] > 0, arrays["ratings"]["step"][..., lane]
        found[RATINGS] = Pointwise(gathered("ratings", rated), gathered("gain", rated), step[rated])
    if "choices" in outputs[0][1]:
        made = (arrays["trials"]["has chosen"] * arrays["trials"]["active row"])[:, lane] > 0
        found[CHOICES] = Pointwise(scores := gathered("choices", made), scores, np.flatnonzero(made))
    return found


def _each_session(problem: Problem, draws: Draws, score: Callable[[int, Pointwise], tuple]) -> pd.DataFrame:
    @np.errstate(all="ignore")
    def rows(session: int) -> list[tuple]:
        found = _pointwise(problem, session, draws.people[:, session].astype(float))
        return [(session, kind, *score(session, points)) for kind, points in found.items()]

    return pd.DataFrame(
        [row for some in in_parallel(rows, np.flatnonzero(draws.known).tolist()) for row in some], columns=COLUMNS
    )


def by_rating(problem: Problem, draws: Draws) -> pd.DataFrame:
    """Leave out one rating or one choice. A choice that is left out still teaches; only its score goes."""

    def score(session: int, points: Pointwise) -> tuple:
        log_weight, bad = smoothed(points.gain)
        return logsumexp(log_weight + points.gain, axis=1).sum(), len(bad), bad.sum()

    return _each_session(problem, draws, score)


def early_rows(problem: Problem, share: float) -> np.ndarray:
    """Marks the study's rows before the last `share` of each session."""
    position = pd.Series(problem.encoded.position)
    return (position <= np.ceil((1 - share) * position.groupby(problem.study.owner).transform("max"))).to_numpy()


def by_later_part(problem: Problem, draws: Draws, early: np.ndarray) -> pd.DataFrame:
    """`draws` are from a fit of the `early` rows. Each later observation is scored by itself, given its past."""
    last = pd.Series(problem.rows.step * early[problem.row_numbers]).groupby(problem.rows.session).max()

    def score(session: int, points: Pointwise) -> tuple:
        later = points.scores[points.step > last[session]]
        return logsumexp(np.nan_to_num(later, nan=-np.inf), axis=1, b=1 / later.shape[1]).sum(), len(later), 0

    return _each_session(problem, draws, score)


def _log_densities(x: np.ndarray, population: Normal) -> np.ndarray:
    """(population's draw, point)"""
    pull = population.precision * population.mean
    height = 0.5 * (np.log(population.precision / (2 * np.pi)) - pull * population.mean).sum(axis=-1, keepdims=True)
    return height + np.hstack([pull, -0.5 * population.precision]) @ np.hstack([x, x * x]).T


def by_person(problem: Problem, draws: Draws, seed: int) -> pd.DataFrame:
    """Leave out all of a person's sessions, with their parameters integrated out under each draw of the population."""
    group = draws.population
    wide = Normal(group.mean.mean(axis=0), 1 / (1.2 * (1 / group.precision).mean(axis=0) + group.mean.var(axis=0)))

    def integrator(part: Problem) -> Callable[..., np.ndarray]:
        at = [[slot.key for slot in problem.layout.slots].index(slot.key) for slot in part.layout.slots]
        proposal, population = (Normal(one.mean[..., at], one.precision[..., at]) for one in (wide, group))
        tally = integrate(part, proposal, seed, kept=PERSON_DRAWS)

        def log_likelihood(session: int, own: np.ndarray | None = None) -> np.ndarray:
            x = tally.draws[session].astype(float)
            ratios = _log_densities(x, population) - proposal.log_density(x)
            if own is not None:  # With the person's own draw among them, the mean's reciprocal has no bias.
                ratios[:, 0] = population.log_density(own) - proposal.log_density(own)
            return tally.log_evidence[session] + log_sum(ratios) - np.log(len(x))

        return log_likelihood

    model, whole = problem.layout.model, integrator(problem)
    both = bool(model.choice_column) and model.response != "none"
    choices = integrator(of_choices(problem)) if both else None

    @np.errstate(all="ignore")
    def rows(sessions: np.ndarray) -> list[tuple]:
        likelihood = sum(whole(session, draws.people[:, session].astype(float)) for session in sessions)
        (log_weight,), (bad,) = smoothed(np.atleast_2d(likelihood))
        total = logsumexp(log_weight + likelihood)
        if choices is None:
            return [(sessions[0], CHOICES if model.response == "none" else RATINGS, total, 1, bad)]
        of_choice = logsumexp(log_weight + sum(map(choices, sessions)))
        return [(sessions[0], RATINGS, total - of_choice, 1, bad), (sessions[0], CHOICES, of_choice, 1, bad)]

    people = problem.study.sessions.iloc[problem.fitted].groupby("participant", sort=False).indices.values()
    return pd.DataFrame([row for some in in_parallel(rows, people) for row in some], columns=COLUMNS)
