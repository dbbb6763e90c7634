"""Where simulated people's parameters come from: ranges, a fit, or a population."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from moodkit.engine.cohort import Wanted, draw_people
from moodkit.engine.layout import Layout, Slot
from moodkit.errors import InputError, suggest
from moodkit.models.contract import Model
from moodkit.models.overrides import allowed, ends

Ranges = Mapping[str, Sequence[float]]


@dataclass(frozen=True)
class Source:
    """Everything is by `name` or `question.name`. A range comes first, then a population, then the fitted people."""

    ranges: Ranges = field(default_factory=dict)
    wanted: Mapping[str, Wanted] = field(default_factory=dict)
    fitted: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Arrays with an entry for each real person. Whole people are resampled, which keeps their correlations."""

    def check(self, models: Sequence[Model], questions: tuple[str, ...]) -> None:
        slots = [slot for model in models for slot in Layout.unitless(model, questions).slots]
        for name in (*self.ranges, *self.wanted):
            if not any(name in slot.names for slot in slots):
                known = dict.fromkeys(slot.parameter.name for slot in slots)
                raise InputError(f"No model here has a parameter '{name}'. {suggest(name, known)}")

    def draw(self, seed: Sequence[int], n: int, layout: Layout) -> np.ndarray:
        rng, own = np.random.default_rng(seed), {name for slot in layout.slots for name in slot.names}
        x = draw_people(rng, n, {name: value for name, value in self.wanted.items() if name in own}, layout)
        person, shares = rng.random(n), rng.random(x.shape).T
        for k, slot in enumerate(layout.slots):
            if name := _among(slot, self.ranges):
                low, high = _range(slot, self.ranges[name])
                x[:, k] = slot.parameter.position(low + (high - low) * shares[k])
            elif (name := _among(slot, self.fitted)) and not _among(slot, self.wanted):
                values = self.fitted[name][(person * len(self.fitted[name])).astype(int)]
                x[:, k] = np.where(np.isnan(values), x[:, k], slot.parameter.position(values))
        return x


def _among(slot: Slot, given: Mapping[str, object]) -> str | None:
    return next((name for name in slot.names if name in given), None)


def _range(slot: Slot, given: Sequence[float]) -> tuple[float, float]:
    parameter = slot.parameter
    try:
        low, high = np.array(given, float)
    except (TypeError, ValueError):
        raise InputError(f"Write the range of {parameter.name} as two numbers, low and high; not {given!r}.") from None
    if not (low <= high and allowed(parameter, np.array([low, high])).all()):
        limits = "{:g} to {:g}".format(*ends(parameter))
        raise InputError(f"The range of {parameter.name} runs upwards within {limits}; {low:g} to {high:g} does not.")
    return low, high
