"""Checks on what the verbs are given."""

from numbers import Integral
from typing import Any

from moodkit.data.reading import Source, read
from moodkit.data.study import Study
from moodkit.engine.problem import Screen
from moodkit.errors import InputError


def as_study(data: Study | Source) -> Study:
    return data if isinstance(data, Study) else read(data)


def screen_of(min_sd: float, unaided: bool = False) -> Screen:
    if not 0 <= min_sd < 1:
        raise InputError(f"min_sd is an SD on the 0-1 scale, not {min_sd}.")
    return Screen(min_sd, unaided)


def whole(name: str, value: Any, least: int, most: int = 2**63 - 1) -> int:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        limit = f"from {least} to {most:,}" if most < 2**63 - 1 else f"of at least {least}"
        raise InputError(f"{name} must be a whole number {limit}, not {value!r}.")
    return int(value)
