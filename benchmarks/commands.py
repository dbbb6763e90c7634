"""Whole commands, as a user meets them."""

import tempfile
from pathlib import Path

from benchmarks.common import command, data_file, show

RUTLEDGE = "--model", "rutledge"


def commands():
    jobs = {"demo": ("demo",), "check doors": ("check", data_file("doors"))}
    for method in ("ml", "map", "laplace"):
        jobs[f"{method} lottery-retest"] = "fit", data_file("lottery-retest"), *RUTLEDGE, "--method", method
    for name, words in jobs.items():
        with tempfile.TemporaryDirectory() as folder:
            cold, warm = (command(*words, "--out", Path(folder, out), cache=Path(folder, "c"))[0] for out in "ab")
        show(name, first_wall=cold.wall, later_wall=warm.wall)


def scaling():
    for n in (100, 1000):
        with tempfile.TemporaryDirectory() as folder:
            data, out = Path(folder, "data", "trials.csv"), Path(folder, "out")
            jobs = {"simulate": ("simulate", "--task", "lottery", "--n", n, "--out", data.parent)}
            jobs |= {method: ("fit", data, "--method", method, "--out", out) for method in ("ml", "laplace", "sample")}
            for name, words in jobs.items():
                cost, status, memory = command(*words, *RUTLEDGE)
                show(name, people=n, status=status, gib=memory, **vars(cost))
