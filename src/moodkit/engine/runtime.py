"""How numerical code is compiled and spread over cores."""

import functools
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

import jax
import platformdirs
from jax.experimental.compilation_cache import compilation_cache
from threadpoolctl import ThreadpoolController

_libraries = functools.cache(ThreadpoolController)
_limiting = threading.Lock()
_limits: list[Any] = []
T = TypeVar("T")
R = TypeVar("R")


@functools.cache
def device() -> Any:
    """The CPU, unless `JAX_PLATFORMS` asks for another: a GPU is slow at stepping through trials one by one."""
    _prepare()
    return jax.devices(None if jax.config.jax_platforms else "cpu")[0]  # type: ignore[attr-defined]


def on_cpu() -> bool:
    return bool(device().platform == "cpu")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(cores(), thread_name_prefix="moodkit")


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """The linear algebra library's own threads would only fight ours. The last caller to leave restores them."""
    with _limiting:
        _limits.append(_libraries().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _limiting:
            _limits.pop().restore_original_limits()


def in_parallel(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Compiled code and NumPy release the interpreter's lock, so threads use every core."""
    items = list(items)
    if threading.current_thread().name.startswith("moodkit"):  # Every core is busy with the work around this.
        return [work(item) for item in items]
    with _one_blas_thread():
        return [work(item) for item in items] if len(items) == 1 else list(_pool().map(work, items))


@functools.cache
def _prepare() -> None:
    """Set JAX up before its first use. Settings that the user has made are kept."""
    # Otherwise every operation of every trial is scheduled as a task, at several times its cost.
    flags = os.environ.get("XLA_FLAGS", "")
    if "xla_backend_extra_options" not in flags:
        whole_loops = "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=1000000000"
        os.environ["XLA_FLAGS"] = f"{flags} {whole_loops}".strip()
    if jax.config.jax_compilation_cache_dir is None:  # type: ignore[attr-defined]
        jax.config.update("jax_compilation_cache_dir", platformdirs.user_cache_dir("moodkit"))
        compilation_cache.reset_cache()
    # JAX keeps only what took a second to compile, which is almost nothing here.
    if jax.config.jax_persistent_cache_min_compile_time_secs == 1:  # type: ignore[attr-defined]
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    # Blocks already have a core each. Splitting one further, or handing it to a vector library, only adds overhead.
    options: dict[str, Any] = {
        "xla_cpu_experimental_ynn_fusion_type": "",
        "xla_disable_hlo_passes": "cpu-parallel-task-assigner",
        "xla_cpu_prefer_vector_width": 512,
    }
    there = jax.sharding.SingleDeviceSharding(device())
    return jax.jit(function, out_shardings=there, compiler_options=options if on_cpu() else None)
