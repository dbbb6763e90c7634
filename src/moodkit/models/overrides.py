"""A user's own priors and fixed values, in the parameters' own units."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from moodkit.data.table import column_key
from moodkit.errors import InputError
from moodkit.models.parameters import Parameter, Prior, uniform

Belief = str | Sequence[float | str]
"""(typical, SD), (typical, SD, spread) or ("uniform", low, high); or the same as text, joined by colons."""
FIX, PRIOR = "fix.", "prior."


def as_options(fix: Mapping[str, float | str] | None, priors: Mapping[str, Belief] | None) -> dict[str, str]:
    if not all(isinstance(given or {}, Mapping) for given in (fix, priors)):
        raise InputError("fix and priors are dictionaries, by the parameters' names.")
    return {f"{FIX}{name}": str(value) for name, value in (fix or {}).items()} | {
        f"{PRIOR}{name}": ":".join(map(str, np.atleast_1d(belief))) for name, belief in (priors or {}).items()
    }


def fixed_value(text: Any) -> float | str:
    """A number, or the name of the column that holds each session's value."""
    try:
        return float(text)
    except ValueError:
        return column_key(text)


def ends(parameter: Parameter) -> tuple[float, float]:
    return parameter.unit * parameter.range.low, parameter.unit * parameter.range.high


def allowed(parameter: Parameter, values: Any) -> Any:
    low, high = ends(parameter)
    return np.isfinite(values) & (low <= values) & (values <= high)


def with_prior(parameter: Parameter, text: str) -> Parameter:
    (low, high), words = ends(parameter), [word.strip().lower() for word in text.split(":")]
    flat = words[0] == "uniform"
    try:
        first, second, *spread = map(float, words[flat:])
        readable = len(spread) <= (not flat)
    except ValueError:
        readable = False
    if not readable:
        raise InputError(f"Write the prior of {parameter.name} as TYPICAL:SD[:SPREAD] or uniform:LOW:HIGH, not {text}.")
    if flat and low <= first < second <= high and math.isfinite(second - first):
        return replace(parameter, prior=Prior(0, 1, 0.75), range=uniform(first, second), unit=1.0)
    if flat or not low < first < high:
        raise InputError(f"The prior of {parameter.name} must lie inside {low:g} to {high:g}, and {text} does not.")
    mean = float(parameter.position(first))
    prior = replace(parameter.prior, mean=mean, sd=second / parameter.spread_unit)
    return replace(parameter, prior=replace(prior, spread=spread[0] / parameter.spread_unit) if spread else prior)
