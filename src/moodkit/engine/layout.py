"""Where each parameter sits in a person's vector."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from moodkit.errors import InputError
from moodkit.models.contract import Model, Size, Values
from moodkit.models.parameters import REAL, Parameter
from moodkit.models.response import response_parameters

Key = tuple[str, str]
"""A parameter's name and its question, which is '' if all share it."""


@dataclass(frozen=True)
class Slot:
    parameter: Parameter
    question: str

    @property
    def key(self) -> Key:
        return self.parameter.name, self.question


@dataclass(frozen=True)
class Structure:
    """How the likelihood divides. Part k depends only on the shared parameters and those whose `part` is k."""

    part: np.ndarray
    """For each parameter, its part, or -1 if it is shared."""
    searched: np.ndarray
    """Marks the parameters along which there may be ridges and several peaks."""
    weights: np.ndarray
    """(part, weight): the parameters in which the likelihood is near Gaussian once the others are known."""


@dataclass
class Layout:
    model: Model
    parameters: tuple[Parameter, ...]
    constants: dict[str, float]
    questions: tuple[str, ...]

    @classmethod
    def of(cls, model: Model, size: Size, questions: tuple[str, ...]) -> "Layout":
        parameters = tuple(map(model.adjust, (*model.parameters(size), *response_parameters(model, size))))
        names = [parameter.name for parameter in parameters]
        for name in names:
            if names.count(name) > 1:
                raise InputError(f"'{model}' would have two parameters named '{name}'.")
        constants = {name: value for name, value in model.constants(size).items() if name not in names}
        return cls(model, parameters, constants, questions)

    @classmethod
    def unitless(cls, model: Model, questions: tuple[str, ...]) -> "Layout":
        return cls.of(model, lambda *names: 1.0, questions)

    @cached_property
    def slots(self) -> list[Slot]:
        return [Slot(p, question) for p in self.parameters for question in (self.questions if p.per_question else [""])]

    @property
    def structure(self) -> Structure:
        declared = [slot.parameter for slot in self.slots]
        part = np.array([self.questions.index(s.question) if s.parameter.per_question else -1 for s in self.slots])
        linear = np.array([parameter.range is REAL and not parameter.search for parameter in declared])
        weights = np.array([np.flatnonzero(linear & (part == k)) for k in range(len(self.questions))])
        return Structure(part, np.array([parameter.search for parameter in declared]), weights)

    def values(self, x: np.ndarray) -> dict[Key, np.ndarray]:
        """Parameters and derived quantities in their own units, by (name, question), from vectors on the last axis."""
        found = {slot.key: slot.parameter.value(x[..., k]) for k, slot in enumerate(self.slots)}
        for question in self.questions:
            derived = self.model.derived(self.for_question(found, question))
            found |= {(name, question): np.asarray(value) for name, value in derived.items()}
        return found

    def by_series(self, x: np.ndarray, names: Sequence[str], series: np.ndarray) -> Values:
        """The named per-question parameters, for each of `series`: see `Rows.series`."""
        values = self.values(x)
        return Values(
            **{name: np.stack([values[name, q] for q in self.questions], 1).ravel()[series] for name in names}
        )

    def for_question(self, values: Mapping[Key, Any], question: str) -> Values:
        return Values(**self.constants | {name: v for (name, asked), v in values.items() if asked in ("", question)})
