"""A layout's priors and starting points, as arrays."""

from itertools import zip_longest

import numpy as np

from moodkit.engine.layout import Layout
from moodkit.engine.likelihood import Likelihood
from moodkit.inference.hierarchy import Grouping, Hierarchy
from moodkit.inference.optimise import Search
from moodkit.inference.population import Population
from moodkit.inference.target import Normal

GRID = np.array([0.01, 0.15, 0.35, 0.55, 0.7, 0.82, 0.91, 0.96, 0.985, 0.998])


def person_prior(layout: Layout) -> Normal:
    priors = [slot.parameter.prior for slot in layout.slots]
    return Normal(np.array([prior.mean for prior in priors], float), np.array([prior.sd for prior in priors]) ** -2.0)


def population_of(layout: Layout) -> Population:
    priors = [slot.parameter.prior for slot in layout.slots]
    return Population.of(
        person_prior(layout),
        np.array([prior.spread for prior in priors], float),
        np.array([prior.spread_family == "exponential" for prior in priors]),
        [(slot.parameter.deviation, slot.question) if slot.parameter.deviation else None for slot in layout.slots],
    )


def hierarchy_of(likelihood: Likelihood, grouping: Grouping) -> Hierarchy:
    return Hierarchy(population_of(likelihood.layout), likelihood.n_sessions, grouping)


def search_of(layout: Layout, rounds: int = 1) -> Search:
    """A grid along one searched parameter; `rounds` Latin hypercubes over several."""
    searched = np.array([slot.parameter.search for slot in layout.slots])
    several = searched.sum() > 1
    count = len(GRID) * (rounds if several else 1) if searched.any() else 1
    starts, rng = np.tile(person_prior(layout).mean, (count, 1)), np.random.default_rng(0)
    for k in np.flatnonzero(searched):
        allowed, prior = layout.slots[k].parameter.range, layout.slots[k].parameter.prior
        if allowed.low >= 0 and allowed.high <= 1:
            grid = allowed.unconstrain(allowed.low + GRID * (allowed.high - allowed.low))
        else:
            grid = prior.mean + prior.sd * np.linspace(-2.5, 2.5, len(GRID))
        starts[:, k] = rng.permutation(np.resize(grid, count)) if several else grid
    looks = np.array(list(zip_longest(*(slot.parameter.looks for slot in layout.slots), fillvalue=np.nan)))
    belief = person_prior(layout)
    return Search(starts, searched, belief.mean + looks / np.sqrt(belief.precision) if len(looks) else None)
