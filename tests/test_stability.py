import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit

import moodkit as mk
from moodkit.analysis import dynamics
from moodkit.papers import mellers

RATE = st.floats(0.01, 1)


def verdict(**options):
    return mk.stability(**options).stability.iloc[0]


def test_the_papers_case_is_a_slowly_damped_oscillation(command, tmp_path):
    done = command("stability", "--f", 1.2, "--reward", 10, "--eta-value", 0.1, "--eta-mood", 0.1)
    assert done.returncode == 0, done.stderr
    table, path = (pd.read_csv(tmp_path / "results" / f"{name}.csv") for name in ("stability", "trajectory"))
    assert list(table)[:5] == ["critical_f", "critical_f_continuous", "stable", "period", "amplitude"]
    assert_allclose(table.filter(like="critical_f").iloc[0], [1.209250, 1.221403, 0.164474], atol=1e-6)
    assert (table["stable"][0], table["amplitude"][0]) == (True, 0)
    assert_allclose(path[["value", "mood"]].iloc[-1], [9.946737, -0.067990], atol=1e-6)


@pytest.mark.parametrize(
    ("bias", "period", "amplitude"),
    [
        ({"f": 1.25}, 63.4, 0.7),
        ({"f": 1.3}, 64.5, 0.87),
        ({"f": 1.5}, 70.1, 0.99),
        ({"f": 2}, 80.3, 1),
        ({"k": 2.5}, 63.8, 0.83),
    ],
)
def test_limit_cycles_have_the_known_period_and_amplitude(bias, period, amplitude):
    found = verdict(**bias)
    assert (found["stable"], round(found["period"], 1), round(found["amplitude"], 2)) == (False, period, amplitude)


def test_a_strong_negative_bias_flips_on_each_step():
    assert verdict(f=0.1)["period"] == pytest.approx(2)
    assert verdict(f=0.15)["irregular"]
    assert verdict(f=0.18)["stable"]


def test_blowing_up_is_reported_and_not_returned_as_numbers():
    result = mk.stability(f=1.13, bounded=False)
    assert "BLOWS UP" in result.report()
    assert result.stability[["period", "amplitude"]].isna().all(axis=None)
    assert np.isfinite(result.trajectory).all(axis=None)
    assert not verdict(f=1.12, bounded=False)["blows_up"]


@given(RATE, RATE, st.floats(-3, 3), st.floats(-10, 10))
def test_the_thresholds_and_eigenvalues_are_those_of_the_models_own_step(a, b, log_f, reward):
    p, nudges = {"eta_value": a, "eta_mood": b, "f": np.exp(log_f)}, 1e-6 * np.array([[1, 0, -1, 0], [0, 1, 0, -1]])
    after = dynamics.under_constant(mk.MoodBias(), p, reward, 1, (reward + nudges[0], nudges[1]))
    moved = np.vstack([after["value"], after["h"]])
    jacobian, roots = (moved[:, :2] - moved[:, 2:]) / 2e-6, dynamics.eigenvalues(a, b, reward * log_f)
    assert_allclose([roots.sum(), roots.prod()], [np.trace(jacobian), np.linalg.det(jacobian)], atol=1e-5)
    assume(abs(abs(roots[0]) - 1) > 1e-9)
    assert dynamics.is_stable(a, b, reward * log_f) == (abs(roots[0]) < 1)


def test_each_fitted_person_gets_their_share_of_unstable_draws(tmp_path):
    trials = mk.simulate("slots", "mood-bias", 3, seed=1).trials
    fit = mk.fit(trials, "mood-bias:published=true", method="importance", draws=20_000, progress=False)
    found = mk.stability(fit.save(tmp_path), reward=2)
    draws = fit.posterior["posterior"].sel(participant="p002", chain=0)
    each = zip(*(draws[name].to_numpy() for name in ("eta_value", "eta_mood", "f")), strict=True)
    share = np.mean([abs(dynamics.eigenvalues(a, b, 2 * np.log(f))[0]) >= 1 for a, b, f in each])
    assert 0.02 < share < 0.98
    assert found.stability["p_unstable"][1] == pytest.approx(share, abs=1e-3)
    assert "Under a constant reward of 0.25" in mk.stability(fit).report()


@pytest.mark.parametrize(
    "options", [{}, {"f": 1, "k": 1}, {"f": 0}, {"f": 1, "eta_mood": 0}, {"f": 1, "reward": np.nan}]
)
def test_impossible_settings_are_refused(options):
    with pytest.raises(mk.InputError):
        mk.stability(**options)


def test_another_models_fit_is_refused(quick_fit):
    with pytest.raises(mk.InputError, match="Only mood-bias"):
        mk.stability(quick_fit)


def test_mellers_weights_are_recovered_from_a_table_of_means(tmp_path):
    cases = mellers.regressors()
    table = cases[mellers.CASE].assign(Mean=100 * expit(0.2 + 0.15 * cases["latent"]) - 50)
    table.to_csv(tmp_path / "means.csv", sep=";", decimal=",", index=False)
    found = mellers.fit_means(mellers.read_means(tmp_path / "means.csv"))[0]
    assert_allclose(list(found.values()), [0.33, 0.45, 0.22, 0.15, 0.2, 0], atol=1e-5)
    with pytest.raises(mk.InputError, match="row 1, column 'obtained': the task has no such case"):
        mellers.read_means(table.assign(other=7))
