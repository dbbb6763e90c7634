"""Rank-normalised R-hat and bulk ESS (Vehtari et al., 2021), for thousands of quantities at once.

They equal ArviZ's, which takes the quantities one at a time and would cost as much as the sampling.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft
from scipy.special import ndtri

from moodkit.engine.runtime import in_parallel

POPULATION_RHAT = 1.01
POPULATION_ESS = 400
PERSON_RHAT = 1.05
PEOPLE_SHARE = 0.99
CELLS_AT_ONCE = 2**19
UNMIXED = f"R-hat above {PERSON_RHAT}"
UNSETTLED = "the optimiser did not settle"
FEWEST_EFFECTIVE = 100
FEW_DRAWS = f"under {FEWEST_EFFECTIVE} effective draws"


@dataclass
class Convergence:
    """Diagnostics of the population's parameters and, once they are worth computing, of (person, parameter)."""

    rhat: np.ndarray
    ess: np.ndarray
    person_rhat: np.ndarray | None = None
    person_ess: np.ndarray | None = None

    @property
    def population_converged(self) -> bool:
        return bool(self.rhat.max() <= POPULATION_RHAT and self.ess.min() >= POPULATION_ESS)

    @property
    def converged(self) -> bool:
        return self.population_converged and self.person_rhat is not None and self._person_rhat() <= PERSON_RHAT

    def of_people(self, parameter: int | slice = slice(None)) -> tuple[np.ndarray, np.ndarray]:
        assert self.person_rhat is not None
        assert self.person_ess is not None
        return self.person_rhat[:, parameter], self.person_ess[:, parameter]

    @property
    def flagged(self) -> np.ndarray:
        return ~(self.of_people()[0].max(axis=1) <= PERSON_RHAT)

    def _person_rhat(self) -> float:
        """The worst R-hat among the best 99% of people."""
        if self.person_rhat is None:
            return 1.0
        worst = np.nan_to_num(self.person_rhat, nan=9).max(axis=1)
        return float(np.quantile(worst, PEOPLE_SHARE, method="inverted_cdf"))

    @property
    def shortfall(self) -> float:
        """Roughly how many times longer the run must be."""
        population = (self.rhat.max() - 1) / (POPULATION_RHAT - 1), POPULATION_ESS / self.ess.min()
        return float(np.nan_to_num(np.max([*population, (self._person_rhat() - 1) / (PERSON_RHAT - 1)]), nan=100))


def rhat_and_ess(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`draws` are (chain, draw, ...)."""
    flat = draws.reshape(*draws.shape[:2], -1)
    width = max(1, CELLS_AT_ONCE // (flat.shape[0] * flat.shape[1]))
    parts = in_parallel(lambda start: _diagnose(flat[..., start : start + width]), range(0, flat.shape[2], width))
    rhat, ess = np.concatenate(parts, axis=1).reshape(2, *draws.shape[2:])
    return rhat, ess


@np.errstate(all="ignore")
def _diagnose(draws: np.ndarray) -> np.ndarray:
    half = draws.shape[1] // 2
    halves = np.ascontiguousarray(np.concatenate([draws[:, :half], draws[:, -half:]]).transpose(2, 0, 1))
    bulk, median = _normal_scores(halves)
    tails, _ = _normal_scores(np.abs(halves - median[:, None, None]))
    return np.stack([np.fmax(_rhat(bulk), _rhat(tails)), _ess(bulk)])


def _normal_scores(chains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Scores by rank, ties sharing the mean of theirs; and the medians."""
    flat = chains.reshape(len(chains), -1)
    size, order = flat.shape[1], np.argsort(flat, axis=1)
    order += size * np.arange(len(flat))[:, None]
    ordered = flat.ravel()[order]
    starts = np.flatnonzero(np.diff(ordered, axis=1, prepend=np.nan) != 0)
    lengths = np.diff(starts, append=flat.size)
    table = ndtri((np.arange(2 * size) / 2 + 1 - 3 / 8) / (size + 1 / 4))
    scores = np.empty(flat.size)
    scores[order.ravel()] = np.repeat(table[2 * (starts % size) + lengths - 1], lengths)
    return scores.reshape(chains.shape), (ordered[:, size // 2] + ordered[:, (size - 1) // 2]) / 2


def _rhat(chains: np.ndarray) -> np.ndarray:
    length = chains.shape[2]
    return np.sqrt(1 - 1 / length + chains.mean(axis=2).var(axis=1, ddof=1) / chains.var(axis=2, ddof=1).mean(axis=1))


def _ess(chains: np.ndarray) -> np.ndarray:
    _, count, length = chains.shape
    means = chains.mean(axis=2, keepdims=True)
    padded = fft.next_fast_len(2 * length, real=True)
    spectrum = fft.rfft((chains - means).astype(np.float32), padded)
    autocovariance = fft.irfft((spectrum.real**2 + spectrum.imag**2).mean(axis=1), padded)[:, :length] / length
    within = autocovariance[:, :1] * length / (length - 1)
    correlation = 1 - (within - autocovariance) / (autocovariance[:, :1] + means.var(axis=1, ddof=1))
    correlation[:, 0] = 1
    # Geyer's rule: sum pairs of lags for as long as they are positive, and never let them grow.
    pairs = correlation[:, : (length - 1) // 2 * 2].reshape(len(chains), -1, 2)
    sums = np.minimum.accumulate(pairs.sum(axis=2), axis=1)
    stop = np.minimum((sums > 0).sum(axis=1), sums.shape[1] - 1)
    kept = np.where(np.arange(sums.shape[1]) < stop[:, None], sums, 0).sum(axis=1)
    time = 2 * kept - 1 + np.maximum(pairs[np.arange(len(chains)), stop, 0], 0)
    return count * length / np.maximum(time, 1 / np.log10(count * length))
