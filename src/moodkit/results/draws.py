"""From a fit's labelled draws back to the unconstrained scale."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from moodkit.data.study import KEYS
from moodkit.engine.layout import Layout
from moodkit.engine.problem import Problem
from moodkit.inference.target import Normal

MOST_DRAWS, MOST_NUMBERS = 2048, 10_000_000


@dataclass
class Draws:
    people: np.ndarray
    """(draw, session, parameter), for the problem's fitted sessions."""
    known: np.ndarray
    """Marks the sessions whose ratings the fit had, wherever the problem has them."""
    population: Normal


def sessions_of(posterior: xr.DataTree) -> pd.DataFrame:
    draws = posterior["posterior"]
    return pd.DataFrame({key: draws[key].to_numpy() if key in draws.coords else "" for key in KEYS}, dtype=str)


def draws_of(posterior: xr.DataTree, name: str, question: str) -> np.ndarray:
    variable = posterior["posterior"][name.replace("/", "_")]
    return (variable.sel(question=question) if question else variable).to_numpy()


def spread_draws(posterior: xr.DataTree, layout: Layout, statistic: str = "spread") -> np.ndarray:
    """(chain, draw, parameter)"""
    names = [f"{slot.parameter.deviation or slot.parameter.name}_{statistic}" for slot in layout.slots]
    each = (draws_of(posterior, name, slot.question) for name, slot in zip(names, layout.slots, strict=True))
    return np.stack(list(each), axis=-1) / [slot.parameter.spread_unit for slot in layout.slots]


def centre_draws(posterior: xr.DataTree, layout: Layout) -> np.ndarray:
    """(chain, draw, parameter)"""
    found = 0 * spread_draws(posterior, layout)
    for k, slot in enumerate(layout.slots):
        if not slot.parameter.deviation:
            found[..., k] = slot.parameter.position(
                draws_of(posterior, f"{slot.parameter.name}_typical", slot.question)
            )
    return found


def unconstrained(posterior: xr.DataTree, problem: Problem, seed: int) -> Draws:
    """Evenly spaced draws of a hierarchical fit. Parameters that had no ratings are drawn from the population."""
    draws, slots = posterior["posterior"], problem.layout.slots
    wanted = pd.MultiIndex.from_frame(problem.study.sessions.iloc[problem.fitted])
    place = pd.MultiIndex.from_frame(sessions_of(posterior)).get_indexer(wanted)
    total = draws.sizes["chain"] * draws.sizes["draw"]
    count = min(total, MOST_DRAWS, max(MOST_NUMBERS // (len(place) * len(slots)), MOST_DRAWS // 2))
    picks = np.unravel_index(np.linspace(0, total - 1, count).astype(int), (draws.sizes["chain"], draws.sizes["draw"]))

    x = []
    for slot in slots:
        own = np.where(place >= 0, draws_of(posterior, slot.parameter.name, slot.question)[picks][:, place], np.nan)
        x.append(np.where(np.isnan(own), np.nan, slot.parameter.position(own)).astype(np.float32))
    people, layout = np.stack(x, axis=-1), problem.layout
    centre, spread = centre_draws(posterior, layout)[picks], spread_draws(posterior, layout)[picks]
    missing = np.isnan(people[0])
    rated = np.array([problem.status[problem.fitted, max(part, 0)] == "ok" for part in problem.layout.structure.part]).T
    session, column = np.nonzero(missing)
    people[:, session, column] = np.random.default_rng(seed).normal(centre[:, column], spread[:, column])
    return Draws(people, (place >= 0) & ~(missing & rated).any(axis=1), Normal(centre, spread**-2.0))
