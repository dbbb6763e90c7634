"""From a fit's labelled draws back to the unconstrained scale."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from moodkit.data.study import KEYS
from moodkit.engine.layout import Slot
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


def unconstrained(posterior: xr.DataTree, problem: Problem, seed: int) -> Draws:
    """Evenly spaced draws of a hierarchical fit. Parameters that had no ratings are drawn from the population."""
    draws, slots = posterior["posterior"], problem.layout.slots
    wanted = pd.MultiIndex.from_frame(problem.study.sessions.iloc[problem.fitted])
    place = pd.MultiIndex.from_frame(sessions_of(posterior)).get_indexer(wanted)
    total = draws.sizes["chain"] * draws.sizes["draw"]
    count = min(total, MOST_DRAWS, max(MOST_NUMBERS // (len(place) * len(slots)), MOST_DRAWS // 2))
    picks = np.unravel_index(np.linspace(0, total - 1, count).astype(int), (draws.sizes["chain"], draws.sizes["draw"]))

    def values(slot: Slot, name: str) -> np.ndarray:
        variable = draws[name.replace("/", "_")]
        return (variable.sel(question=slot.question) if slot.question else variable).to_numpy()[picks]

    x, centres, spreads = [], [], []
    for slot in slots:
        parameter = slot.parameter
        own = np.where(place >= 0, values(slot, parameter.name)[:, place], np.nan)
        x.append(np.where(np.isnan(own), np.nan, parameter.position(own)).astype(np.float32))
        spreads.append(values(slot, f"{parameter.deviation or parameter.name}_spread") / parameter.spread_unit)
        centres.append(
            0 * spreads[-1] if parameter.deviation else parameter.position(values(slot, f"{parameter.name}_typical"))
        )
    people, centre, spread = (np.stack(parts, axis=-1) for parts in (x, centres, spreads))
    missing = np.isnan(people[0])
    rated = np.array([problem.status[problem.fitted, max(part, 0)] == "ok" for part in problem.layout.structure.part]).T
    session, column = np.nonzero(missing)
    people[:, session, column] = np.random.default_rng(seed).normal(centre[:, column], spread[:, column])
    return Draws(people, (place >= 0) & ~(missing & rated).any(axis=1), Normal(centre, spread**-2.0))
