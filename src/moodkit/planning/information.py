"""What a design would tell about typical people, with the model taken as linear around each person's parameters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import ndtr

from moodkit.engine.layout import Key, Layout
from moodkit.engine.likelihood import Likelihood
from moodkit.engine.packing import Rows, pack
from moodkit.engine.problem import Problem
from moodkit.engine.runtime import in_parallel
from moodkit.inference.optimise import curvatures
from moodkit.inference.setup import person_prior
from moodkit.inference.target import copies, diagonal, on_eigenvalues
from moodkit.planning.recovery import SCATTER

NUDGE = 1e-3
DESIGNS_AT_ONCE = 16


@dataclass
class Panel:
    """A few people, each with a rating on every trial, and where one model puts them."""

    problem: Problem
    x: np.ndarray

    def __post_init__(self) -> None:
        self.layout, self.count = self.problem.layout, len(self.x)
        self.moving = np.array([slot.parameter.name not in SCATTER for slot in self.layout.slots])
        self.nudges = NUDGE * np.vstack([0 * self.moving, np.eye(len(self.moving))[self.moving]])

    def _likelihood(self, rows: Rows) -> Likelihood:
        return replace(self.problem.likelihood, buckets=pack(rows, len(self.layout.questions)))

    def from_choices(self) -> np.ndarray:
        """The information that no rating schedule changes."""
        unrated = self._likelihood(replace(self.problem.rows, rating=np.nan * self.problem.rows.rating))
        return on_eigenvalues(curvatures(unrated, self.x), lambda values: values.clip(0))[:, self.moving][
            ..., self.moving
        ]

    def _rows(self, orders: np.ndarray, marks: np.ndarray) -> Rows:
        rows, (designs, trials) = self.problem.rows, marks.shape
        first = trials * np.arange(self.count)[:, None]
        same, moved = np.tile(np.arange(len(rows.session)), designs), (first + orders[:, None]).ravel()
        asked = np.where(marks, (marks.cumsum(axis=1) - 1) % len(self.layout.questions), -1)
        asked = np.repeat(asked, self.count, axis=0).ravel()
        columns = {name: values[same if name.startswith("clock ") else moved] for name, values in rows.columns.items()}
        session = np.repeat(np.arange(designs * self.count), trials)
        return Rows(session, rows.baseline[same], rows.position[same], asked, np.where(asked < 0, np.nan, 0.5), columns)

    def means(self, orders: np.ndarray, marks: np.ndarray) -> np.ndarray:
        """(design, person, nudge, question, rating), where the first nudge is none."""
        shape = len(marks), self.count, len(self.nudges)
        lanes = self._likelihood(self._rows(orders, marks)).bind(copies(np.arange(np.prod(shape[:2])), shape[2]))
        moods: Any = lanes.rated_moods(np.tile(self.x[:, None] + self.nudges, (len(marks), 1, 1)))
        return np.nan_to_num(np.asarray(self.layout.model.link(moods))).reshape(*shape, *moods.shape[2:])

    def whitened(
        self, values: np.ndarray, mean: np.ndarray, marks: np.ndarray, reliability: float | None
    ) -> np.ndarray:
        """Changes to the `mean` ratings, in units of their independent noise; questions and ratings on one axis."""
        questions, length = mean.shape[-2:]
        place = np.full((len(marks), length * questions), np.nan)
        place[:, : marks[0].sum()] = np.nonzero(marks)[1].reshape(len(marks), -1)
        place = place.reshape(len(marks), 1, 1, length, questions).mT
        response = self.problem.likelihood.program.response
        if reliability is None:
            series = np.arange(self.count * questions).reshape(self.count, 1, questions, 1)
            p = self.layout.by_series(self.x, response.parameters, series)
            left, fresh = response.lingering(p, np.nan_to_num(np.diff(place, prepend=0), nan=1), np.arange(length) == 0)
            values = (values - left * np.roll(values, 1, axis=-1)) / response.sd(p, mean, fresh)
        else:
            values = values * reliability / max(1 - reliability, 1e-3) * np.sqrt(12)
        return np.where(np.isnan(place), 0, values).reshape(*values.shape[:3], -1)


class Criterion:
    """Lower is better."""

    def __call__(self, orders: np.ndarray, marks: np.ndarray) -> np.ndarray:
        some = [slice(start, start + DESIGNS_AT_ONCE) for start in range(0, len(marks), DESIGNS_AT_ONCE)]
        return np.concatenate(in_parallel(lambda part: self.cost(orders[part], marks[part]), some))

    def cost(self, orders: np.ndarray, marks: np.ndarray) -> np.ndarray:
        raise NotImplementedError


class Uncertainty(Criterion):
    """The share of the targets' variance between people that would be left unresolved."""

    def __init__(self, panel: Panel, targets: Sequence[Key], crowd: np.ndarray, reliability: float | None) -> None:
        self.panel, self.reliability, layout = panel, reliability, panel.layout
        self.known = panel.from_choices() + diagonal(1 / (crowd.var(axis=0)[panel.moving] + 1e-12))
        nudged, spread = _values(layout, panel.x[:, None] + panel.nudges, targets), _values(layout, crowd, targets)
        self.slopes = (nudged[:, 1:] - nudged[:, :1]) / NUDGE / spread.std(axis=0)

    def cost(self, orders: np.ndarray, marks: np.ndarray) -> np.ndarray:
        means = self.panel.means(orders, marks)
        changes = (means[:, :, 1:] - means[:, :, :1]) / NUDGE
        design = self.panel.whitened(changes, means[:, :, :1], marks, self.reliability)
        left = self.slopes * np.linalg.solve(design @ design.mT + self.known, self.slopes)
        return left.sum(axis=-2).mean(axis=(1, 2))


@dataclass
class Confusion(Criterion):
    """The chance of taking a person for one of another model, which may bend its parameters to mimic them."""

    pairs: list[tuple[Panel, list[Panel]]]
    """Each model's own people, and the same people under its rivals."""
    reliability: float | None

    def cost(self, orders: np.ndarray, marks: np.ndarray) -> np.ndarray:
        chances = []
        for true, rivals in self.pairs:
            mean = true.means(orders, marks)[:, :, :1]
            for rival in rivals:
                means = rival.means(orders, marks)
                changes = np.concatenate([mean - means[:, :, :1], (means[:, :, 1:] - means[:, :, :1]) / NUDGE], axis=2)
                miss, design = np.split(true.whitened(changes, mean, marks, self.reliability), [1], axis=2)
                precision = design @ design.mT + diagonal(person_prior(rival.layout).precision[rival.moving])
                mimicked = miss @ design.mT @ np.linalg.solve(precision, design @ miss.mT)
                chances.append(ndtr(-0.5 * np.sqrt(np.maximum(miss @ miss.mT - mimicked, 0)))[..., 0, 0])
        return np.mean(chances, axis=(0, 2))


def _values(layout: Layout, x: np.ndarray, keys: Sequence[Key]) -> np.ndarray:
    values = layout.values(x)
    return np.stack([values[key] for key in keys], axis=-1)
