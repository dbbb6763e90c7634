"""Partial least squares between predictors and parameters, as Dercon et al. ran it."""

import warnings
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import KFold, cross_val_score, train_test_split

from moodkit.errors import InputError

FOLDS, HELD_OUT, MOST_COMPONENTS, FEWEST = 10, 0.2, 6, 15


def analyse(x: pd.DataFrame, y: pd.DataFrame, resamples: int, seed: int) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The loadings, and the outcome of the test on people who were held out."""
    if len(x) < FEWEST:
        raise InputError(f"Partial least squares needs at least {FEWEST} people, not {len(x)}.")
    predictors, responses, rng = stats.zscore(x.to_numpy()), stats.zscore(y.to_numpy()), np.random.default_rng(seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # A resample may repeat people until a column is constant.
        test = _tested(rng, predictors, responses, resamples)
        return _loadings(rng, predictors, responses, test["components"], resamples, list(x), list(y)), test


def _tested(rng: np.random.Generator, x: np.ndarray, y: np.ndarray, resamples: int) -> dict[str, Any]:
    state = int(rng.integers(2**32))
    x_train, x_test, y_train, y_test = train_test_split(x, y, test_size=HELD_OUT, random_state=state)
    folds, scoring = KFold(FOLDS, shuffle=True, random_state=state), "neg_mean_squared_error"
    scores = [
        cross_val_score(PLSRegression(count), x_train, y_train, cv=folds, scoring=scoring).mean()
        for count in range(1, min(x.shape[1], MOST_COMPONENTS) + 1)
    ]
    count = 1 + int(np.nanargmax(scores))

    def error(labels: np.ndarray) -> float:
        return float(((PLSRegression(count).fit(x_train, labels).predict(x_test) - y_test) ** 2).mean())

    own, by_chance = error(y_train), np.array([error(rng.permutation(y_train)) for _ in range(resamples)])
    r2, p = 1 - own / ((y_test - y_train.mean(axis=0)) ** 2).mean(), (1 + (by_chance <= own).sum()) / (1 + resamples)
    return {"components": count, "held_out": len(x_test), "r2": float(r2), "p": float(p)}


def _loadings(
    rng: np.random.Generator, x: np.ndarray, y: np.ndarray, count: int, resamples: int, *names: list[str]
) -> pd.DataFrame:
    first, second = np.triu_indices(x.shape[1], 1)
    whole = PLSRegression(count).fit(x, y).x_loadings_

    def loadings(people: np.ndarray) -> np.ndarray:
        fit = PLSRegression(count).fit(x[people], y[people])
        own = fit.x_loadings_
        # A component's sign is arbitrary.
        return (np.vstack([own, fit.y_loadings_, own[first] - own[second]]) * np.sign((own * whole).sum(0))).T.ravel()

    everyone = np.arange(len(x))
    bounds = stats.bootstrap([everyone], loadings, n_resamples=resamples, vectorized=False, rng=rng).confidence_interval
    labels = [("predictor", name) for name in names[0]] + [("response", name) for name in names[1]]
    labels += [("difference", " - ".join(pair)) for pair in combinations(names[0], 2)]
    table = pd.DataFrame(
        [(k + 1, *label) for k in range(count) for label in labels], columns=["component", "side", "name"]
    )
    return table.assign(estimate=loadings(everyone), lower=bounds.low, upper=bounds.high)
