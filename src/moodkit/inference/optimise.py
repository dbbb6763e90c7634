"""Find every person's peaks at once: quasi-Newton climbs from starts spread over the searched parameters."""

from dataclasses import dataclass

import numpy as np

from moodkit.engine.runtime import in_parallel
from moodkit.inference.target import Lanes, Normal, Target, copies, diagonal, on_eigenvalues, portions

LONGEST_STEP = 2.0
BOUND = 25.0
PEAKS_KEPT = 3
AUDITED, MISSED, FIRST_STEPS = 24, 0.05, 8


@dataclass(frozen=True)
class Search:
    starts: np.ndarray
    """(start, parameter)"""
    searched: np.ndarray
    """The parameters in which the starts differ."""
    looks: np.ndarray | None = None
    """(look, parameter): where to look again from the best start, and NaN for the parameters that stay."""


@dataclass
class Peaks:
    x: np.ndarray
    """(person, peak, parameter), highest first."""
    height: np.ndarray
    settled: np.ndarray
    """Whether the climb to each person's highest peak came to rest."""


def curvature(lanes: Lanes, x: np.ndarray, step: float, rough: bool = False) -> np.ndarray:
    """Minus the log-likelihood's Hessian, by differences of its gradient. One-sided ones are `rough` on a ridge."""

    def slopes(length: float) -> np.ndarray:
        return np.stack([lanes.value_and_gradient(x + length * unit)[1] for unit in np.eye(x.shape[-1])], axis=-1)

    rows = lanes.value_and_gradient(x)[1][..., None] - slopes(step) if rough else (slopes(-step) - slopes(step)) / 2
    return (rows + rows.mT) / (2 * step)


def curvatures(target: Target, x: np.ndarray) -> np.ndarray:
    """For one point of each person's."""
    some = portions(np.arange(len(x)), 256)
    return np.concatenate(in_parallel(lambda people: curvature(target.bind(people), x[people], target.nudge), some))


def covariance(precision: np.ndarray, rough: bool = False) -> np.ndarray:
    """An inverse that is positive definite even away from a peak. A `rough` precision cannot resolve a long ridge."""
    scale = 1 / np.sqrt(np.maximum(np.abs(precision.diagonal(axis1=-2, axis2=-1)), 1e-4))
    both, flattest = scale[..., None] * scale[..., None, :], 1e-4 if rough else 1e-10
    return on_eigenvalues(precision * both, lambda values: 1 / np.maximum(np.abs(values), flattest)) * both


