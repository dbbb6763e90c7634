"""The rating scale."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from moodkit.errors import InputError

USUAL = ((1, 5, 1), (1, 7, 1), (-1, 1), (0, 10), (-5, 5), (-10, 10), (0, 100), (-50, 50), (-100, 100), (0, 1000))


@dataclass(frozen=True)
class Scale:
    low: float = 0.0
    high: float = 1.0
    step: float | None = None

    @classmethod
    def parse(cls, given: "str | Sequence[float] | Scale") -> "Scale":
        if isinstance(given, Scale):
            return given
        try:
            low, high, *step = map(float, given.split(":") if isinstance(given, str) else given)
            scale = cls(low, high, *step)
        except (TypeError, ValueError):
            raise InputError(f"Write the scale as LOW:HIGH or LOW:HIGH:STEP, not '{given}'.") from None
        if not -math.inf < low < high < math.inf:
            raise InputError(f"The scale's low end must be below its high end, not {low:g}:{high:g}.")
        if step and not (0 < step[0] <= high - low and math.isclose(1 / scale.bin, round(1 / scale.bin), rel_tol=1e-3)):
            raise InputError(f"A step of {step[0]:g} does not divide the scale {low:g}:{high:g}.")
        return scale

    @property
    def bin(self) -> float:
        """The width of one step on 0-1, or 0 for a slider."""
        return (self.step or 0.0) / (self.high - self.low)

    def __str__(self) -> str:
        return ":".join(f"{part:g}" for part in (self.low, self.high, self.step) if part is not None)


def likely_scale(lowest: float, highest: float, whole: bool) -> Scale:
    """The tightest common scale that holds these ratings."""
    fitting = (Scale(*ends) for ends in USUAL if ends[0] <= lowest and highest <= ends[1] and (whole or len(ends) == 2))
    return next(fitting, Scale(math.floor(lowest), math.floor(highest) + (highest % 1 > 0 or highest == lowest)))
