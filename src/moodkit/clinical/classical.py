"""Classical measures of reliability, for (person, session) values with NaN where a session is missing."""

from collections.abc import Iterator
from itertools import combinations, pairwise

import numpy as np
from scipy import stats

Measure = tuple[float, ...]
"""An estimate and its 95% interval."""
UNKNOWN = (np.nan, np.nan, np.nan)
FEWEST, RESAMPLES, MOST_COMPARED = 4, 2000, 6


def retested(values: np.ndarray) -> np.ndarray:
    """The people with two sessions or more, and the sessions that they have."""
    values = values[np.isfinite(values).sum(axis=1) > 1]
    return values[:, np.isfinite(values).any(axis=0)]


def correlation(values: np.ndarray) -> Measure:
    """Pearson's for two sessions. For more, its counterpart: the ICC of consistency."""
    if values.shape[1] > 2:
        (people, _, error), (of_people, _, of_error), (k, _) = _analysis_of_variance(values)
        ratio = (
            people
            / error
            * np.array([1, 1 / stats.f.isf(0.025, of_people, of_error), stats.f.isf(0.025, of_error, of_people)])
        )
        return tuple((ratio - 1) / (ratio + k - 1))
    if not np.ptp(values, axis=0).all():
        return UNKNOWN
    found = stats.pearsonr(*values.T)
    return found.statistic, *found.confidence_interval()


def _analysis_of_variance(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, tuple[float, float]]:
    """Mean squares and degrees of freedom of people, sessions and error; the sessions a person has, and the reverse.

    Each factor is adjusted for the other (Henderson's third method), which matters only when sessions are missing.
    """
    seen, (n, k) = np.isfinite(values), values.shape
    within, visits = np.nan_to_num(values - np.nanmean(values, axis=1, keepdims=True)), seen.sum(axis=1, keepdims=True)
    effects, _, rank, _ = np.linalg.lstsq(
        np.diag(seen.sum(axis=0)) - seen.T @ (seen / visits), within.sum(axis=0), 1e-9
    )
    sessions = effects @ within.sum(axis=0)
    error = max((within**2).sum() - sessions, 1e-300)
    people = np.nansum((values - np.nanmean(values, axis=0)) ** 2) - error
    freedom = np.array([n + rank - k, rank, seen.sum() - n - rank])
    return (
        np.array([people, sessions, error]) / freedom,
        freedom,
        ((seen.sum() - k) / freedom[0], (seen.sum() - n) / rank),
    )


def icc(values: np.ndarray) -> Measure:
    """Of absolute agreement for a single session: ICC(A,1) of McGraw & Wong (1996), with their interval."""
    (people, sessions, error), freedom, (k, n) = _analysis_of_variance(values)
    rest = k * sessions + (k * n - k - n) * error
    estimate = n * (people - error) / (rest + n * people)
    parts = np.array([k * estimate * sessions, (n * (1 - estimate) + k * estimate * (n - 1)) * error])
    mixed = parts.sum() ** 2 / (parts**2 / freedom[1:]).sum()
    scaled = people * np.array([1 / stats.f.isf(0.025, freedom[0], mixed), stats.f.isf(0.025, mixed, freedom[0])])
    return estimate, *(n * (scaled - error) / (rest + n * scaled))


@np.errstate(all="ignore")
def log_variance_ratio(values: np.ndarray, seed: int) -> Measure:
    """Within people over between them, with a bootstrap interval that keeps each person's sessions together."""

    def ratio(within: np.ndarray, means: np.ndarray, axis: int = -1) -> np.ndarray:
        return np.log(within.mean(axis=axis) / means.var(axis=axis, ddof=1))

    each = np.nanvar(values, axis=1, ddof=1), np.nanmean(values, axis=1)
    picks = np.random.default_rng(seed).integers(len(values), size=(RESAMPLES, len(values)))
    return float(ratio(*each)), *np.quantile(ratio(*(part[picks] for part in each)), [0.025, 0.975], method="nearest")


def change(values: np.ndarray) -> Measure:
    """From the first of two sessions to the second."""
    steps = values[:, 1] - values[:, 0]
    return steps.mean(), *stats.t.interval(0.95, len(steps) - 1, steps.mean(), stats.sem(steps))


def split_half(values: np.ndarray) -> Measure:
    """The halves' correlation, stepped up to the whole by Spearman and Brown's formula."""
    r = np.array(correlation(values))
    return tuple(np.maximum(2 * r / (1 + r), -1))


@np.errstate(all="ignore")
def measures(values: np.ndarray, seed: int) -> dict[str, Measure]:
    if len(values) < FEWEST or not np.nanstd(values) > 0:
        return dict.fromkeys(("correlation", "icc", "log_variance_ratio"), UNKNOWN)
    return {
        "correlation": correlation(values),
        "icc": icc(values),
        "log_variance_ratio": log_variance_ratio(values, seed),
    }


def pairs(count: int) -> Iterator[tuple[int, int]]:
    """Of sessions: all, or among many just the neighbours."""
    return combinations(range(count), 2) if count <= MOST_COMPARED else pairwise(range(count))


def fisher_test(first: float, n_first: int, second: float, n_second: int) -> tuple[float, float]:
    """The z and p of a difference between two independent correlations."""
    z = (np.arctanh(first) - np.arctanh(second)) / np.sqrt(1 / (n_first - 3) + 1 / (n_second - 3))
    return z, 2 * stats.norm.sf(abs(z))
