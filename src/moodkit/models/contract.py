"""What a model declares. Likelihood, gradients, simulation and latent signals all follow from it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from moodkit.data.study import Study
from moodkit.models.overrides import FIX, PRIOR, fixed_value
from moodkit.models.parameters import Parameter
from moodkit.options import Configurable, option

State = dict[str, Any]
Size = Callable[..., float]
"""The typical magnitude of the named columns in the study."""


class Values(SimpleNamespace):
    """Parameter values by name: `p.gamma` or `p["gamma"]`."""

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]

    def at(self, index: Any) -> "Values":
        return Values(**{name: values[index] for name, values in vars(self).items()})


@dataclass(frozen=True)
class Column:
    """A numeric column that a model reads. Empty cells arrive as 0; see `Trial.has`."""

    name: str
    meaning: str
    optional: bool = False
    signed: bool = False
    """If it holds only 0 and 1, read these as -1 and +1."""


class Trial:
    """One trial's columns by name, as in `trial.outcome`.

    Besides the model's columns there are `drift`, the drift of ratings so far; `since`, the trials since this
    question was last asked; and, with labelled options, `options` and `choice` as indices into a `table`.
    """

    def __init__(self, fields: Mapping[str, Any], n_labels: int) -> None:
        self._fields, self._n_labels = fields, n_labels

    def __getitem__(self, name: str) -> Any:
        return self._fields[name]

    def __getattr__(self, name: str) -> Any:
        if name not in self._fields:
            raise AttributeError(f"The trial has no column '{name}'. Declare it in the model's `columns`.")
        return self._fields[name]

    def __contains__(self, name: str) -> bool:
        return name in self._fields

    def has(self, name: str) -> Array:
        """Whether the cell was filled in."""
        return self._fields[f"has {name}"] > 0

    @property
    def options(self) -> list[Array]:
        return [self._fields[name] for name in option_columns(self._fields)]

    def table(self, value: Any = 0.0) -> Array:
        """One entry for each option label, to use with `lookup` and `add_at`."""
        return jnp.zeros((self._n_labels, *self.drift.shape), self.drift.dtype) + value


def option_columns(available: Collection[str]) -> list[str]:
    return numbered("option", available)


def numbered(stem: str, available: Collection[str]) -> list[str]:
    """`stem_1`, `stem_2` and so on, as far as they go."""
    names: list[str] = []
    while f"{stem}_{len(names) + 1}" in available:
        names.append(f"{stem}_{len(names) + 1}")
    return names


def lookup(table: Array, index: Array) -> Array:
    """`table[index]` for every person. Selecting is far quicker than gathering."""
    if _for_all(table, index):
        return jnp.where(_held(table, index), table[_place(table, index)], 0)
    return jnp.sum(jnp.where(_entries(table) == index, table, 0), axis=0)


def add_at(table: Array, index: Array, change: Array) -> Array:
    """The table after `table[index] += change` for every person."""
    if _for_all(table, index):
        place = _place(table, index)
        changed = table[place] + jnp.where(_held(table, index), change, 0)
        return jax.lax.dynamic_update_index_in_dim(table, changed, place, 0)
    return table + jnp.where(_entries(table) == index, change, 0)


def _for_all(table: Array, index: Array) -> bool:
    """Many parameter vectors are being tried on one session's trials."""
    return jnp.size(index) == 1 < table.shape[-1]


def _held(table: Array, index: Array) -> Array:
    return (index >= 0) & (index < len(table))


def _place(table: Array, index: Array) -> Array:
    return jnp.clip(jnp.reshape(index, ()), 0, len(table) - 1).astype(jnp.uint32)


def _entries(table: Array) -> Array:
    return jnp.arange(len(table), dtype=table.dtype).reshape(-1, *[1] * (table.ndim - 1))


