"""Recovery against an independent implementation."""

import numpy as np
import pytest

import moodkit as mk
from moodkit.papers.carrillo import RANGES

MODEL = "leaky:reciprocal=true,published=true"
NAMES = ["baseline", "w_outcome", "gamma", "delta", "w_time", "loop_gain"]
OWN_RANGES = {name: RANGES["binary"][name] for name in NAMES[:-1]}
# The reference states neither its bounds nor its priors. These suit the ranges.
BELIEFS = {
    "ml": "prior.delta=uniform:-1:1",
    "map": "prior.delta=0:0.3,prior.gamma=0.45:1,prior.w_outcome=0.16:0.1,prior.baseline=0:0.3,prior.w_time=0:0.003",
}
REFERENCE = {
    (1.0, "ml"): [1, 1, 1, 1, 1, 1],
    (0.72, "ml"): [0.96, 0.92, 0.65, 0.01, 0.87, 0.73],
    (0.72, "map"): [0.98, 0.92, 0.78, 0.17, 0.89, 0.81],
}


@pytest.mark.parametrize(("reliability", "method"), REFERENCE)
def test_recovery_meets_the_reference(reliability, method, note):
    settings = {"reliability": reliability, "method": method, "ranges": OWN_RANGES, "progress": False}
    tables = [
        mk.recover(f"riven:sequence_seed={k}", f"{MODEL},{BELIEFS[method]}", 200, seed=k, **settings).recovery
        for k in range(6)
    ]
    runs = np.array([table.set_index("parameter")["correlation"][NAMES] for table in tables])
    mean, sd = runs.mean(axis=0), runs.std(axis=0, ddof=1)
    note(f"{dict(zip(NAMES, mean.round(3).tolist(), strict=True))}, SD of a run {sd.round(3)}")
    # The reference is one run, rounded.
    assert (np.abs(mean - REFERENCE[reliability, method]) < 0.005 + 3 * sd * np.sqrt(1 + 1 / len(runs))).all()
