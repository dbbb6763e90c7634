"""Several walkers for each of some people, all moved side by side.

A walker is a point x with the label k of one of its person's charts. Its target is likelihood x prior x gate_k(x),
whose sum over labels is the posterior. The chart supplies the local shape for each move.
"""

from collections.abc import Sequence

import numpy as np

from moodkit.inference.atlas import Atlas, gaussian, softmax
from moodkit.inference.sliding import Slider
from moodkit.inference.target import Lanes, Normal, Target, copies
from moodkit.inference.transport import log_volume

TARGET_ACCEPTANCE = 0.7
USUAL_PATH, WINDING_PATH = (4, 2.2), (16, 4.5)
"""Steps, and their greatest length in all."""
CAREFUL_LEAPS = 28


def choose(rng: np.random.Generator, log_weights: np.ndarray) -> np.ndarray:
    return np.argmax(log_weights + rng.gumbel(size=log_weights.shape), axis=-1)


def jitter(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Step lengths vary, and now and then are short enough for the posterior's tightest corners."""
    return rng.uniform(0.7, 1.15, shape) * np.where(rng.random(shape) < 0.1, 0.05 ** rng.random(shape), 1)


def acceptance(log_ratio: np.ndarray) -> np.ndarray:
    return np.exp(np.minimum(np.where(np.isnan(log_ratio), -np.inf, log_ratio), 0))


class Walkers:
    """Arrays are (person, walker, ...). A prior may differ between walkers, and between people."""

    def __init__(self, target: Target, people: np.ndarray, x: np.ndarray, atlases: Sequence[Atlas]) -> None:
        self.target, self.people = target, people
        self.lanes = target.bind(copies(people, x.shape[1]))
        self.place(x)
        self.use(atlases)

    def place(self, x: np.ndarray) -> None:
        self.x = x
        self.value, self.slope = self.lanes.value_and_gradient(x)

    def use(self, atlases: Sequence[Atlas]) -> None:
        counts = np.array([len(atlas) for atlas in atlases])
        self.curvature = np.concatenate([atlas.curvature for atlas in atlases])
        self.pull = np.concatenate([atlas.pull for atlas in atlases])
        self.owner = np.repeat(np.arange(len(atlases)), counts)
        self.first_chart = (np.cumsum(counts) - counts)[:, None]
        self.exists = np.arange(counts.max()) < counts[:, None]
        self.gate_slope = np.zeros((*self.exists.shape, self.x.shape[-1]))
        self.gate_offset = np.full(self.exists.shape, -np.inf)
        self.gate_slope[self.exists] = np.concatenate([atlas.gate_slope for atlas in atlases])
        self.gate_offset[self.exists] = np.concatenate([atlas.gate_offset for atlas in atlases])
        self.leaps, self.longest = WINDING_PATH if all(atlas.winding for atlas in atlases) else USUAL_PATH
        self.log_step = np.full(len(self.owner), np.log(min(0.4, self.longest / self.leaps)))
        self.label = self._gate_logits(self.x).argmax(axis=-1)
        # Ridged people change modes by leaping, which is more work but far surer.
        self.alternatives = np.flatnonzero(((counts > 1) & [not atlas.ridged for atlas in atlases])[self.owner])
        self._jump_lanes: Lanes | None = None
        self.slider = Slider.for_ridged(self.target, self.people, atlases, self.x.shape[1])

    def _gate_logits(self, x: np.ndarray) -> np.ndarray:
        return x @ self.gate_slope.mT + self.gate_offset[:, None]

    def gate(self, x: np.ndarray) -> tuple[np.ndarray | float, np.ndarray | float]:
        """The log of each walker's gate at x, and its gradient."""
        if self.exists.shape[1] == 1:
            return 0.0, 0.0
        shares = softmax(self._gate_logits(x))
        own = self.label[..., None] == np.arange(shares.shape[-1])
        return np.log(np.vecdot(shares, own)), (own - shares) @ self.gate_slope

    def _own(self, of_charts: np.ndarray) -> np.ndarray:
        """Each walker's entry from an array that is (chart, 1 or walker, ...)."""
        return of_charts[self.first_chart + self.label, np.arange(of_charts.shape[1])]

    @np.errstate(all="ignore")
    def sweep(
        self, rng: np.random.Generator, prior: Normal, *, jump: bool, adapt: float, careful: bool = False
    ) -> np.ndarray:
        """Move every walker once, and return the roots of their charts. `adapt` is the rate of tuning.

        A `careful` sweep takes many short steps. It frees walkers that have strayed into a narrow tail.
        """
        if self.slider:
            self.place(self.slider.slide(rng, self.x, prior))
        centre, root = gaussian(self.curvature[:, None], self.pull[:, None], prior.of(self.owner))
        self.label = choose(rng, self._gate_logits(self.x))
        if jump and len(self.alternatives):
            self._jump(rng, prior, centre, root)
        chart = self.first_chart + self.label
        share = 0.08 * 5 ** rng.random(chart.shape) if careful else jitter(rng, chart.shape)
        step = np.exp(self.log_step[chart]) * share
        centre, root = self._own(centre), self._own(root)
        accepted = self._glide(rng, prior, root, step[..., None], CAREFUL_LEAPS if careful else self.leaps)
        if adapt and not careful:
            surplus = np.bincount(chart.ravel(), (accepted - TARGET_ACCEPTANCE).ravel(), len(self.log_step))
            visits = np.bincount(chart.ravel(), minlength=len(self.log_step))
            self.log_step += adapt * surplus / np.maximum(visits, 2)
            self.log_step = self.log_step.clip(np.log(0.1), np.log(self.longest / self.leaps))
        return root

    def _glide(
        self, rng: np.random.Generator, prior: Normal, root: np.ndarray, step: np.ndarray, leaps: int
    ) -> np.ndarray:
        """Hamiltonian Monte Carlo, with each walker's own metric, step and decision."""

        def field(x: np.ndarray, value: np.ndarray, slope: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            gate, gate_slope = self.gate(x)
            force = np.matvec(root, slope + prior.gradient(x) + gate_slope)
            return value + prior.log_kernel(x) + gate, force

        x, momentum = self.x, rng.standard_normal(self.x.shape)
        height, force = field(x, self.value, self.slope)
        before = height - 0.5 * np.vecdot(momentum, momentum)
        for leap in range(leaps):
            momentum += (step if leap else 0.5 * step) * force
            x = x + step * np.vecmat(momentum, root)
            value, slope = self.lanes.value_and_gradient(x)
            height, force = field(x, value, slope)
        momentum += 0.5 * step * force
        chance = acceptance(height - 0.5 * np.vecdot(momentum, momentum) - before)
        self.adopt(rng.random(chance.shape) < chance, x, value, slope)
        return chance

    def adopt(self, accept: np.ndarray, x: np.ndarray, value: np.ndarray, slope: np.ndarray) -> None:
        self.x, self.value = np.where(accept[..., None], x, self.x), np.where(accept, value, self.value)
        self.slope = np.where(accept[..., None], slope, self.slope)

    def standardised(self, prior: Normal, centre: np.ndarray, root: np.ndarray) -> np.ndarray:
        """The u for which x = centre + root' u."""
        offset = self.x - centre
        return np.matvec(
            root, np.matvec(self.curvature[self.first_chart + self.label], offset) + prior.precision * offset
        )

    def _jump(self, rng: np.random.Generator, prior: Normal, centre: np.ndarray, root: np.ndarray) -> None:
        """Draw the chart anew while the place within it stays the same. This is what moves between modes."""
        charts = self.alternatives
        owner, label = self.owner[charts], charts - self.first_chart[self.owner[charts], 0]
        if self._jump_lanes is None:
            self._jump_lanes = self.target.bind(copies(self.people[owner], self.x.shape[1]))
        place = self.standardised(prior, self._own(centre), self._own(root))
        x = centre[charts] + np.vecmat(place[owner], root[charts])
        value, slope = self._jump_lanes.value_and_gradient(x)
        shares = softmax(x @ self.gate_slope[owner].mT + self.gate_offset[owner, None])
        gate = np.log(shares[np.arange(len(charts)), :, label])
        weights = np.full((*self.label.shape, self.exists.shape[1]), -np.inf)
        weights[owner, :, label] = value + prior.of(owner).log_kernel(x) + gate + log_volume(root)[charts]
        chosen = choose(rng, np.where(np.isnan(weights), -np.inf, weights))
        moved = (chosen != self.label) & np.isfinite(weights).any(axis=-1)
        self.label = np.where(moved, chosen, self.label)
        at = np.searchsorted(charts, self.first_chart + self.label).clip(max=len(charts) - 1), np.arange(x.shape[1])
        self.adopt(moved, x[at], value[at], slope[at])