class Model(Configurable):
    """A theory of mood, written for one person and one question with elementwise `jax.numpy`.

    On each trial the person chooses, the state is updated, and a rating, if one is asked for, has the mean
    `link(mood + drift)`. Every value is an array with one entry a person, so use `jnp.where` for `if`.
    """

    source: ClassVar[str] = ""
    """As cited in a sentence."""
    citation: ClassVar[str] = ""
    paper: ClassVar[dict[str, Any]] = {}
    """The options that `published=true` sets."""
    labelled: ClassVar[bool] = False
    """Reads `option_1`, `option_2`, ... and `choice`, the label that was chosen."""
    contextual: ClassVar[bool] = False
    """A label has another entry in a `table` for each set of options that it is offered in."""
    ratings_optional: ClassVar[bool] = False
    """Without ratings, fit the choices alone."""
    cohort: ClassVar[dict[str, tuple[float, float]]] = {}
    """See `typical`."""
    drift_sd: ClassVar[float] = 0.25
    """Prior SD of the drift over a whole session, before the link."""

    response = option(
        "censored", "the distribution of a rating; none fits the choices alone", "gaussian", "beta", "none"
    )
    persistence = option(True, "what the model missed at the previous rating lingers")
    drift = option("trial", "what ratings drift along", "none", "block", "time", "time+block-time")
    published = option(False, "the paper's own response, drift, priors and timing")

    def __init__(self, **given: Any) -> None:
        """Besides its options, any model takes `fix.NAME` and `prior.NAME`."""
        own = {key: str(value).strip() for key, value in given.items() if key.startswith((FIX, PRIOR))}
        super().__init__(**{key: value for key, value in given.items() if key not in own})
        self.given |= own
        self.fixed = {key.removeprefix(FIX): fixed_value(text) for key, text in own.items() if key.startswith(FIX)}
        self.priors = {key.removeprefix(PRIOR): text for key, text in own.items() if key.startswith(PRIOR)}

    def implied(self) -> dict[str, Any]:
        return self.paper if self.given.get("published") else {}

    def columns(self, available: Collection[str]) -> Sequence[Column]:
        """The numeric columns to read, given those that the study has."""
        raise NotImplementedError("columns")

    def parameters(self, size: Size) -> Sequence[Parameter]:
        """The model's own parameters. The response layer adds those for drift and noise."""
        raise NotImplementedError("parameters")

    def start(self, p: Values, trial: Trial) -> State:
        """The state before the first trial. Entries whose names do not begin with _ are latent signals."""
        raise NotImplementedError("start")

    def choose(self, p: Values, state: State, trial: Trial) -> Sequence[Array]:
        """The logit of each option, if `choice_column` names one."""
        raise NotImplementedError("choose")

    def update(self, p: Values, state: State, trial: Trial) -> State:
        """The state after this trial's choice and outcome."""
        raise NotImplementedError("update")

    def mood(self, p: Values, state: State) -> Array:
        """The mean rating, before drift and link."""
        return state["mood"]

    def link(self, mood: Array) -> Array:
        """From mood to the 0-1 scale."""
        return mood

    @property
    def choice_column(self) -> str | None:
        """The column that `choose` predicts: `choice`, or one that counts options from 0."""
        return "choice" if self.labelled else None

    def missing(self, available: Collection[str]) -> list[str]:
        """The columns that the model needs and these lack."""
        needed = [column.name for column in self.columns(available) if not column.optional]
        needed += ["option_1", "option_2", "choice"] * self.labelled + list(self.fixed_by_column.values())
        return [name for name in needed if name not in available]

    @property
    def fixed_by_column(self) -> dict[str, str]:
        return {name: value for name, value in self.fixed.items() if isinstance(value, str)}

    def suited(self, study: Study) -> tuple["Model", list[str]]:
        """The variant for this study, and notes that say why."""
        if self.ratings_optional and self.response != "none" and study.trials["rating"].isna().all():
            return self.changed(response="none"), ["There are no ratings, so the choices were fitted alone."]
        return self, []

    def for_simulation(self, available: Collection[str]) -> "Model":
        """The variant that plays a task with these columns. One that makes no choices picks at random."""
        return self.changed(response="censored") if self.response == "none" else self

    def prepare(self, study: Study, columns: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Further columns, worked out once from the recorded ones. Empty cells are NaN here."""
        return {}

    def typical(self, parameter: Parameter, question: str) -> tuple[float, float]:
        """The centre and spread of simulated people, on the unconstrained scale."""
        return self.cohort.get(parameter.name, (parameter.prior.mean, parameter.prior.spread / 2))

    def constants(self, size: Size) -> dict[str, float]:
        """Values to put in `p` that are not fitted."""
        return {}

    def derived(self, p: Values) -> dict[str, Any]:
        """Functions of the parameters to report beside them."""
        return {}

    def adjust(self, parameter: Parameter) -> Parameter:
        """Change any parameter, the response layer's included."""
        return parameter

    def inspect(self, study: Study, columns: Mapping[str, np.ndarray]) -> list[str]:
        """Refuse impossible rows with `study.refuse`, and return cautions for the report."""
        return []

    def skipped(self, columns: Mapping[str, np.ndarray]) -> Any:
        """Which rows to treat as if they had never happened."""
        return False

    def beta_ratings(self, ratings: np.ndarray, n_participants: int) -> np.ndarray:
        """Ratings moved off the ends of the scale, where a Beta density cannot score them."""
        return np.clip(ratings, 0.005, 0.995)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) | {"given": 0} == vars(self) | {"given": 0}

    def __hash__(self) -> int:
        return hash((type(self), *self.options.values()))
