"""Where each parameter sits in a person's vector."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from moodkit.errors import InputError
from moodkit.models.contract import Model, Size, Values
from moodkit.models.parameters import Parameter
from moodkit.models.response import response_parameters


@dataclass(frozen=True)
class Slot:
    parameter: Parameter
    question: str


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

    @cached_property
    def slots(self) -> list[Slot]:
        return [Slot(p, question) for p in self.parameters for question in (self.questions if p.per_question else [""])]

    @property
    def prior_mean(self) -> np.ndarray:
        return np.array([slot.parameter.prior.mean for slot in self.slots], float)

    @property
    def prior_sd(self) -> np.ndarray:
        return np.array([slot.parameter.prior.sd for slot in self.slots], float)

    def values(self, x: np.ndarray) -> dict[tuple[str, str], np.ndarray]:
        """Parameters and derived quantities in their own units, by (name, question), from vectors on the last axis."""
        found = {(s.parameter.name, s.question): s.parameter.value(x[..., k]) for k, s in enumerate(self.slots)}
        for question in self.questions:
            derived = self.model.derived(self.for_question(found, question))
            found |= {(name, question): np.asarray(value) for name, value in derived.items()}
        return found

    def for_question(self, values: Mapping[tuple[str, str], Any], question: str) -> Values:
        return Values(**self.constants | {name: v for (name, asked), v in values.items() if asked in ("", question)})