@np.errstate(all="ignore")
def climb(
    target: Target,
    people: np.ndarray,
    x: np.ndarray,
    prior: Normal,
    steps: int,
    free: np.ndarray | float = 1.0,
    rough: bool = True,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """BFGS from the local curvature, one evaluation a step. Returns the points, their heights and which are at rest."""
    shape, people = people.shape, people.ravel()
    x, free = x.reshape(len(people), -1).copy(), np.broadcast_to(free, x.shape[-1:])
    lanes = target.bind(people)

    def evaluate(at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        value, slope = lanes.value_and_gradient(at)
        return value + prior.log_kernel(at), (slope + prior.gradient(at)) * free

    height, slope = evaluate(x)
    precision = curvature(lanes, x, target.nudge, rough) + diagonal(prior.precision)
    precision = precision * np.outer(free, free) + diagonal(1.0 - free)
    inverse, reach = covariance(precision, rough), np.ones(len(x))
    found, heights, active = x.copy(), height.copy(), np.arange(len(x))
    resting = np.zeros(len(x), bool)
    for _ in range(steps):
        direction = np.matvec(inverse, slope) * free
        rest = (np.vecdot(direction, slope) < 1e-7) | (reach < 1e-7)
        resting[active], reach = rest, np.where(rest, 0, reach)
        if rest.all():
            break
        if rest.mean() > 0.5 and len(active) > 128:
            active, x, height, slope, inverse, reach, direction = (
                part[~rest] for part in (active, x, height, slope, inverse, reach, direction)
            )
            lanes = target.bind(people[active])
        length = reach * np.minimum(1, LONGEST_STEP / np.abs(direction).max(axis=-1))
        move = np.clip(x + length[:, None] * direction, -BOUND, BOUND) - x
        new_height, new_slope = evaluate(x + move)
        better = (new_height > height) & (reach > 0)
        inverse = _bfgs(inverse, move, slope - new_slope, better)
        x, slope = np.where(better[:, None], x + move, x), np.where(better[:, None], new_slope, slope)
        height, reach = np.where(better, new_height, height), np.where(better, np.minimum(1, 4 * reach), reach / 4)
        found[active], heights[active] = x, height
    return found.reshape(*shape, -1), heights.reshape(shape), resting.reshape(shape)


def _bfgs(inverse: np.ndarray, move: np.ndarray, change: np.ndarray, taken: np.ndarray) -> np.ndarray:
    along = np.vecdot(move, change)
    weight = np.where(taken & (along > 1e-14), 1 / along, 0)[:, None]
    pulled = np.matvec(inverse, change) * weight
    half = move[:, :, None] * (0.5 * weight * (1 + np.vecdot(change, pulled))[:, None] * move - pulled)[:, None, :]
    # Where the surface curves the wrong way there is nothing to learn, except to take longer steps.
    return np.where(taken & (along <= 1e-14), 2.0, 1.0)[:, None, None] * inverse + np.nan_to_num(half + half.mT)


def _best(x: np.ndarray, height: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    order = np.argsort(-height, axis=1, kind="stable")[:, :count]
    return np.take_along_axis(x, order[..., None], 1), order


def polish(target: Target, people: np.ndarray, x: np.ndarray, prior: Normal, steps: int | None = None) -> Peaks:
    """Climb a little from each of a person's points, and to the top from the best."""
    steps = steps or max(300, 30 * x.shape[-1])
    x, height, _ = climb(target, copies(people, x.shape[1]), x, prior, min(steps, 15 + 2 * x.shape[-1]))
    x, order = _best(x, height, PEAKS_KEPT)
    height = np.take_along_axis(height, order, 1)
    # BFGS can rest too early on a bent ridge, so it starts once more from the true curvature.
    for rough in (True, False):
        x[:, 0], height[:, 0], settled = climb(target, people, x[:, 0], prior, steps, rough=rough)
    return Peaks(x, height, settled)


def join(parts: list[Peaks]) -> Peaks:
    return Peaks(*(np.concatenate([getattr(part, name) for part in parts]) for name in ("x", "height", "settled")))


def screen(target: Target, people: np.ndarray, search: Search, prior: Normal) -> tuple[np.ndarray, np.ndarray]:
    """Fit the other parameters with the searched ones held at each start.

    Returns all those points, best first, and the few that are worth freeing the searched ones from.
    """
    x, steps = np.broadcast_to(search.starts, (len(people), *search.starts.shape)), 16 + len(search.searched)
    if search.searched.any() or search.looks is not None:
        x, height, _ = climb(target, copies(people, x.shape[1]), x, prior, steps, 1.0 - search.searched)
        x = _best(x, height + _local_bonus(height, search), x.shape[1])[0]
    if search.looks is None:
        return x, x[:, :PEAKS_KEPT]
    stay = np.isnan(search.looks)
    again = climb(
        target, copies(people, len(stay)), np.where(stay, x[:, :1], search.looks), prior, steps, 1.0 * stay.any(axis=0)
    )[0]
    return x, np.hstack([x[:, :PEAKS_KEPT], again])


def find_peaks(target: Target, search: Search, prior: Normal, steps: int | None = None) -> Peaks:
    def for_some(people: np.ndarray) -> Peaks:
        return polish(target, people, screen(target, people, search, prior)[1], prior, steps)

    return join(in_parallel(for_some, portions(np.arange(target.n_sessions), 256)))


def find_peaks_briskly(target: Target, search: Search, prior: Normal) -> Peaks | None:
    """One climb each, from the prior's centre. None if a few people do better from any of the `search`'s starts."""
    count = target.n_sessions
    audited = np.linspace(0, count - 1, min(AUDITED, count)).astype(int)
    people = np.concatenate([np.arange(count), np.repeat(audited, len(search.starts))])
    starts = np.vstack([np.tile(prior.mean, (count, 1)), np.tile(search.starts, (len(audited), 1))])

    def for_some(lanes: np.ndarray) -> tuple[np.ndarray, ...]:
        held = climb(target, people[lanes], starts[lanes], prior, FIRST_STEPS, 1.0 - search.searched)[0]
        return climb(target, people[lanes], held, prior, 300)

    parts = in_parallel(for_some, portions(np.arange(len(people)), 1152))
    x, height, settled = (np.concatenate(part) for part in zip(*parts, strict=True))
    if (height[count:].reshape(len(audited), -1).max(axis=1) > height[audited] + MISSED).any():
        return None
    return Peaks(x[:count, None], height[:count, None], settled[:count])


def _local_bonus(height: np.ndarray, search: Search) -> np.ndarray:
    """Along a single searched parameter, prefer separate summits to the neighbours of the highest."""
    if search.searched.sum() > 1:
        return np.zeros_like(height)
    padded = np.pad(height, ((0, 0), (1, 1)), constant_values=-np.inf)
    return 10.0 * ((height >= padded[:, :-2]) & (height >= padded[:, 2:]))
