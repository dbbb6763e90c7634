"""Reading millions of rows, against a bare pandas read."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import show

SCRIPT = """
import sys, time, pandas, moodkit
read = {}
began = time.perf_counter()
read(sys.argv[1])
print(time.perf_counter() - began, next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1])
"""


def reading():
    rng = np.random.default_rng(0)
    for rows in (10**6, 10**7):
        person, trial = np.divmod(np.arange(rows), 200)
        table = pd.DataFrame(
            {"participant": pd.Categorical(person).rename_categories("p{}".format), "trial": trial + 1}
        )
        table = table.assign(outcome=rng.integers(-99, 100, rows), rating=rng.random(rows).round(3))
        for order, own in {"in order": table, "shuffled": table.sample(frac=1, random_state=0)}.items():
            with tempfile.TemporaryDirectory() as folder:
                own.to_csv(path := Path(folder, "trials.csv"), index=False)
                (bare, bare_peak), (ours, peak) = (
                    map(float, subprocess.check_output([sys.executable, "-c", SCRIPT.format(reader), path]).split())
                    for reader in ("pandas.read_csv", "moodkit.read")
                )
            show(
                order,
                rows=rows,
                pandas=bare,
                moodkit=ours,
                ratio=ours / bare,
                gib=peak / 2**20,
                pandas_gib=bare_peak / 2**20,
            )
