"""Estimates in the parameters' own units: the tables of people and of the group, and the labelled draws."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import ndtri

from moodkit.data.study import KEYS
from moodkit.engine.layout import Key, Layout
from moodkit.engine.problem import OK, Problem
from moodkit.engine.runtime import in_parallel
from moodkit.inference.diagnostics import rhat_and_ess
from moodkit.inference.hierarchy import Grouping, Hierarchy
from moodkit.inference.methods import Estimates
from moodkit.inference.setup import hierarchy_of

NUMBERS = ["estimate", "sd", "lower", "upper", "rhat", "ess"]
PEOPLE_AT_ONCE = 32
OF_TRAITS = ("state_spread", "trait_spread", "latent_icc")
Entry = tuple[str, str, str]
REACH = ndtri(0.975) * np.array([[-1], [1]])


@dataclass
class Labelled:
    """Draws in the parameters' own units, by (name, question)."""

    people: dict[Key, np.ndarray]
    """(chain, draw, session)"""
    group: dict[tuple[str, str, str], np.ndarray]
    """(chain, draw), by (name, question, statistic)."""
    effects: dict[tuple[str, str, str], np.ndarray]
    """(chain, draw), by (name, question, term)."""


@np.errstate(all="ignore")
def label(problem: Problem, found: Estimates, grouping: Grouping | None = None) -> Labelled:
    people = {key: draws.copy() for key, draws in problem.layout.values(found.people).items()}
    for key, draws in people.items():
        draws[..., _left_out(problem, key)] = np.nan
    hierarchy = hierarchy_of(problem.likelihood, grouping or Grouping())
    if found.states is None or hierarchy.grouping.held is not None:
        return Labelled(people, {}, {})
    parts = _group_values, _effects
    return Labelled(people, *(dict(part(problem.layout, hierarchy, found.states)) for part in parts))


def _left_out(problem: Problem, key: Key) -> np.ndarray:
    layout, status = problem.layout, problem.status[problem.fitted]
    return status[:, layout.questions.index(key[1])] != OK if layout.is_own(key) else np.zeros(len(status), bool)


def _group_values(layout: Layout, hierarchy: Hierarchy, states: np.ndarray) -> Iterator[tuple[Entry, np.ndarray]]:
    variances, slots = (
        hierarchy.variances(states),
        {slot.key: (k, slot.parameter) for k, slot in enumerate(layout.slots)},
    )
    for (name, question), typical in layout.values(hierarchy.centre(states)).items():
        k, parameter = slots.get((name, question), (0, None))
        if not (parameter and parameter.deviation):
            yield (name, question, "typical"), typical
        if parameter:
            key, own = (parameter.deviation or name, question), variances[..., k] * parameter.spread_unit**2
            yield (*key, "spread"), np.sqrt(own.sum(axis=-1))
            if hierarchy.levels > 1:
                parts = np.sqrt(own[..., 0]), np.sqrt(own[..., 1]), own[..., 1] / own.sum(axis=-1)
                yield from (((*key, statistic), part) for statistic, part in zip(OF_TRAITS, parts, strict=True))


def _effects(layout: Layout, hierarchy: Hierarchy, states: np.ndarray) -> Iterator[tuple[Entry, np.ndarray]]:
    grouping = hierarchy.grouping
    if grouping.terms is not None and grouping.per_unit is not None:
        effects = np.moveaxis(hierarchy.effects(states) @ grouping.per_unit.T, -1, 0)
        for k, term, draws in zip(grouping.parameter, grouping.terms.tolist(), effects, strict=True):
            yield (*layout.slots[k].key, term), draws * layout.slots[k].parameter.spread_unit


def _summary(draws: np.ndarray) -> np.ndarray:
    """The first four of `NUMBERS`, for (chain, draw, entry)."""

    @np.errstate(all="ignore")
    def for_some(start: int) -> np.ndarray:
        some = np.sort(draws[..., start : start + PEOPLE_AT_ONCE].reshape(draws.shape[0] * draws.shape[1], -1).T.copy())
        below, part = np.divmod(np.array([0.025, 0.975]) * (some.shape[1] - 1), 1)
        bounds = some[:, below.astype(int)] * (1 - part) + some[:, below.astype(int) + 1] * part
        return np.vstack([some.mean(axis=1, dtype=float), some.std(axis=1, ddof=1, dtype=float), bounds.T])

    return np.hstack(in_parallel(for_some, range(0, draws.shape[-1], PEOPLE_AT_ONCE)))


