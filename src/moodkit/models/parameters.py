"""Parameters: their ranges, units and priors."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

import jax.scipy.special
import numpy as np
import scipy.special

from moodkit.errors import InputError


@dataclass(frozen=True)
class Range:
    """A map from the unconstrained scale to a parameter's values, for NumPy and JAX arrays alike."""

    name: str
    constrain: Callable[[Any], Any] = field(compare=False)
    low: float = -math.inf
    high: float = math.inf

    def unconstrain(self, values: np.ndarray) -> np.ndarray:
        """Invert by bisection, so that a range is written in one direction only."""
        if self == REAL:
            return values
        low, high = np.full(np.shape(values), -40.0), np.full(np.shape(values), 40.0)
        for _ in range(64):
            middle = (low + high) / 2
            below = self.constrain(middle) < values
            low, high = np.where(below, middle, low), np.where(below, high, middle)
        return (low + high) / 2


def logistic(x: Any) -> Any:
    xp = x.__array_namespace__()
    return 1 / (1 + xp.exp(-xp.clip(x, -40, 40)))


def _exp(x: Any) -> Any:
    return x.__array_namespace__().exp(x)


def _probit(x: Any) -> Any:
    """A logistic approximation to the normal distribution function."""
    return logistic(0.07056 * x**3 + 1.5976 * x)


REAL = Range("real", lambda x: x)
POSITIVE = Range("log", _exp, 0)
UNIT = Range("logit", logistic, 0, 1)
UNIT_PROBIT = Range("probit", _probit, 0, 1)


def uniform(low: float, high: float) -> Range:
    """A range over which a standard Normal prior is flat."""

    def constrain(x: Any) -> Any:
        return low + (high - low) * (jax.scipy.special if isinstance(x, jax.Array) else scipy.special).ndtr(x)

    return Range(f"probit of {low:g} to {high:g}", constrain, low, high)


def log_uniform(low: float, high: float) -> Range:
    flat = uniform(math.log(low), math.log(high))
    return Range(f"probit of ln {low:g} to ln {high:g}", lambda x: _exp(flat.constrain(x)), low, high)


@dataclass(frozen=True)
class Prior:
    """Beliefs on the unconstrained scale.

    The population's centre is Normal(`mean`, `sd`), and so is a person who is fitted alone.
    The SD between people is half-Normal with scale `spread`, or exponential with that mean.
    """

    mean: float = 0.0
    sd: float = 1.0
    spread: float = 1.0
    spread_family: Literal["half-normal", "exponential"] = "half-normal"

    def __post_init__(self) -> None:
        if not (math.isfinite(self.mean) and 0 < self.sd < math.inf and 0 < self.spread < math.inf):
            raise InputError("A prior needs a finite mean, and an SD and a spread above 0.")
        if self.spread_family not in ("half-normal", "exponential"):
            raise InputError(f"A spread is half-normal or exponential, not '{self.spread_family}'.")


@dataclass(frozen=True)
class Parameter:
    """One number for each person: `unit * range.constrain(x)`, where x is Normal over people."""

    name: str
    meaning: str
    prior: Prior = Prior()
    range: Range = REAL
    unit: float = 1.0
    """Makes x free of the data's units, so that the prior can be too."""
    per_question: bool = False
    search: bool = False
    """The likelihood may have several peaks along it, so optimisers start all over its range."""
    deviation: str = ""
    """Deviations that share this label are centred on 0 and have one spread."""
    geometric: bool = False
    """A person's draws are averaged as logarithms."""
    looks: tuple[float, ...] = ()
    """Where optimisers look again from their best start, in SDs of the prior. NaN leaves it where it is."""

    @property
    def spread_unit(self) -> float:
        """A weight's unconstrained scale is its own, so its spread is reported in its own units too."""
        return self.unit if self.range == REAL else 1.0

    def value(self, x: Any) -> Any:
        return self.unit * self.range.constrain(x)

    def position(self, value: Any) -> np.ndarray:
        """The x that has this value."""
        return self.range.unconstrain(np.asarray(value) / self.unit)


def baseline() -> Parameter:
    return Parameter("baseline", "mood when nothing has happened", Prior(0.5, 0.3, 0.25), per_question=True)


def weight(name: str, meaning: str, size: float = 1.0, sd: float = 0.25) -> Parameter:
    """The effect on ratings of something whose typical magnitude is `size`."""
    return Parameter(name, meaning, Prior(0, sd, sd / 2), unit=1 / size, per_question=True)


def rate(name: str, meaning: str, *, per_question: bool = False, mean: float = 0.0, spread: float = 1.0) -> Parameter:
    """A learning rate or forgetting factor, between 0 and 1."""
    return Parameter(name, meaning, Prior(mean, 1.5, spread), UNIT, per_question=per_question, search=True)
