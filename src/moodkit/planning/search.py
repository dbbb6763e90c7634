"""Search orders of trials and places of ratings, by keeping the best of many small changes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from moodkit.errors import InputError
from moodkit.planning.information import Criterion

CHILDREN, PARENTS = 32, 4


@dataclass(frozen=True)
class Limits:
    good: np.ndarray | None
    """Marks the trials with good feedback. None if their order is not ours to choose."""
    longest_run: int
    """Of good feedback, or of bad."""
    longest_gap: int
    """From one rating to the next, and from either end of the session."""

    def excess(self, order: np.ndarray, marks: np.ndarray) -> tuple[int, int]:
        gaps = np.diff(np.flatnonzero(marks), prepend=-1, append=len(marks))
        runs = (
            0 * gaps if self.good is None else np.diff(np.flatnonzero(np.diff(self.good[order], prepend=-1, append=-1)))
        )
        return int((runs - self.longest_run).clip(0).sum()), int((gaps - self.longest_gap).clip(0).sum())


def search(
    rng: np.random.Generator,
    criterion: Criterion,
    marks: np.ndarray,
    limits: Limits,
    rounds: int,
    progress: Callable[[str, float], None],
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The best order and marks, and the lowest cost after each round."""
    parents = [(_first_order(rng, limits, len(marks), k), marks) for k in range(CHILDREN)]
    ranked: list[tuple[int, float, np.ndarray, np.ndarray]] = []
    course, movable = [], limits.good is not None or not marks.all()
    for done in range(rounds if movable else 1):
        progress("Searching designs", done / rounds)
        children = [_child(rng, limits, *ranked[k % len(ranked)][2:]) for k in range(CHILDREN)] if ranked else parents
        costs = criterion(*map(np.array, zip(*children, strict=True)))
        ranked += [(sum(limits.excess(*child)), cost, *child) for child, cost in zip(children, costs, strict=True)]
        ranked = sorted({entry[:2]: entry for entry in ranked}.values(), key=lambda entry: entry[:2])[:PARENTS]
        course.append(ranked[0][1])
    runs, gaps = limits.excess(*ranked[0][2:])
    if runs or gaps:
        limit = f"longest_run={limits.longest_run}" if runs else f"longest_gap={limits.longest_gap}"
        raise InputError(f"No design was found that keeps to {limit}. Raise that limit.")
    return *ranked[0][2:], np.array(course)


def _first_order(rng: np.random.Generator, limits: Limits, trials: int, number: int) -> np.ndarray:
    """From feedback that alternates to feedback that comes in long runs."""
    if limits.good is None:
        return np.arange(trials)
    place, run = np.empty(trials), 1 + number % limits.longest_run
    turns = -(-np.bincount(limits.good).max() // run)
    for kind in (0, 1):
        own = rng.permutation(np.flatnonzero(limits.good == kind))
        place[own] = np.arange(len(own)) * turns // max(len(own), 1) + kind / 2
    return np.argsort(place + 0.1 * rng.random(trials))


def _child(rng: np.random.Generator, limits: Limits, *parent: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Changes that break the limits are tried again, which costs far less than weighing them."""
    for _ in range(20):
        order, marks = (part.copy() for part in parent)
        for _ in range(rng.geometric(0.6)):
            if limits.good is not None and (marks.all() or rng.random() < 0.6):
                _reorder(rng, order, marks)
            else:
                _move_rating(rng, marks)
        if sum(limits.excess(order, marks)) <= sum(limits.excess(*parent)):
            break
    return order, marks


def _reorder(rng: np.random.Generator, order: np.ndarray, marks: np.ndarray) -> None:
    (first, last), kind = np.sort(rng.choice(len(order), 2, replace=False)), rng.integers(3)
    if kind == 0:
        order[[first, last]] = order[[last, first]]
        return
    shift = rng.choice([-2, -1, 1, 2])
    for part in (order, marks):
        stretch = part[first : last + 1]
        stretch[:] = stretch[::-1].copy() if kind == 1 else np.roll(stretch, shift)


def _move_rating(rng: np.random.Generator, marks: np.ndarray) -> None:
    old, free = rng.choice(np.flatnonzero(marks)), np.flatnonzero(~marks)
    new = rng.choice(free[np.argsort(np.abs(free - old))[:2]] if rng.random() < 0.6 else free)
    marks[old], marks[new] = False, True
