"""The papers' simulations, against values from independent implementations: (mean, Monte Carlo error or 0)."""

from decimal import Decimal

import numpy as np
import pytest

import moodkit as mk

AGENTS = ("plain", "momentum", "mood", "mood-22", "plain-0.25")
BENNETT = {
    ("gaussian-bandit", "mean_reward"): dict(
        zip(AGENTS, [(v, 0.008) for v in (1.224, 1.340, 1.305, 1.213, 1.341)], strict=True)
    ),
    ("bernoulli-bandit", "mean_reward"): dict(
        zip(AGENTS, [(0.6876, 0.0011), *((v, 0.0012) for v in (0.7912, 0.7481, 0.6878, 0.7924))], strict=True)
    ),
    ("gridworld", "mean_return"): dict(
        zip(AGENTS, [(-4.681, 0.005), (-3.815, 0.006), (-4.080, 0.008), (-4.326, 0.010), (-3.836, 0.006)], strict=True)
    ),
    ("estimators", "variance"): {"td": (0.1838, 0.0003), "pwqd": (0.0378, 0.0002), "pwrd": (0.0552, 0.0003)},
    ("estimators", "bias"): {"td": (0.0096, 0), "pwqd": (-0.0004, 0), "pwrd": (-0.0001, 0)},
    ("estimators", "mean_size_pi_under_0.2"): {"td": (0.518, 0), "pwqd": (0.480, 0), "pwrd": (0.481, 0)},
    ("estimators", "mean_size_pi_over_0.8"): {"td": (0.339, 0), "pwqd": (0.037, 0), "pwrd": (0.037, 0)},
}
BROEKENS = {
    ("switch", "goals_per_1000_steps"): {"fixed-48": (103.1, 0.6), "affect": (108.3, 0.8), "inverse": (28.2, 0.2)},
    ("switch", "steps_to_new_goal"): {"fixed-48": (366, 5), "affect": (199, 8), "inverse": (818, 5)},
    ("switch-with-cost", "goals_per_1000_steps"): {"fixed-1024": (134.4, 0), "affect": (119.4, 0)},
    ("candy", "reward_per_1000_steps"): {"fixed-12": (74.1, 0.9), "affect": (87.7, 0.4), "inverse": (54.1, 1.1)},
    ("simulation", "goals_per_1000_steps"): {
        "none": (102.3, 0.5),
        "best": (105.7, 0.5),
        "best-half": (105.8, 0.5),
        "all": (109.0, 0.5),
        "affect": (104.2, 0.5),
    },
    ("simulation", "mean_k"): {"affect": (2.4, 0)},
}
BIASES = ("f=0.5", "f=1", "f=2", "f=4")
ELDAR_NIV = {
    ("slots", f"p_game_2_after_{result}"): {f: (value, 0.001) for f, value in zip(BIASES, values, strict=True)}
    for result, values in {"win": (0.485, 0.5, 0.518, 0.537), "loss": (0.516, 0.5, 0.485, 0.469)}.items()
}


def reproduced(paper, known, folder, note):
    results = mk.load(mk.reproduce(paper, progress=False).save(folder)).results
    found, gaps = results.set_index(["experiment", "measure", "condition"]), []
    for key, conditions in known.items():
        for condition, (value, error) in conditions.items():
            row = found.loc[*key, condition]
            # A value without a stated error came from a run of about our size, and was rounded.
            rounding = 0 if error else 0.5 * 10.0 ** Decimal(str(value)).as_tuple().exponent
            gaps.append(max(abs(row["value"] - value) - rounding, 0) / np.hypot(row["se"], error or row["se"]))
            assert gaps[-1] < 4, (key, condition)
    note(f"{len(gaps)} values, at most {max(gaps):.1f} combined errors away")
    assert list(folder.glob("*.png"))
    return results, set(map(tuple, results.query("agrees == 'false'")[["experiment", "condition"]].to_numpy()))


def test_bennett(tmp_path, note):
    results, failed = reproduced("bennett", BENNETT, tmp_path, note)
    latent = results.query("measure == 'mean_latent'")["value"]
    assert list(latent) == pytest.approx([0.936, -6.32, -1.464, -9.56, 9.56, 1.464, 6.32, -0.936])
    assert failed == {("gaussian-bandit", "mood-22"), ("bernoulli-bandit", "mood-22")}


def test_broekens(tmp_path, note):
    assert reproduced("broekens", BROEKENS, tmp_path, note)[1] == {
        ("switch-with-cost", "affect"),
        ("simulation", "affect"),
    }


def test_eldar_niv(tmp_path, note):
    failed = reproduced("eldar-niv", ELDAR_NIV, tmp_path, note)[1]
    assert failed == {
        ("threshold", "exact"),
        ("threshold", "period-2"),
        ("constant-reward", "f=1.2"),
        ("unbounded", "f=1.3"),
    }
