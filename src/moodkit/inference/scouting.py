"""Explore people's posteriors widely, to draw their atlases before any draw is kept."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from moodkit.inference.atlas import Atlas, draw_atlas
from moodkit.inference.optimise import climb
from moodkit.inference.target import Normal, Target, copies
from moodkit.inference.walkers import Walkers, choose

BROADER = 2.0
HOPELESS = 16.0
"""A scout this far below the best, in log density, is in a mode too slight to matter."""
CROWDING = 3.0
SCOUTED_ROUNDS = 16


@dataclass(frozen=True)
class Effort:
    climbs: int
    scouts: int
    charts: int
    ridges: bool = False
    """Give bent posteriors the costly moves at once, without waiting for them to stall."""


THOROUGH, FAIR, BRISK = Effort(160, 64, 8, ridges=True), Effort(32, 32, 4), Effort(8, 16, 4)


def scout(
    rng: np.random.Generator,
    target: Target,
    people: np.ndarray,
    atlases: Sequence[Atlas],
    known: np.ndarray,
    prior: Normal,
    effort: Effort,
) -> tuple[list[Atlas], np.ndarray]:
    """Send scouts out from the `known` points and from each person's peaks, and chart where they go.

    They set out under a broader prior, because an outlying mode would widen the population that it is in. They never
    jump between charts, so that small modes keep theirs. Returns the atlases and the scouts' last places.
    """
    broad = Normal(prior.mean, prior.precision / BROADER**2)
    peaks = _varied_peaks(rng, target, people, known, prior, broad, effort)
    walkers = Walkers(target, people, np.hstack([known, peaks]), atlases)
    seen: list[list[np.ndarray]] = [[] for _ in people]
    for sweeps, belief in ((4, broad), (4, broad), (4, prior), (8, prior)):
        trail = []
        for _ in range(sweeps):
            walkers.sweep(rng, belief, jump=False, adapt=1.0)
            trail.append((walkers.x, walkers.slope, walkers.value))
        x, slope, value = (np.stack(part, axis=2)[:, :, sweeps // 4 :] for part in zip(*trail, strict=True))
        hopeful = _hopeful((value + _forgiving(prior, x, target.n_sessions)).mean(axis=2), 0.75)
        atlases = [
            draw_atlas(rng, np.concatenate(x[k, kept]), np.concatenate(slope[k, kept]), belief, effort.charts)
            for k, kept in enumerate(hopeful)
        ]
        for places, atlas in zip(seen, atlases, strict=True):
            atlas.ridged &= effort.ridges
            places.append(atlas.samples)
        stand_in = choose(rng, np.repeat(np.where(hopeful, 0, -np.inf)[:, None], effort.scouts, axis=1))
        walkers.place(
            np.take_along_axis(walkers.x, np.where(hopeful, np.arange(effort.scouts), stand_in)[..., None], 1)
        )
        walkers.use(atlases)
    return [replace(a, samples=np.concatenate(places[1:])) for a, places in zip(atlases, seen, strict=True)], walkers.x


def rechart(
    rng: np.random.Generator,
    target: Target,
    people: np.ndarray,
    atlases: Sequence[Atlas],
    draws: np.ndarray,
    prior: Normal,
) -> list[Atlas]:
    """Chart (person, iteration, chain, parameter), with the scouts' last places so that small modes stay covered."""
    scouted = np.array([np.resize(atlas.samples[::-1], (SCOUTED_ROUNDS, *draws.shape[2:])) for atlas in atlases])
    x, lanes = np.hstack([scouted, draws]), target.bind(copies(people, draws.shape[2]))
    slopes = np.hstack([lanes.value_and_gradient(some)[1] for some in x.swapaxes(0, 1)])
    return [
        replace(draw_atlas(rng, np.concatenate(own), slope, prior, BRISK.charts), ridged=False)
        for own, slope in zip(x, slopes, strict=True)
    ]


def _varied_peaks(
    rng: np.random.Generator,
    target: Target,
    people: np.ndarray,
    known: np.ndarray,
    prior: Normal,
    broad: Normal,
    effort: Effort,
) -> np.ndarray:
    """Climb from all over the prior, and keep the peaks that differ most among those that are high enough."""
    structure, lanes = target.structure, copies(people, effort.climbs)
    # A Latin hypercube, so that even a few climbs leave no stretch of a parameter untried. The first is replaced below.
    strata = rng.random((len(people), effort.climbs - 1, len(prior.mean))).argsort(axis=1)
    noise = np.pad(ndtri((strata + rng.uniform(0.1, 0.9, strata.shape)) / strata.shape[1]), ((0, 0), (1, 0), (0, 0)))
    x = prior.mean + noise / np.sqrt(np.where(structure.searched, broad.precision, prior.precision))
    x[..., structure.weights] = 0
    x = climb(target, lanes, x, broad, 8 + x.shape[-1] // 2, 1.0 - structure.searched)[0]
    x[:, 0] = known[:, 0]
    x, height, _ = climb(target, lanes, x, broad, 10 + 2 * x.shape[-1], 1.0)
    height += _forgiving(prior, x, target.n_sessions) - broad.log_kernel(x)
    # Each scout goes to the highest peak, counting the scouts that are already near a peak against it.
    appeal, picked = np.where(_hopeful(height, 1), height / CROWDING, -np.inf), []
    for _ in range(effort.scouts - known.shape[1]):
        picked.append(x[np.arange(len(people)), appeal.argmax(axis=1)])
        appeal -= 1 / (1 + np.vecdot((x - picked[-1][:, None]) ** 2, prior.precision) / 4)
    return np.stack(picked, axis=1)


def _hopeful(height: np.ndarray, share: float) -> np.ndarray:
    return height >= np.quantile(height, share, axis=1, keepdims=True, method="higher") - HOPELESS


def _forgiving(prior: Normal, x: np.ndarray, n_people: int) -> np.ndarray:
    """The prior with the heavy tails that it has once the spread is integrated out."""
    return -0.5 * (n_people + 1) * np.log1p(prior.precision * (x - prior.mean) ** 2 / n_people).sum(axis=-1)
