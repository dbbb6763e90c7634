"""Where each parameter sits in a person's vector."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from moodkit.errors import InputError, suggest
from moodkit.models.contract import Model, Size, Values
from moodkit.models.overrides import allowed, ends, with_prior
from moodkit.models.parameters import REAL, Parameter
from moodkit.models.response import response_parameters
from moodkit.wording import names_of

Key = tuple[str, str]
"""A parameter's name and its question, which is '' if all share it."""


@dataclass(frozen=True)
class Slot:
    parameter: Parameter
    question: str

    @property
    def key(self) -> Key:
        return self.parameter.name, self.question

    @property
    def names(self) -> tuple[str, str]:
        return names_of(self.key)


@dataclass(frozen=True)
class Structure:
    """How the likelihood divides. Part k depends only on the shared parameters and those whose `part` is k."""

    part: np.ndarray
    """For each parameter, its part, or -1 if it is shared."""
    searched: np.ndarray
    """Marks the parameters along which there may be ridges and several peaks."""
    weights: np.ndarray
    """(part, weight): the parameters in which the likelihood is near Gaussian once the others are known."""
    whole: bool = False
    """No parameter belongs to a question, so the whole likelihood counts as one part."""


@dataclass
class Layout:
    model: Model
    parameters: tuple[Parameter, ...]
    constants: dict[str, float]
    """Fixed parameters are among them: as NaN, if a column holds their values."""
    questions: tuple[str, ...]
    declared: tuple[Parameter, ...]
    """All parameters, the fixed ones too."""

    @classmethod
    def of(cls, model: Model, size: Size, questions: tuple[str, ...]) -> "Layout":
        if model.response == "none" and not model.choice_column:
            raise InputError(f"'{model.name}' makes no choices here, so response=none would leave nothing to fit.")
        declared = tuple(map(model.adjust, (*model.parameters(size), *response_parameters(model, size))))
        _check_names(model, [parameter.name for parameter in declared])
        free, held = [], {}
        for parameter in declared:
            if parameter.name in model.fixed:
                held[parameter.name] = _held(parameter, model.fixed[parameter.name])
            elif parameter.per_question and model.response == "none":
                held[parameter.name] = float(parameter.value(np.array(model.typical(parameter, "")[0])))
            else:
                prior = model.priors.get(parameter.name)
                free.append(parameter if prior is None else with_prior(parameter, prior))
        if not free:
            raise InputError(f"'{model}' has no parameter left to estimate.")
        constants = {name: v for name, v in model.constants(size).items() if name not in [p.name for p in declared]}
        return cls(model, tuple(free), constants | held, questions, declared)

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
        linear = np.array([parameter.range == REAL and not parameter.search for parameter in declared])
        weights = np.array([np.flatnonzero(linear & (part == k)) for k in range(len(self.questions))])
        searched = np.array([parameter.search for parameter in declared])
        if (part < 0).all():
            return Structure(0 * part, searched, weights[:1], whole=True)
        return Structure(part, searched, weights)

    def is_own(self, key: Key) -> bool:
        """Whether this quantity belongs to a question's ratings."""
        return key[0] in self._own

    @cached_property
    def _own(self) -> set[str]:
        own = {parameter.name for parameter in self.parameters if parameter.per_question}
        return own | (self._derivable() - self._derivable(own))

    def _derivable(self, unknown: Collection[str] = ()) -> set[str]:
        values = {p.name: p.value(np.array([np.nan if p.name in unknown else 0.3])) for p in self.parameters}
        derived = self.model.derived(Values(**self.constants | values))
        return {name for name, value in derived.items() if np.ndim(value) and not np.isnan(value).any()}

    def values(self, x: np.ndarray) -> dict[Key, np.ndarray]:
        """Parameters and derived quantities in their own units, by (name, question), from vectors on the last axis."""
        found = {slot.key: slot.parameter.value(x[..., k]) for k, slot in enumerate(self.slots)}
        derivable = self._derivable()
        for question in self.questions:
            for name, value in self.model.derived(self.for_question(found, question)).items():
                if name in derivable:
                    found[name, question if name in self._own else ""] = np.asarray(value)
        return found

    def vectors(self, values: Mapping[Key, Any]) -> np.ndarray:
        """The inverse of `values`."""
        return np.stack([slot.parameter.position(values[slot.key]) for slot in self.slots], axis=-1)

    def by_series(self, x: np.ndarray, names: Sequence[str], series: np.ndarray) -> Values:
        """The named per-question parameters, for each of `series`: see `Rows.series`."""
        values = {(name, q): np.full(len(x), value) for name, value in self.constants.items() for q in self.questions}
        values |= self.values(x)
        return Values(
            **{name: np.stack([values[name, q] for q in self.questions], 1).ravel()[series] for name in names}
        )

    def for_question(self, values: Mapping[Key, Any], question: str) -> Values:
        return Values(**self.constants | {name: v for (name, asked), v in values.items() if asked in ("", question)})


def _check_names(model: Model, names: list[str]) -> None:
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"'{model}' would have two parameters named '{name}'.")
    for name in (*model.fixed, *model.priors):
        if name not in names:
            raise InputError(f"'{model.name}' has no parameter '{name}' here. {suggest(name, names)}")
        if name in model.fixed and name in model.priors:
            raise InputError(f"'{name}' is fixed, so it cannot also have a prior.")


def _held(parameter: Parameter, value: float | str) -> float:
    scatter = parameter.name in ("noise", "precision")
    if isinstance(value, str):
        if scatter or parameter.name == "persistence":
            raise InputError(f"{parameter.name} can be fixed at a number, but not by a column.")
        return np.nan
    if not allowed(parameter, value) or (scatter and value == 0):
        low, high = ends(parameter)
        raise InputError(f"{parameter.name} lies between {low:g} and {high:g}, and cannot be fixed at {value:g}.")
    return value
