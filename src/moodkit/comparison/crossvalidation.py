"""How well a hierarchical fit predicts what it has not seen."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from moodkit.comparison.evidence import integrate, of_choices
from moodkit.comparison.ground import CHOICES, RATINGS
from moodkit.engine.layout import Key
from moodkit.engine.problem import Problem
from moodkit.engine.runtime import in_parallel
from moodkit.inference.mixture import log_sum
from moodkit.inference.target import Normal
from moodkit.results.draws import Draws

T = TypeVar("T")
WORST_K = 0.7
WORTH_REFITTING = 10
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


def _each_session(problem: Problem, draws: Draws, score: Callable[[int, str, Pointwise], tuple]) -> pd.DataFrame:
    @np.errstate(all="ignore")
    def rows(session: int) -> list[tuple]:
        found = _pointwise(problem, session, draws.people[:, session].astype(float))
        return [(session, kind, *score(session, kind, points)) for kind, points in found.items()]

    return pd.DataFrame(
        [row for some in in_parallel(rows, np.flatnonzero(draws.known).tolist()) for row in some], columns=COLUMNS
    )


def _worst(doubts: dict[T, float], refits: int) -> list[T]:
    """Which terms to refit: none, if so few could mend only a small part of them."""
    return sorted(doubts, key=lambda term: -doubts[term])[:refits] if len(doubts) <= WORTH_REFITTING * refits else []


def by_rating(problem: Problem, draws: Draws, without: Callable[[int], Draws], refits: int) -> pd.DataFrame:
    """Leave out one rating or one choice. A choice that is left out still teaches; only its score goes.

    Up to `refits` ratings with a bad Pareto k get a real fit `without` the study's row of that number.
    """
    doubts: dict[tuple, float] = {}

    def score(session: int, kind: str, points: Pointwise) -> tuple:
        log_weight, bad = smoothed(points.gain)
        elpd = logsumexp(log_weight + points.gain, axis=1)
        doubts.update({(session, k, elpd[k]): log_weight[k].max() for k in np.flatnonzero(bad & (kind == RATINGS))})
        return elpd.sum(), len(bad), bad.sum()

    table, rows = _each_session(problem, draws, score), problem.rows
    for session, number, rough in _worst(dict(sorted(doubts.items())), refits):
        rated = np.flatnonzero((rows.session == session) & ~np.isnan(rows.rating))
        refitted = without(problem.row_numbers[rated[np.argsort(rows.question[rated], kind="stable")[number]]])
        if refitted.known[session]:
            gain = _pointwise(problem, session, refitted.people[:, session].astype(float))[RATINGS].gain[number]
            own = (table["session"] == session) & (table["scored"] == RATINGS)
            table.loc[own, "elpd"] += logsumexp(gain, b=1 / len(gain)) - rough
            table.loc[own, "unreliable"] -= 1
    return table


def early_rows(problem: Problem, share: float) -> np.ndarray:
    """Marks the study's rows before the last `share` of each session."""
    position = pd.Series(problem.encoded.position)
    return (position <= np.ceil((1 - share) * position.groupby(problem.study.owner).transform("max"))).to_numpy()


def by_later_part(problem: Problem, draws: Draws, early: np.ndarray) -> pd.DataFrame:
    """`draws` are from a fit of the `early` rows. Each later observation is scored by itself, given its past."""
    last = pd.Series(problem.rows.step * early[problem.row_numbers]).groupby(problem.rows.session).max()

    def score(session: int, kind: str, points: Pointwise) -> tuple:
        later = points.scores[points.step > last[session]]
        return logsumexp(np.nan_to_num(later, nan=-np.inf), axis=1, b=1 / later.shape[1]).sum(), len(later), 0

    return _each_session(problem, draws, score)


def _log_densities(x: np.ndarray, population: Normal) -> np.ndarray:
    """(population's draw, point)"""
    pull = population.precision * population.mean
    height = 0.5 * (np.log(population.precision / (2 * np.pi)) - pull * population.mean).sum(axis=-1, keepdims=True)
    return height + np.hstack([pull, -0.5 * population.precision]) @ np.hstack([x, x * x]).T


class Marginal:
    """A person's likelihood under each draw of a population, with their own parameters integrated out."""

    def __init__(self, problem: Problem, keys: list[Key], group: Normal, seed: int) -> None:
        """`group` is a population over `keys` that the others will resemble."""
        self.at = [keys.index(slot.key) for slot in problem.layout.slots]
        mean, variance = group.mean[:, self.at], 1 / group.precision[:, self.at]
        self.wide = Normal(mean.mean(axis=0), 1 / (1.2 * variance.mean(axis=0) + mean.var(axis=0)))
        self.tally = integrate(problem, self.wide, seed, kept=PERSON_DRAWS)

    def __call__(self, sessions: np.ndarray, group: Normal, own: np.ndarray | None = None) -> np.ndarray:
        """With the person's `own` draws among those that are averaged, the mean's reciprocal has no bias."""
        group, total = Normal(group.mean[:, self.at], group.precision[:, self.at]), np.zeros(len(group.mean))
        for session in sessions:
            x = self.tally.draws[session].astype(float)
            ratios = _log_densities(x, group) - self.wide.log_density(x)
            if own is not None:
                ratios[:, 0] = group.log_density(own[:, session]) - self.wide.log_density(own[:, session])
            total += self.tally.log_evidence[session] + log_sum(ratios) - np.log(len(x))
        return total


def by_person(problem: Problem, draws: Draws, seed: int, without: Callable[[str], Normal], refits: int) -> pd.DataFrame:
    """Leave out all of a person's sessions. Up to `refits` people with a bad Pareto k get a real fit `without` them."""
    model, keys = problem.layout.model, [slot.key for slot in problem.layout.slots]
    whole, both = (
        Marginal(problem, keys, draws.population, seed),
        bool(model.choice_column) and model.response != "none",
    )
    choices = Marginal(of_choices(problem), keys, draws.population, seed) if both else None
    people = problem.study.sessions.iloc[problem.fitted].groupby("participant", sort=False).indices

    @np.errstate(all="ignore")
    def score(sessions: np.ndarray, refitted: Normal | None = None) -> tuple[float, list[tuple]]:
        """The largest weight if the weights are bad, and the rows."""
        group = refitted or draws.population
        likelihood = whole(sessions, group, None if refitted else draws.people)
        (log_weight,), (bad,) = smoothed(np.zeros((1, len(likelihood))) if refitted else likelihood[None])
        parts = {CHOICES if model.response == "none" else RATINGS: logsumexp(log_weight + likelihood)}
        if choices:
            parts[CHOICES] = logsumexp(log_weight + choices(sessions, group))
            parts[RATINGS] -= parts[CHOICES]
        return bad * np.exp(log_weight.max()), [(sessions[0], kind, elpd, 1, bad) for kind, elpd in parts.items()]

    found = dict(zip(people, in_parallel(score, people.values()), strict=True))
    for name in _worst({name: doubt for name, (doubt, _) in found.items() if doubt}, refits * (len(people) > 1)):
        found[name] = score(people[name], without(str(name)))
    return pd.DataFrame([row for _, rows in found.values() for row in rows], columns=COLUMNS)
