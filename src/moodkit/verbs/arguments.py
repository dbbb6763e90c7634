"""Checks on what the verbs are given."""

from numbers import Integral
from typing import Any

from moodkit.data.reading import Source, read
from moodkit.data.study import Study
from moodkit.errors import InputError


def as_study(data: Study | Source) -> Study:
    return data if isinstance(data, Study) else read(data)


def whole(name: str, value: Any, least: int, most: int = 2**63 - 1) -> int:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        limit = f"from {least} to {most:,}" if most < 2**63 - 1 else f"of at least {least}"
        raise InputError(f"{name} must be a whole number {limit}, not {value!r}.")
    return int(value)
