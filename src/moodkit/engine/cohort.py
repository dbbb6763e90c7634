"""Draw simulated people's parameters from a population."""

from collections.abc import Mapping, Sequence

import numpy as np

from moodkit.engine.layout import Layout, Slot
from moodkit.errors import InputError, suggest
from moodkit.models.overrides import allowed, ends

Wanted = float | Sequence[float]
"""One value for everyone, or the typical value and the spread."""


def draw_people(
    rng: np.random.Generator, n: int, wanted: Mapping[str, Wanted], layout: Layout, sessions: int = 1, icc: float = 1.0
) -> np.ndarray:
    """(session, parameter) on the unconstrained scale. A person's sessions share `icc` of the variance."""
    names = [slot.names for slot in layout.slots]
    for name in wanted:
        if not any(name in pair for pair in names):
            known = [parameter.name for parameter in layout.parameters]
            raise InputError(f"'{layout.model}' has no parameter '{name}'. {suggest(name, known)}")
    population = [
        _from_units(slot, wanted.get(own, wanted.get(name)))
        if own in wanted or name in wanted
        else layout.model.typical(slot.parameter, slot.question)
        for slot, (own, name) in zip(layout.slots, names, strict=True)
    ]
    centre, spread = np.array(population).T
    noise = np.repeat(rng.standard_normal((n, len(centre))), sessions, axis=0)
    if sessions > 1:
        noise = np.sqrt(icc) * noise + np.sqrt(1 - icc) * rng.standard_normal(noise.shape)
    return centre + spread * noise


def slopes(effects: Mapping[str, float], layout: Layout) -> np.ndarray:
    """For each parameter, from effects as a fit reports them."""
    found = np.zeros(len(layout.slots))
    for name, effect in effects.items():
        own = [name in slot.names for slot in layout.slots]
        if not any(own):
            raise InputError(f"'{layout.model}' has no parameter '{name}' for an effect.")
        try:
            found[own] = np.asarray_chkfinite(effect, float)
        except (TypeError, ValueError):
            raise InputError(f"The effect on {name} is a number, not {effect!r}.") from None
    return found / [slot.parameter.spread_unit for slot in layout.slots]


def _from_units(slot: Slot, given: Wanted | None) -> tuple[float, float]:
    parameter = slot.parameter
    try:
        typical, spread = np.array((given, 0) if np.ndim(given) == 0 else given, float)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        raise InputError(f"Give {parameter.name} a number, or a typical value and a spread; not {given!r}.") from None
    low, high = ends(parameter)
    if not (allowed(parameter, typical) and 0 <= spread < np.inf):
        raise InputError(f"{parameter.name} lies from {low:g} to {high:g}, with a spread of 0 or more; not {given}.")
    return float(parameter.position(typical)), spread / parameter.spread_unit
