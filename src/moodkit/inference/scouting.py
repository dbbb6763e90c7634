"""Explore people's posteriors widely, to draw their atlases before any draw is kept."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from moodkit.inference.atlas import Atlas, draw_atlas
from moodkit.inference.target import Normal, Target
from moodkit.inference.walkers import Walkers, choose

HEATS = np.geomspace(0.02, 0.9, 14)
BROADER = 2.0
HOPELESS = 14.0
"""A scout this far below the best, in log density, is in a mode too slight to matter."""


def scout(
    rng: np.random.Generator,
    target: Target,
    people: np.ndarray,
    atlases: Sequence[Atlas],
    known: np.ndarray,
    prior: Normal,
    scouts: int,
    most_charts: int,
) -> tuple[list[Atlas], np.ndarray]:
    """Cool scouts from all over the prior, add the `known` points, and chart where they settle.

    They set out under a broader prior, because an outlying mode would widen the population that it is in. They never
    jump between charts, so that small modes keep theirs. Returns the atlases and the scouts' last places.
    """
    broad = Normal(prior.mean, prior.precision / BROADER**2)
    x = prior.mean + rng.standard_normal((len(people), scouts, len(prior.mean))) / np.sqrt(prior.precision)
    walkers = Walkers(target, people, x, atlases)
    for heat in HEATS:
        walkers.sweep(rng, broad, 4, jump=False, adapt=1.0, heat=heat)
    walkers.place(np.concatenate([known, walkers.x[:, known.shape[1] :]], axis=1))
    seen: list[list[np.ndarray]] = [[] for _ in people]
    for sweeps, belief in ((4, broad), (4, broad), (4, prior), (8, prior)):
        trail = []
        for _ in range(sweeps):
            walkers.sweep(rng, belief, 4, jump=False, adapt=1.0)
            trail.append((walkers.x, walkers.slope, walkers.value))
        x, slope, value = (np.stack(part, axis=2)[:, :, sweeps // 4 :] for part in zip(*trail, strict=True))
        height = (value + _forgiving(prior, x, target.n_sessions)).mean(axis=2)
        hopeful = height >= height.max(axis=1, keepdims=True) - HOPELESS
        atlases = [
            draw_atlas(rng, np.concatenate(x[k, kept]), np.concatenate(slope[k, kept]), belief, most_charts)
            for k, kept in enumerate(hopeful)
        ]
        for places, atlas in zip(seen, atlases, strict=True):
            places.append(atlas.samples)
        stand_in = choose(rng, np.repeat(np.where(hopeful, 0, -np.inf)[:, None], scouts, axis=1))
        walkers.place(np.take_along_axis(walkers.x, np.where(hopeful, np.arange(scouts), stand_in)[..., None], 1))
        walkers.use(atlases)
    return [replace(a, samples=np.concatenate(places[1:])) for a, places in zip(atlases, seen, strict=True)], walkers.x


def _forgiving(prior: Normal, x: np.ndarray, n_people: int) -> np.ndarray:
    """The prior with the heavy tails that it has once the spread is integrated out."""
    return -0.5 * (n_people + 1) * np.log1p(prior.precision * (x - prior.mean) ** 2 / n_people).sum(axis=-1)
