"""Regressions on a design whose first column is 1. Each gives (draw, coefficient)."""

import warnings
from typing import Any

import numpy as np
import statsmodels.api as sm
from scipy.special import softmax

DRAWS, AT_ONCE, PRIOR_WIDTH = 4000, 250, 2.5


def _family(positive: bool) -> sm.families.Family:
    return sm.families.Gamma(sm.families.links.Log()) if positive else sm.families.Gaussian()


def _student(rng: np.random.Generator, fit: Any, freedom: float) -> tuple[np.ndarray, np.ndarray]:
    """Draws around a fit's coefficients, and the factor on the variance that each was made with."""
    stretch = freedom / rng.chisquare(freedom, DRAWS)
    noise = rng.multivariate_normal(0 * fit.params, fit.cov_params(), DRAWS // 2, check_valid="ignore")
    return fit.params + np.sqrt(stretch)[:, None] * np.vstack([noise, -noise]), stretch


def bayesian(rng: np.random.Generator, y: np.ndarray, design: np.ndarray, positive: bool = False) -> np.ndarray:
    """A Gaussian GLM, or a Gamma one with a log link, by importance resampling from around its peak.

    A slope's prior is Normal, with an SD of `PRIOR_WIDTH` SDs of the outcome (or log units) for an SD of its
    predictor. The intercept and the log dispersion have flat priors.
    """
    family = _family(positive)
    fit = sm.GLM(y, design, family).fit(scale="dev")
    draws, stretch = _student(rng, fit, fit.df_resid)
    log_likelihood = np.concatenate(
        [
            family.loglike_obs(y, family.fitted(some @ design.T), scale=fit.scale * factor[:, None]).sum(axis=1)
            for some, factor in zip(*(np.split(part, DRAWS // AT_ONCE) for part in (draws, stretch)), strict=True)
        ]
    )
    offset, width = draws - fit.params, PRIOR_WIDTH * (1 if positive else y.std()) / design[:, 1:].std(axis=0)
    squares = np.vecdot(offset, np.linalg.solve(fit.cov_params(), offset.T).T)
    log_proposal = -0.5 * (len(y) * np.log(stretch) + (fit.df_resid + squares) / stretch)
    weights = softmax(
        np.nan_to_num(log_likelihood - 0.5 * ((draws[:, 1:] / width) ** 2).sum(axis=1) - log_proposal, nan=-np.inf)
    )
    return draws[np.searchsorted(weights.cumsum(), (np.arange(DRAWS) + 0.5) / DRAWS)]


def clustered(
    rng: np.random.Generator, y: np.ndarray, design: np.ndarray, positive: bool, person: np.ndarray
) -> np.ndarray:
    """The same GLM for several rows a person, with errors that allow for that."""
    fit = sm.GLM(y, design, _family(positive)).fit(cov_type="cluster", cov_kwds={"groups": person})
    return _student(rng, fit, len(np.unique(person)) - 1)[0]


def robust(rng: np.random.Generator, y: np.ndarray, design: np.ndarray) -> np.ndarray:
    """With Tukey's bisquare weights."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        fit = sm.RLM(y, design, sm.robust.norms.TukeyBiweight()).fit()
    return _student(rng, fit, fit.df_resid)[0]


def over_lags(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each person's line through (person, lag): its height at the latest trial, and its slope.

    Everyone has the same lags, so regressing these is the mixed model with an intercept and a slope for each person.
    """
    return tuple(np.polynomial.polynomial.polyfit(np.arange(weights.shape[1]), weights.T, 1))
