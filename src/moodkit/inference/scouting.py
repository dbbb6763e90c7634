"""Explore people's posteriors widely, to draw their atlases before any draw is kept."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from moodkit.inference.atlas import Atlas, draw_atlas
from moodkit.inference.target import Normal, Target
from moodkit.inference.walkers import Walkers, choose

HEATS = np.geomspace(0.02, 0.9, 14)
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
    ridged: bool,
) -> tuple[list[Atlas], np.ndarray]:
    """Cool scouts from all over the prior, add the `known` points, and chart where they settle.

    Scouts never jump between charts, so that small modes keep theirs. With `ridged`, everyone is taken to be.
    Returns the atlases and the scouts' last places.
    """
    x = prior.mean + rng.standard_normal((len(people), scouts, len(prior.mean))) / np.sqrt(prior.precision)
    walkers = Walkers(target, people, x, atlases)
    for heat in HEATS:
        walkers.sweep(rng, prior, 4, jump=False, adapt=1.0, heat=heat)
    walkers.place(np.concatenate([known, walkers.x[:, known.shape[1] :]], axis=1))
    for sweeps in (4, 4, 8):
        trail = []
        for _ in range(sweeps):
            walkers.sweep(rng, prior, 4, jump=False, adapt=1.0)
            trail.append((walkers.x, walkers.slope, walkers.value + prior.log_kernel(walkers.x)))
        x, slope, height = (np.stack(part, axis=2)[:, :, sweeps // 4 :] for part in zip(*trail, strict=True))
        height = height.mean(axis=2)
        hopeful = height >= height.max(axis=1, keepdims=True) - HOPELESS
        atlases = [
            draw_atlas(rng, np.concatenate(x[k, kept]), np.concatenate(slope[k, kept]), prior, most_charts)
            for k, kept in enumerate(hopeful)
        ]
        atlases = [replace(atlas, ridged=atlas.ridged or ridged) for atlas in atlases]
        stand_in = choose(rng, np.repeat(np.where(hopeful, 0, -np.inf)[:, None], scouts, axis=1))
        walkers.place(np.take_along_axis(walkers.x, np.where(hopeful, np.arange(scouts), stand_in)[..., None], 1))
        walkers.use(atlases)
    return list(atlases), walkers.x
