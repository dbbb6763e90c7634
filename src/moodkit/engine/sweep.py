"""The likelihood of very many parameter vectors for each session, without copying its data for each."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from moodkit.engine.likelihood import Likelihood
from moodkit.engine.replay import Block, Program
from moodkit.engine.runtime import compiled

WIDTH = 256
"""Vectors that step through a session side by side."""
ROWS = 32


@functools.lru_cache(maxsize=64)
def _kernel(program: Program, dense: bool, held_out: bool) -> Callable[..., Any]:
    def sweep(x: jax.Array, lanes: jax.Array, count: jax.Array, block: Block) -> jax.Array:
        def one_row(row: jax.Array, found: jax.Array) -> jax.Array:
            arrays = {name: block[name] for name in ("trials", "asked", "ratings")}
            own = jax.tree.map(lambda values: jax.lax.dynamic_slice_in_dim(values, lanes[row], 1, -1), arrays)
            return found.at[row].set(program.log_likelihood(x[row].T, {**block, **own}, dense, held_out))

        return jax.lax.fori_loop(0, count, one_row, jnp.zeros((ROWS, program.n_questions + 1, WIDTH), x.dtype))

    return compiled(sweep)


class Sweep:
    def __init__(self, likelihood: Likelihood, held_out: bool = False) -> None:
        self.likelihood, self.held_out = likelihood, held_out
        self.blocks = likelihood.bind(np.arange(likelihood.n_sessions)).blocks
        self.block_of, self.lane_of = np.zeros((2, likelihood.n_sessions), np.int32)
        for number, (sessions, _, _) in enumerate(self.blocks):
            self.block_of[sessions], self.lane_of[sessions] = number, np.arange(len(sessions))

    def parts(self, sessions: np.ndarray, x: np.ndarray) -> np.ndarray:
        """(session, part, vector), for x of (session, parameter, vector). Minus infinity where it fails."""
        count, dtype = x.shape[-1], self.likelihood.dtype
        each = -(-count // WIDTH)
        if count % WIDTH:
            x = np.pad(x, ((0, 0), (0, 0), (0, each * WIDTH - count)), "edge")
        rows: np.ndarray = x.astype(dtype, copy=False).reshape(*x.shape[:2], each, WIDTH).swapaxes(1, 2)
        found = np.empty((len(x), each, self.likelihood.program.n_questions + 1, WIDTH), dtype)
        for number in np.unique(self.block_of[sessions]):
            _, bucket, block = self.blocks[number]
            who, row = np.nonzero(np.repeat(self.block_of[sessions, None] == number, each, axis=1))
            for start in range(0, len(who), ROWS):
                some = who[start : start + ROWS], row[start : start + ROWS]
                padded = tuple(np.resize(index, ROWS) for index in some)
                arguments = rows[padded], self.lane_of[sessions[padded[0]]], np.int32(len(some[0])), block
                with jax.enable_x64(dtype is np.float64):
                    output = _kernel(self.likelihood.program, bucket.dense, self.held_out)(*arguments)
                found[some] = np.asarray(output)[: len(some[0])]
        found = found.swapaxes(1, 2).reshape(len(x), -1, each * WIDTH)[..., :count]
        return np.where(np.isfinite(found), found, -np.inf)
