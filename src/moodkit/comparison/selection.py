"""Random-effects model selection (Stephan et al., 2009; Rigoux et al., 2014), for (person, model) log evidence."""

from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy import special

MOST_ITERATIONS = 100_000
NODES = 4001


@dataclass
class Selection:
    alpha: np.ndarray
    """The Dirichlet posterior over how often each model is the true one."""
    membership: np.ndarray
    """(person, model): the probability that it is that person's."""
    free_energy: float
    risk: float
    """The probability that all models are equally frequent."""

    @property
    def frequency(self) -> np.ndarray:
        return self.alpha / self.alpha.sum()

    @property
    def exceedance(self) -> np.ndarray:
        return exceedance(self.alpha)

    @property
    def protected(self) -> np.ndarray:
        return self.exceedance * (1 - self.risk) + self.risk / len(self.alpha)


def select(log_evidence: np.ndarray, prior: np.ndarray | None = None) -> Selection:
    """Free energies leave out each person's largest evidence, which cancels wherever they are compared."""
    relative = log_evidence - log_evidence.max(axis=1, keepdims=True)
    prior = np.full(relative.shape[1], 1 / relative.shape[1]) if prior is None else prior
    # Odds change with alpha alone, so the people's exponentials are taken once. A small prior would underflow them.
    odds, alpha = np.exp(relative), prior + special.softmax(relative + special.digamma(prior), axis=1).sum(axis=0)
    for _ in range(MOST_ITERATIONS):
        usual = np.exp(np.maximum(special.digamma(alpha), -600))
        before, alpha = alpha, prior + usual * (1 / (odds @ usual) @ odds)
        if np.abs(alpha - before).max() < 1e-12 * len(odds):
            break
    expected = special.digamma(alpha) - special.digamma(alpha.sum())
    fit = special.logsumexp(relative + expected, axis=1).sum()
    free_energy = fit + _log_beta(alpha) - _log_beta(prior) + (prior - alpha) @ expected
    null = special.logsumexp(relative, axis=1, b=1 / len(prior)).sum()
    return Selection(
        alpha, special.softmax(relative + expected, axis=1), free_energy, special.expit(null - free_energy)
    )


def _log_beta(alpha: np.ndarray) -> float:
    return special.gammaln(alpha).sum() - special.gammaln(alpha.sum())


def exceedance(alpha: np.ndarray) -> np.ndarray:
    """The chance that each frequency is the largest: that of its Gamma variable, integrated over the logarithm."""
    ends = special.gammaincinv(alpha.max(), 1e-17), special.gammainccinv(alpha.max(), 1e-17)
    low, high = np.log(np.maximum(ends, 1e-300))
    log_x = np.linspace(low, high, NODES)[:, None]
    log_below = np.log(np.maximum(special.gammainc(alpha, np.exp(log_x)), 1e-300))
    log_density = alpha * log_x - np.exp(log_x) - special.gammaln(alpha)
    mass = np.exp(log_density + log_below.sum(axis=1, keepdims=True) - log_below).sum(axis=0)
    return mass / mass.sum()


def among_families(log_evidence: np.ndarray, family: np.ndarray) -> np.ndarray:
    """Alpha for each family, numbered from 0. Every family has the same prior, however many models it holds."""
    sizes = np.bincount(family)
    return np.bincount(family, select(log_evidence, 1 / (len(sizes) * sizes[family])).alpha)


def same_in_groups(groups: list[np.ndarray]) -> float:
    """The probability that these groups of people have the same frequencies."""
    return float(special.expit(select(np.vstack(groups)).free_energy - sum(select(one).free_energy for one in groups)))


def same_in_sessions(sessions: list[np.ndarray]) -> float:
    """The exceedance probability that people keep their model. Each session has the same people in its rows."""
    count = sessions[0].shape[1]
    tuples = reduce(lambda joint, one: (joint[..., None] + one[:, None]).reshape(len(one), -1), sessions)
    changes = np.ones(tuples.shape[1], int)
    changes[np.ravel_multi_index([np.arange(count)] * len(sessions), [count] * len(sessions))] = 0
    return float(exceedance(among_families(tuples, changes))[0])