@np.errstate(all="ignore")
def parameter_table(problem: Problem, found: Estimates, labelled: Labelled) -> pd.DataFrame:
    layout, convergence = problem.layout, found.convergence
    index = {slot.key: k for k, slot in enumerate(layout.slots)}
    at_peak = layout.values(found.peaks.peak) if found.peaks else {}
    numbers = np.full((len(problem.study.sessions), len(labelled.people), len(NUMBERS)), np.nan)
    for place, (key, draws) in enumerate(labelled.people.items()):
        k = index.get(key)
        values = np.vstack([_summary(draws), np.full((2, draws.shape[-1]), np.nan)])
        if convergence:
            values[4:] = rhat_and_ess(draws) if k is None else convergence.of_people(k)
        if k is not None and layout.slots[k].parameter.geometric:
            values[0] = np.exp(np.log(draws).mean(axis=(0, 1), dtype=float))
        if found.weighing:
            values[0], values[5] = (
                values[0] if k is None else found.weighing.means[:, k],
                found.weighing.tally.effective,
            )
        if found.peaks:
            values[0] = at_peak[key]
        if found.peaks and k is not None:
            values[2:4] = layout.slots[k].parameter.value(found.peaks.peak[:, k] + REACH * found.peaks.sd[:, k])
        numbers[problem.fitted, place] = np.where(_left_out(problem, key), np.nan, values).T
    keys = pd.DataFrame(list(labelled.people), columns=["parameter", "question"])
    table = problem.study.sessions.merge(keys, how="cross")[[*KEYS, "question", "parameter"]]
    table[NUMBERS] = numbers.reshape(len(table), -1)
    return table[table["estimate"].notna()]


def group_tables(found: Estimates, labelled: Labelled) -> dict[str, pd.DataFrame]:
    """`group`, which has no rows for methods that fit each person alone; `traits` and `effects` if there are any."""

    def summarised(entries: dict[Entry, np.ndarray], kind: str) -> pd.DataFrame:
        table = pd.DataFrame(list(entries), columns=["parameter", "question", kind], dtype=str)
        table[NUMBERS] = np.nan
        if entries:
            draws = np.stack(list(entries.values()), axis=-1)
            table[NUMBERS[:4]] = _summary(draws).T
            if found.convergence:
                table["rhat"], table["ess"] = rhat_and_ess(draws)
        return table[["question", "parameter", kind, *NUMBERS]]

    group = summarised(labelled.group, "statistic")
    of_traits = group["statistic"].isin(OF_TRAITS)
    optional = {"traits": group[of_traits], "effects": summarised(labelled.effects, "term")}
    return {"group": group[~of_traits]} | {name: table for name, table in optional.items() if len(table)}


def posterior(problem: Problem, labelled: Labelled) -> xr.DataTree:
    """People's draws under each parameter's name, and the group's under `name_typical` and `name_spread`."""
    sessions, questions = problem.study.sessions.iloc[problem.fitted], problem.layout.questions
    chains, draws = next(iter(labelled.people.values())).shape[:2]
    who = "recording" if (sessions["session"] != "").any() else "participant"
    coords: dict = {"chain": np.arange(chains), "draw": np.arange(draws)}
    coords["participant"] = (who, sessions["participant"].to_numpy(object))
    if who == "recording":
        coords["recording"] = (sessions["participant"] + " / " + sessions["session"]).to_numpy(object)
        coords["session"] = (who, sessions["session"].to_numpy(object))
    if questions != ("",):
        coords["question"] = np.array(questions, object)
    every = labelled.people | {
        (f"{name}_{statistic}", asked): v for (name, asked, statistic), v in labelled.group.items()
    }
    variables = {}
    for name in dict.fromkeys(name for name, _ in every):
        shared = (name, "") in every
        values = every[name, ""] if shared else np.stack([every[name, question] for question in questions], axis=-1)
        dims = ("chain", "draw", who)[: values.ndim - (not shared)] + ("question",) * (not shared)
        variables[name.replace("/", "_")] = (dims, values)
    if labelled.effects:
        names = [f"{question}.{name}: {term}".lstrip(".") for name, question, term in labelled.effects]
        coords["coefficient"] = np.array(names, object)
        variables["effects"] = (("chain", "draw", "coefficient"), np.stack(list(labelled.effects.values()), axis=-1))
    return xr.DataTree.from_dict({"posterior": xr.Dataset(variables, coords)})
