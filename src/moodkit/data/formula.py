"""Formulas such as `gamma + w_rpe ~ drug * bdi`. Their text is parsed, and never evaluated."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from moodkit.data.table import column_key
from moodkit.errors import InputError, suggest
from moodkit.wording import names_of

LONGEST, MOST_PRODUCTS, MOST_COLUMNS = 1000, 6, 100
CALL = re.compile(r"(C|factor|scale)\(\s*`?([^`(),]+?)`?\s*(?:,\s*['\"]?([^'\"()]+?)['\"]?\s*)?\)")
ALLOWED = "A formula holds column names, + - * : and brackets, scale(NAME), C(NAME) and C(NAME, 'reference level')."


@dataclass(frozen=True)
class Variable:
    column: str
    call: str = ""
    reference: str | None = None

    def __str__(self) -> str:
        return f"scale({self.column})" if self.call == "scale" else self.column


@dataclass(frozen=True)
class Formula:
    text: str
    parameters: tuple[str, ...]
    """Those that it applies to, as `name` or `question.name`. All, if there are none."""
    terms: tuple[tuple[Variable, ...], ...]

    @property
    def variables(self) -> list[Variable]:
        return list(dict.fromkeys(variable for term in self.terms for variable in term))

    def chosen(self, keys: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
        """Of these (name, question)."""
        names = list(map(names_of, keys))
        for name in self.parameters:
            if not any(name in pair for pair in names):
                raise InputError(f"There is no parameter '{name}'. {suggest(name, dict.fromkeys(dict(keys)))}")
        return [
            key for key, pair in zip(keys, names, strict=True) if not self.parameters or {*pair} & {*self.parameters}
        ]

    def matrix(self, values: dict[Variable, np.ndarray]) -> pd.DataFrame:
        """A column for each effect, without the intercept."""
        from formulaic import model_matrix

        # Formulaic sees only names of our own making.
        data: dict[str, Any] = {}
        names: dict[str, str] = {}
        for k, variable in enumerate(self.variables):
            data[f"v{k}"], levels = _coded(variable, values[variable])
            names |= {f"v{k}": str(variable)} | {f"L{j}v{k}": level for j, level in enumerate(levels)}
            if levels:
                data[f"v{k}"] = pd.Categorical.from_codes(data[f"v{k}"], [f"L{j}v{k}" for j in range(len(levels))])
        safe = " + ".join(":".join(f"v{self.variables.index(one)}" for one in term) for term in self.terms)
        table = pd.DataFrame(model_matrix(safe, pd.DataFrame(data), context={})).iloc[:, 1:].astype(float)
        table = table.rename(columns=lambda name: re.sub(r"(?:T\.)?((L\d+)?v\d+)", lambda own: names[own[1]], name))
        _require_full_rank(table)
        return table


def _coded(variable: Variable, values: np.ndarray) -> tuple[np.ndarray, list[str]]:
    levels = sorted(set(values))
    if len(levels) < 2:
        raise InputError(f"'{variable.column}' is the same for everyone who is analysed, so it can have no effect.")
    if values.dtype != object:
        return (values - values.mean()) / values.std(ddof=1) if variable.call == "scale" else values, []
    if len(levels) > min(MOST_COLUMNS, len(values) / 2):
        raise InputError(f"'{variable.column}' has {len(levels):,} categories, too many for {len(values):,} rows.")
    if (first := variable.reference) is not None:
        if first.lower() not in map(str.lower, levels):
            raise InputError(f"'{variable.column}' has no level '{first}'. {suggest(first, levels)}")
        levels.sort(key=lambda level: level.lower() != first.lower())
    return pd.Index(levels).get_indexer(values), levels


def _require_full_rank(table: pd.DataFrame) -> None:
    if table.shape[1] > min(MOST_COLUMNS, len(table) - 3):
        raise InputError(f"The formula has {table.shape[1]} effects, too many for {len(table):,} rows.")
    centred = (table - table.mean()).to_numpy()
    own = np.abs(np.linalg.qr(centred).R.diagonal()) > 1e-7 * np.linalg.norm(centred, axis=0)
    if not own.all():
        raise InputError(f"'{table.columns[own.argmin()]}' follows from the formula's other terms. Leave one out.")


def parse(given: str | Sequence[str] | None) -> list[Formula]:
    """Several formulas come as a list, or joined by semicolons."""
    texts = [given] if isinstance(given, str) else given or []
    return [_formula(text.strip()) for joined in texts for text in str(joined).split(";") if text.strip()]


def _formula(text: str) -> Formula:
    from formulaic.parser import DefaultFormulaParser

    left, _, right = text.rpartition("~")
    powers = re.findall(r"(?:\*\*|\^)\s*(\S?\d*)", right)
    if len(text) > LONGEST or len(re.findall(r"\*+|\)\s*:|/", right)) > MOST_PRODUCTS or powers not in ([], ["2"]):
        raise InputError(f"A formula is limited to {LONGEST:,} characters, {MOST_PRODUCTS} products and one square.")
    try:
        terms = list(DefaultFormulaParser(include_intercept=False).get_terms(right).root)
    except Exception:  # The parser raises many kinds.
        raise InputError(f"Cannot read the formula '{text}'. {ALLOWED}") from None
    if not all(hasattr(term, "factors") for term in terms):
        raise InputError(f"Sessions are nested in people without being asked, so leave out the | in '{text}'.")
    found = tuple(tuple(map(_variable, term.factors)) for term in terms if str(term) != "1")
    if not found:
        raise InputError(f"The formula '{text}' names no predictor.")
    return Formula(text, tuple(filter(None, re.split(r"\s*[+,]\s*", left.strip()))), found)


def _variable(factor: Any) -> Variable:
    text, kind = factor.expr, factor.eval_method.value
    if kind == "lookup":
        return Variable(column_key(text))
    if not (call := CALL.fullmatch(text)):
        raise InputError(f"'{text}' cannot stand in a formula. {ALLOWED}")
    return Variable(column_key(call[2]), call[1], call[3])
