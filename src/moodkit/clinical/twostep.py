"""People's estimates, regressed on predictors as if they were exact."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

from moodkit.clinical import regression
from moodkit.clinical.plain import EFFECT_COLUMNS, PLAIN, Units
from moodkit.engine.layout import Key
from moodkit.errors import InputError

COLUMNS = [*EFFECT_COLUMNS, "analysis", "n", "between_sd", *PLAIN]
densest = partial(array_stats.hdi, prob=0.95)


@dataclass
class Regressions:
    """`values` and `predictors` have the same rows."""

    values: pd.DataFrame
    """A column for each (name, question)."""
    predictors: pd.DataFrame
    person: np.ndarray | None
    """Each row's person, if the rows are sessions."""
    rates: Collection[str]
    units: Units
    seed: int

    @classmethod
    def of(cls, values: pd.DataFrame, predictors: pd.DataFrame, *others: object) -> "Regressions":
        """Sessions are averaged, unless a predictor differs between a person's."""
        person = pd.factorize(values.index.get_level_values("participant"))[0]
        if (predictors.groupby(person).nunique() > 1).any(axis=None):
            return cls(values, predictors, person, *others)  # type: ignore[arg-type]
        return cls(values.groupby(person).mean(), predictors.groupby(person).first(), None, *others)  # type: ignore[arg-type]

    def one_row_each(self, analysis: str) -> None:
        if self.person is not None:
            raise InputError(f"'{analysis}' needs predictors that stay the same over a person's sessions. Use glm.")

    def glm(self) -> Iterator[dict]:
        for key in self.values:
            yield from self._linear(key, self.values[key].to_numpy(), "glm", key[0] in self.rates)

    def robust(self) -> Iterator[dict]:
        self.one_row_each("robust")
        for key in self.values:
            yield from self._rows(
                key, self.values[key].to_numpy(), "robust", lambda rng, y, design, _: regression.robust(rng, y, design)
            )

    def lag(self) -> Iterator[dict]:
        for key, columns in lag_families(self.values.columns).items():
            weights = self.values[columns].to_numpy()
            height, slope = (
                np.where(np.isnan(weights[:, 0]), np.nan, line) for line in regression.over_lags(np.nan_to_num(weights))
            )
            yield from self._linear(key, height, "lag", False)
            yield from self._linear(key, slope, "lag", False, along="lag")

    def _linear(self, key: Key, y: np.ndarray, analysis: str, positive: bool, along: str = "") -> Iterator[dict]:
        def draw(rng: np.random.Generator, y: np.ndarray, design: np.ndarray, known: np.ndarray) -> np.ndarray:
            if self.person is None:
                return regression.bayesian(rng, y, design, positive)
            return regression.clustered(rng, y, design, positive, self.person[known])

        return self._rows(key, np.maximum(y, 1e-9) if positive else y, analysis, draw, positive, along)

    def _rows(
        self, key: Key, y: np.ndarray, analysis: str, draw: Callable, positive: bool = False, along: str = ""
    ) -> Iterator[dict]:
        known = np.isfinite(y)
        y, x = y[known], self.predictors.to_numpy()[known]
        design = np.column_stack([np.ones(len(y)), x - x.mean(axis=0)])
        if len(y) < design.shape[1] + 2 or np.linalg.matrix_rank(design) < design.shape[1] or not np.ptp(y):
            return
        draws = draw(np.random.default_rng(self.seed), y, design, known)
        terms = [along, *(f"{along}:{term}" if along else term for term in self.predictors)]
        for term, effect in zip(terms, draws.T, strict=True):
            if term:
                change, multiplier = (
                    (2 * y.mean() * np.sinh(effect / 2), np.exp(effect)) if positive else (effect, None)
                )
                numbers = key[1], key[0], term, effect.mean(), effect.std(), *densest(effect), analysis, len(y)
                row = dict(zip(COLUMNS, (*numbers, np.std(np.log(y) if positive else y, ddof=1)), strict=False))
                yield row | self.units.of(key, change, multiplier, densest)


def lag_families(keys: Collection[Key]) -> dict[Key, list[Key]]:
    """`w_rpe_1`, `w_rpe_2`, ... under `w_rpe`."""
    found: dict[Key, list[Key]] = {}
    for name, question in keys:
        if lagged := re.fullmatch(r"(w_.+)_\d+", name):
            found.setdefault((lagged[1], question), []).append((name, question))
    return {key: members for key, members in found.items() if len(members) > 2}
