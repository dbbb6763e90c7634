"""How numerical code is compiled and spread over cores."""

import functools
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import jax
import platformdirs
from jax.experimental.compilation_cache import compilation_cache
from jax.experimental.xla_metadata import set_xla_metadata

T = TypeVar("T")
R = TypeVar("R")


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(cores(), thread_name_prefix="moodkit")


def in_parallel(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Compiled code and NumPy release the interpreter's lock, so threads use every core."""
    items = list(items)
    return [work(item) for item in items] if len(items) == 1 else list(_pool().map(work, items))


@functools.cache
def _keep_compiled_code() -> None:
    if jax.config.jax_compilation_cache_dir is None:  # type: ignore[attr-defined]
        jax.config.update("jax_compilation_cache_dir", platformdirs.user_cache_dir("moodkit"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)
        compilation_cache.reset_cache()


def as_one_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` so that a call runs as one piece of machine code on one core.

    By default XLA's CPU runtime schedules each operation of each trial as a task, at several times its cost.
    """
    _keep_compiled_code()
    inner = jax.jit(function)
    if not on_cpu():
        return inner

    def marked(*arguments: Any) -> Any:
        leaves, tree = jax.tree.flatten(inner(*arguments))
        leaves[0] = set_xla_metadata(leaves[0], xla_cpu_small_call="true", inlineable="false")
        return jax.tree.unflatten(tree, leaves)

    return jax.jit(marked, compiler_options={"xla_cpu_experimental_ynn_fusion_type": ""})
