"""Running totals over weighted draws, in memory that does not grow with their number."""

import numpy as np


class Tally:
    """For each person: the log of the mean weight, weighted means, and `kept` draws picked by weight."""

    def __init__(self, people: int, size: int, kept: int = 0) -> None:
        self.count = np.zeros(people)
        self._log_sums = np.full((3, people), -np.inf)
        self.means = np.zeros((people, size))
        self.draws = np.zeros((people, kept, size), np.float32)

    def forget(self, people: np.ndarray) -> None:
        self.count[people], self._log_sums[:, people] = 0, -np.inf

    @np.errstate(all="ignore")
    def add(self, people: np.ndarray, log_weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns these (person, draw) weights as shares of their sum, and that sum as a share of all so far."""
        weight, log_sum = _normalised(log_weight)
        self.count[people] += log_weight.shape[-1]
        squares = 2 * log_sum + np.log(np.vecdot(weight, weight))
        self._log_sums[:2, people] = np.logaddexp(self._log_sums[:2, people], [log_sum, squares])
        return weight, np.nan_to_num(np.exp(log_sum - self._log_sums[0, people]))

    def add_held_out(self, people: np.ndarray, log_weight: np.ndarray) -> None:
        """The same draws' weights, times the likelihood of data that were not fitted."""
        self._log_sums[2, people] = np.logaddexp(self._log_sums[2, people], _normalised(log_weight)[1])

    def describe(
        self, rng: np.random.Generator, person: int, weight: np.ndarray, share: float, x: np.ndarray, values: np.ndarray
    ) -> None:
        """Take in (parameter, draw) arrays, given what `add` returned."""
        if share > 0:
            self.means[person] += share * (values @ weight.astype(values.dtype) - self.means[person])
            replaced = np.flatnonzero(rng.random(self.draws.shape[1]) < share)
            ladder = weight.cumsum(dtype=float)
            self.draws[person, replaced] = x[:, ladder.searchsorted(ladder[-1] * rng.random(len(replaced)))].T

    @property
    def log_evidence(self) -> np.ndarray:
        return self._log_sums[0] - np.log(np.maximum(self.count, 1))

    @property
    def log_evidence_with_held_out(self) -> np.ndarray:
        return self._log_sums[2] - np.log(np.maximum(self.count, 1))

    @property
    @np.errstate(all="ignore")
    def effective(self) -> np.ndarray:
        return np.nan_to_num(np.exp(2 * self._log_sums[0] - self._log_sums[1]))

    @property
    @np.errstate(all="ignore")
    def error(self) -> np.ndarray:
        """The standard error of `log_evidence`."""
        return np.sqrt(np.maximum(np.where(self.count > 0, 1 / self.effective - 1 / self.count, np.inf), 0))


@np.errstate(all="ignore")
def _normalised(log_weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    top = np.maximum(log_weight.max(axis=-1, keepdims=True), -1e30)
    # Weights too small to count would be denormal numbers, which are very slow.
    weight = np.exp(np.maximum(log_weight - top, -40))
    total = weight.sum(axis=-1, keepdims=True)
    return weight / total, np.where(top > -1e30, top + np.log(total, dtype=float), -np.inf)[..., 0]
