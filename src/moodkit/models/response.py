"""The response layer: from a model's mean rating to a distribution, for scoring and for simulating.

With persistence rho, and g trials since the question was last answered,

    y = clip(mu + rho^g (y_previous - mu_previous) + noise sqrt(1 - rho^2g) e),   e ~ Normal(0, 1)

A Beta response has the same mean, kept inside the scale, and the same reduction in variance.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from moodkit.models.contract import Model, Size, Values
from moodkit.models.parameters import POSITIVE, UNIT, Parameter, Prior, weight
from moodkit.models.special import LOG_ROOT_TAU, beta_log_density, log_normal_cdf

DRIFT_TERMS = {
    "none": {},
    "trial": {"w_time": "trial"},
    "block": {"w_time": "block"},
    "time": {"w_time": "hour"},
    "time+block-time": {"w_time": "hour", "w_block_time": "hour within a block"},
}
BETA_MARGIN = 1e-6
# Real people often have one peak at each end of persistence. At the high end a miss hardly counts, so a link that
# saturates lets a steep drift either way make further peaks.
LINGERING_LOOKS, DRIFT_LOOKS = (-1.5, 2.2, 2.2, 2.2), (math.nan, math.nan, -4.0, 4.0)


def choices_alone(model: Model) -> Model:
    """The same model without its ratings, or any prior or fixed value for the response layer."""
    layer = {"noise", "precision", "persistence", *DRIFT_TERMS["time+block-time"]}
    kept = {key: value for key, value in model.given.items() if key.partition(".")[2] not in layer}
    return type(model)(**kept | {"response": "none"})


def drift_of(model: Model) -> str:
    return "none" if model.response == "none" else model.drift


def response_parameters(model: Model, size: Size) -> list[Parameter]:
    if model.response == "none":
        return []
    found = [
        weight(name, f"drift of ratings per {clock}", size(f"clock {name}"), model.drift_sd)
        for name, clock in DRIFT_TERMS[model.drift].items()
    ]
    if bends := bool(found) and model.persistence and type(model).link is not Model.link:
        found[0] = replace(found[0], looks=DRIFT_LOOKS)
    if model.response == "beta":
        name, meaning, prior = "precision", "how closely ratings follow their mean", Prior(3, 1.5, 1)
    else:
        name, meaning, prior = "noise", "SD of ratings around their mean, on 0-1", Prior(math.log(0.1), 1, 0.75)
    found.append(Parameter(name, meaning, prior, POSITIVE, per_question=True))
    if model.persistence:
        meaning = "share of an unexplained deviation that is left one trial later"
        found.append(
            Parameter(
                "persistence",
                meaning,
                Prior(0, 1.5, 1),
                UNIT,
                per_question=True,
                looks=LINGERING_LOOKS[: 2 + 2 * bends],
            )
        )
    return found


@dataclass(frozen=True)
class Response:
    family: str
    persistence: bool
    bin: float
    """The width of a step of the scale on 0-1, or 0 for a slider."""

    @property
    def parameters(self) -> list[str]:
        return ["precision" if self.family == "beta" else "noise"] + ["persistence"] * self.persistence

    def lingering(self, p: Values, gap: Any, first: Any) -> tuple[Any, Any]:
        """The share of the previous miss that is left, and the share of the variance that is new.

        A `gap` of None stands for a rating on every trial.
        """
        if not self.persistence:
            return 0.0, 1.0
        xp = p.persistence.__array_namespace__()
        left = p.persistence if gap is None else xp.exp(gap * xp.log(xp.maximum(p.persistence, 1e-30)))
        left = xp.where(first, 0, left)
        return left, xp.maximum(1 - left * left, 1e-7)

    def log_probability(self, p: Values, y: Array, mean: Array, fresh: Array | float) -> Array:
        """Score ratings, given their mean with the lingering miss added."""
        if self.family == "beta":
            return beta_log_density(y, *self._beta(p, mean, fresh))
        sharpness = jax.lax.rsqrt(jnp.asarray(fresh, mean.dtype)) / p.noise
        z = (y - mean) * sharpness
        if self.family == "censored" and self.bin:
            return _log_bin(z, 0.5 * self.bin * sharpness, y <= 0, y >= 1)
        density = jnp.log(sharpness) - 0.5 * z * z - LOG_ROOT_TAU
        if self.family == "gaussian":
            return density
        return jnp.where((y <= 0) | (y >= 1), log_normal_cdf((1 - 2 * y) * z), density)

    def draw(self, rng: np.random.Generator, p: Values, mean: np.ndarray, fresh: np.ndarray) -> np.ndarray:
        """Simulate what `log_probability` scores."""
        if self.family == "beta":
            mean, precision = self._beta(p, mean, fresh)
            return rng.beta(mean * precision, (1 - mean) * precision)
        y = mean + self.sd(p, mean, fresh) * rng.standard_normal(mean.shape)
        if self.family == "gaussian":
            return y
        steps = round(1 / self.bin) if self.bin else 0
        return np.clip(np.round(y * steps) / steps if steps else y, 0, 1)

    def sd(self, p: Values, mean: np.ndarray, fresh: np.ndarray) -> np.ndarray:
        """Of a rating's new noise, before any censoring or rounding."""
        if self.family != "beta":
            return p.noise * np.sqrt(fresh)
        mean, precision = self._beta(p, mean, fresh)
        return np.sqrt(mean * (1 - mean) / (precision + 1))

    def _beta(self, p: Values, mean: Array | np.ndarray, fresh: Array | np.ndarray | float) -> tuple:
        precision = (p.precision + 1) / fresh - 1 if self.persistence else p.precision
        return mean.clip(BETA_MARGIN, 1 - BETA_MARGIN), precision


def log_resemblance(y: Array, mood: Array, rated: Array) -> Array:
    """Eldar & Niv's score of (question, rating, session): a unit Gaussian on the difference of the z-scores."""
    count = rated.sum(axis=1, keepdims=True)

    def z_scores(values: Array) -> Array:
        values = jnp.where(rated, values - values[:, :1], 0)
        centred = jnp.where(rated, values - values.sum(axis=1, keepdims=True) / jnp.maximum(count, 1), 0)
        return centred / jnp.sqrt((centred**2).sum(axis=1, keepdims=True) / jnp.maximum(count - 1, 1) + 1e-30)

    return jnp.where(rated, -0.5 * (z_scores(y) - z_scores(mood)) ** 2 - LOG_ROOT_TAU, 0).sum(axis=1)


def _log_bin(z: Array, half_width: Array, lowest: Array, highest: Array) -> Array:
    # Mirror into the lower tail, where the difference of two probabilities loses no digits.
    z = jnp.where(lowest, z, jnp.where(highest, -z, -jnp.abs(z)))
    upper = log_normal_cdf(z + half_width)
    below = jnp.where(lowest | highest, -60, log_normal_cdf(z - half_width) - upper)
    return upper + jnp.log(-jnp.expm1(jnp.minimum(below, -1e-12)))
