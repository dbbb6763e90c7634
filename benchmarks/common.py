"""What the benchmarks share: finding data, and timing."""

import json
import os
import resource
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import moodkit as mk
from moodkit.engine.problem import Screen, bind
from moodkit.inference.diagnostics import rhat_and_ess
from moodkit.models.registry import get_model

# A process inherits the peak memory of the one that starts it, so a small one stands in between.
LAUNCHER = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(status, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def data_file(study, name="trials.csv"):
    if "MOODKIT_DATA" not in os.environ:
        sys.exit("Set MOODKIT_DATA to the folder of public data sets that docs/validation.md describes.")
    return Path(os.environ["MOODKIT_DATA"], study, name)


def real(study):
    if study == "learning":
        return mk.read(data_file(study), columns={"outcome": "win", "outcome_1": "win_1", "outcome_2": "win_2"})
    return mk.read(data_file(study), scale=(0, 100) if study == "selection" else None)


def problem_of(study, model):
    return bind(study, get_model(model), Screen())


@dataclass
class Cost:
    cpu: float = 0.0
    wall: float = 0.0


def _cpu():
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


@contextmanager
def timed():
    """Counts every thread, and child processes that have ended."""
    cost, cpu, wall = Cost(), _cpu(), time.perf_counter()
    yield cost
    cost.cpu, cost.wall = _cpu() - cpu, time.perf_counter() - wall


def command(*arguments, cache=None):
    """Run moodkit as a user would. Returns its cost, exit status and peak memory in GiB."""
    environment = os.environ | ({"JAX_COMPILATION_CACHE_DIR": str(cache)} if cache else {})
    with timed() as cost:
        words = [sys.executable, "-c", LAUNCHER, sys.executable, "-m", "moodkit", *map(str, arguments)]
        status, kibibytes = map(int, subprocess.check_output(words, env=environment).split())
    return cost, status, kibibytes / 2**20


def smallest_ess(states):
    rhat, ess = rhat_and_ess(np.asarray(states))
    return {"ess": float(ess.min()), "rhat": float(rhat.max())}


def show(name, **figures):
    rounded = {key: float(f"{value:.4g}") if isinstance(value, float) else value for key, value in figures.items()}
    print(name, json.dumps(rounded), flush=True)
