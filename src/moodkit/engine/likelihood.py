"""A study's likelihood, evaluated for many (session, parameter vector) pairs at once."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from moodkit.engine.layout import Layout
from moodkit.engine.packing import Bucket
from moodkit.engine.replay import Block, Program
from moodkit.engine.runtime import compiled, device, on_cpu

CPU_WIDTH = 128
GPU_WIDTH = 4096
MOST_CELLS = 2**22
LONG, LIGHT = 1500, 40_000


@functools.lru_cache(maxsize=256)
def kernel(program: Program, job: str, dense: bool) -> Callable[..., Any]:
    def score(x: jax.Array, block: Block) -> jax.Array:
        parts, pull_back = jax.vjp(lambda x: program.log_likelihood(x, block, dense), x)
        return jnp.hstack([parts.T, pull_back(jnp.ones_like(parts))[0]])

    jobs: dict[str, Callable[..., Any]] = {
        "score": score,
        "value": functools.partial(program.log_likelihood, dense=dense),
        "moods": functools.partial(program.rated_moods, dense=dense),
        "pointwise": functools.partial(program.pointwise, dense=dense),
        "signals": program.signals,
        "play": program.play,
    }
    return compiled(jobs[job])


@functools.cache
def _to_device() -> Callable[..., Any]:
    """For a block of many small arrays, this is several times as quick as `jax.device_put`."""
    return compiled(lambda block: block)


@dataclass
class Likelihood:
    program: Program
    layout: Layout
    buckets: list[Bucket]
    dtype: type = np.float64
    width: int = CPU_WIDTH

    def __post_init__(self) -> None:
        self.structure = self.layout.structure
        self.n_sessions = sum(len(bucket.sessions) for bucket in self.buckets)
        size = max(bucket.sessions.max() for bucket in self.buckets) + 1
        self.bucket_of, self.lane_of = np.zeros((2, size), int)
        for number, bucket in enumerate(self.buckets):
            self.bucket_of[bucket.sessions] = number
            self.lane_of[bucket.sessions] = np.arange(len(bucket.sessions))
        self._stored = [jax.tree.map(self._cast, bucket.harmless()) for bucket in self.buckets]
        numbers = {"units": {p.name: p.unit for p in self.layout.parameters}, "constants": self.layout.constants}
        with jax.enable_x64(self.dtype is np.float64):
            self._numbers = jax.device_put(jax.tree.map(self.dtype, numbers), device())

    def _cast(self, values: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return values.astype(self.dtype, copy=False) if values.dtype.kind == "f" else values

    @property
    def nudge(self) -> float:
        return 1e-5 if self.dtype is np.float64 else 1e-3

    @property
    def light(self) -> bool:
        steps = sum(bucket.length * len(bucket.sessions) for bucket in self.buckets)
        return steps * len(self.layout.slots) <= LIGHT

    def link_slope(self, moods: np.ndarray) -> np.ndarray:
        link = self.program.model.link
        return np.asarray(link(moods + 0.05) - link(moods - 0.05)) / 0.1

    def bind(self, sessions: np.ndarray) -> "Lanes":
        """Prepare to evaluate these sessions, repeats allowed, over and over."""
        return Lanes(self, sessions.shape, list(self._blocks(sessions.ravel())))

    def _blocks(self, sessions: np.ndarray) -> Iterator[tuple[np.ndarray, Bucket, Block]]:
        """Sessions take turns, so that many repeats of a few make equal blocks, which are stored once."""
        order, stored = _in_turns(sessions), {}
        for number, bucket in enumerate(self.buckets):
            places = order[self.bucket_of[sessions[order]] == number]
            width = min(self.width if on_cpu() else GPU_WIDTH, MOST_CELLS // bucket.length)
            if bucket.length > LONG:  # Idle lanes then cost more than compiling for another width.
                width = min(width, max(8, 2 ** len(places).bit_length()))
            for start in range(0, len(places), width):
                chunk = np.resize(places[start : start + width], width)
                if (key := sessions[chunk].tobytes()) not in stored:
                    take = functools.partial(np.take, indices=self.lane_of[sessions[chunk]], axis=-1)
                    with jax.enable_x64(self.dtype is np.float64):
                        stored[key] = _to_device()(jax.tree.map(take, self._stored[number]))
                yield chunk, bucket, stored[key] | self._numbers


def _in_turns(sessions: np.ndarray) -> np.ndarray:
    """The places of every session's first copy, then of every second copy, and so on."""
    order = np.argsort(sessions, kind="stable")
    copy = np.arange(len(order)) - np.searchsorted(sessions[order], sessions[order])
    return order[np.argsort(copy, kind="stable")]


@dataclass
class Lanes:
    """Sessions laid out in blocks that fit the processor's cache. Parameter vectors are on the last axis of `x`."""

    likelihood: Likelihood
    shape: tuple[int, ...]
    blocks: list[tuple[np.ndarray, Bucket, Block]]

    def run(self, job: str, x: np.ndarray) -> list[tuple[np.ndarray, Any]]:
        """Each block's places in the flattened lanes, with its output."""
        program, dtype = self.likelihood.program, self.likelihood.dtype
        with np.errstate(over="ignore"):
            flat: np.ndarray = x.reshape(-1, x.shape[-1]).astype(dtype)
        with jax.enable_x64(dtype is np.float64):
            return [(at, kernel(program, job, b.dense)(flat[at], block)) for at, b, block in self.blocks]

    def parts_and_gradient(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log-likelihood of each question and of the choices; minus infinity where it cannot be computed."""
        parts = self.likelihood.program.n_questions + 1
        found = np.empty((x.size // x.shape[-1], parts + x.shape[-1]))
        for places, output in self.run("score", x):
            found[places] = np.asarray(output)
        if not np.isfinite(found).all():
            broken = ~np.isfinite(found).all(axis=-1)
            found[broken, :parts], found[broken, parts:] = -np.inf, 0
        found = found.reshape(*self.shape, -1)
        return found[..., :parts], found[..., parts:]

    def parts(self, x: np.ndarray) -> np.ndarray:
        """Without the gradient, at half the cost."""
        found = np.empty((x.size // x.shape[-1], self.likelihood.program.n_questions + 1))
        for places, output in self.run("value", x):
            found[places] = np.asarray(output).T
        return np.where(np.isfinite(found), found, -np.inf).reshape(*self.shape, -1)

    def rated_moods(self, x: np.ndarray) -> np.ndarray:
        """(..., question, rating): mean ratings before the link, padded with 0."""
        outputs = self.run("moods", x)
        longest = max(output.shape[-1] for _, output in outputs)
        found = np.zeros((x.size // x.shape[-1], outputs[0][1].shape[1], longest), self.likelihood.dtype)
        for places, output in outputs:
            found[places, :, : output.shape[-1]] = np.asarray(output)
        return found.reshape(*self.shape, *found.shape[1:])

    def value_and_gradient(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        parts, gradient = self.parts_and_gradient(x)
        return parts.sum(axis=-1), gradient
