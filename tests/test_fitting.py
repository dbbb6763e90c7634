import arviz_stats
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import moodkit as mk
from moodkit.engine.likelihood import kernel

METHODS = ["sample", "laplace", "map", "ml", "importance"]


def fit(trials, model="rutledge", **options):
    return mk.fit(trials, model, progress=False, **options)


@pytest.fixture(scope="module")
def sampled(people):
    return fit(people.study)


@pytest.mark.xdist_group("sampled")
def test_the_default_fit_converges_and_covers_the_truth(sampled, people):
    both = sampled.parameters.merge(people.truth)
    assert sampled.converged
    assert sampled.group["rhat"].max() <= 1.01
    assert sampled.group["ess"].min() >= 400
    assert len(both) == 12 * 8
    assert both["value"].between(both["lower"], both["upper"]).mean() > 0.85


@pytest.mark.xdist_group("sampled")
def test_arviz_reads_the_posterior_and_agrees_with_the_tables(sampled):
    gamma = sampled.parameters.query("parameter == 'gamma'")
    draws = sampled.posterior["posterior"]["gamma"]
    assert list(draws["participant"]) == list(gamma["participant"])
    assert_allclose(draws.mean(["chain", "draw"]), gamma["estimate"], rtol=1e-4)
    assert_allclose(draws.quantile(0.975, ["chain", "draw"]), gamma["upper"], rtol=1e-4)
    assert_allclose(arviz_stats.ess(sampled.posterior)["gamma"], gamma["ess"], rtol=0.02)


@pytest.mark.xdist_group("sampled")
def test_laplace_is_near_the_exact_posterior(sampled, quick_fit):
    for exact, near in ((sampled.group, quick_fit.group), (sampled.parameters, quick_fit.parameters)):
        assert ((near["estimate"] - exact["estimate"]).abs() / exact["sd"]).quantile(0.9) < 0.75


def test_the_same_seed_gives_the_same_draws_and_a_cap_is_reported(people):
    first, again, other = (fit(people.study, seed=seed, max_draws=20) for seed in (1, 1, 2))
    assert_frame_equal(first.parameters, again.parameters)
    assert not first.parameters.equals(other.parameters)
    assert not first.converged
    assert "NOT converged" in repr(first)


def test_ml_equals_least_squares_at_the_best_gamma(people):
    result = fit(people.study, "rutledge:published=true", method="ml")
    for name, rows in result.trials.groupby("participant"):
        rated, ages = rows["rating"].notna(), np.subtract.outer(np.arange(150), np.arange(150))
        best = 0
        for gamma in np.linspace(0.001, 0.999, 60):
            sums = np.tril(gamma ** np.abs(ages)) @ rows[["cr", "ev", "rpe"]].to_numpy()
            left = np.linalg.lstsq(np.column_stack([np.ones(150), sums])[rated], rows["rating"][rated])[1][0]
            best = max(best, 1 - left / (rows["rating"].var(ddof=0) * rated.sum()))
        assert best - 1e-6 <= result.quality.set_index("participant")["r2"][name] <= best + 0.005


def test_evidence_is_near_an_integral_over_the_prior():
    trials = mk.simulate("lottery", "leaky:memory=none", 1, seed=1, parameters={"persistence": 0}).trials
    result = fit(trials, "leaky:memory=none,published=true,drift=none", method="map")
    baseline, log_noise = np.meshgrid(np.linspace(-1.5, 1.5, 601), np.linspace(-4, -1, 601))
    misses = (trials["rating"].dropna().to_numpy()[:, None, None] - (np.tanh(baseline) + 1) / 2) / np.exp(log_noise)
    joint = (-0.5 * misses**2 - log_noise - 0.5 * np.log(2 * np.pi)).sum(axis=0) - np.log(2 * np.pi * 0.75)
    joint -= 0.5 * ((baseline / 0.75) ** 2 + (log_noise - np.log(0.1)) ** 2)
    assert result.quality["log_evidence"][0] == pytest.approx(np.log(np.exp(joint).sum() * 0.005**2), abs=0.05)


@pytest.mark.parametrize("method", METHODS)
def test_hopeless_people_neither_stop_nor_move_the_rest(people, method):
    one = people.trials.query("participant == 'p001'")
    hopeless = {
        "ratings never vary": one.assign(rating=one["rating"] * 0 + 0.5),
        "no ratings": one.assign(rating=np.nan),
        "only one rating": one.head(3),
        "'certain' holds a value over a million times its usual size": one.assign(
            certain=one["certain"].mask(one["chose_gamble"] == 1, 1e30)
        ),
    }
    extra = [rows.assign(participant=f"z{k}") for k, rows in enumerate(hopeless.values())]
    with_them, without = (
        fit(t, method=method, max_draws=20, draws=1000) for t in (pd.concat([people.trials, *extra]), people.trials)
    )
    assert list(with_them.quality["status"][-4:]) == list(hopeless)
    assert_frame_equal(with_them.parameters, without.parameters)
    assert_frame_equal(with_them.group, without.group)
    assert "z0" in repr(with_them)


def test_a_person_who_answers_at_random_barely_moves_the_rest(people, quick_fit):
    one = people.trials.query("participant == 'p001'")
    coin = one.assign(participant="z", rating=one["rating"] * 0 + np.random.default_rng(0).integers(2, size=len(one)))
    others = fit(pd.concat([people.trials, coin]), method="laplace").parameters.query("participant != 'z'")
    assert ((others["estimate"] - quick_fit.parameters["estimate"]).abs() / others["sd"]).median() < 0.2


def test_min_sd_leaves_out_nearly_flat_ratings(people):
    trials = people.trials.assign(rating=lambda t: t["rating"].mask(t["participant"] == "p002", t["rating"] / 20))
    assert fit(trials, method="map", min_sd=0.02).quality["status"][1] == "the SD of ratings is below 0.02"


def test_questions_are_fitted_apart_and_the_table_adds_up():
    trials = mk.simulate("selection:blocks=2", "rl-affect", 4, seed=1).trials
    trials.loc[(trials["participant"] == "p002") & (trials["question"] == "happy"), "rating"] = 1.0
    result = fit(trials, "rl-affect", method="map")
    own = result.quality.query("participant == 'p002'").set_index("question")
    assert own["status"].to_dict() == {"confident": "ok", "engaged": "ok", "happy": "ratings never vary", "": "ok"}
    assert set(result.parameters.query("participant == 'p002'")["question"]) == {"", "confident", "engaged"}
    assert own["log_likelihood"][""] == pytest.approx(
        np.log(result.trials.query("participant == 'p002'")["p_choice"]).sum()
    )
    assert set(result.learning["options"]) == {"A / B", "C / D", "E / F"}
    assert "pseudo-r²" in result.report()


def test_the_between_rating_model_has_three_levels():
    trials = mk.simulate("selection:blocks=2,questions=happy+calm", "rl-affect:memory=lags", 6, seed=1).trials
    result = fit(trials, "rl-affect:memory=lags", max_draws=20)
    assert {"w_rpe", "w_rpe_1", "w_value_5"} <= set(result.parameters["parameter"])
    assert "gamma" not in set(result.parameters["parameter"])
    assert len(result.group.query("parameter == 'w_rpe_lags' and statistic == 'spread'")) == 2


def test_the_sd_along_a_long_ridge_is_the_priors():
    """Ratings on every trial tell only the sum of a weight and its first deviation, however exact they are."""
    model = "rl-affect:memory=lags,persistence=false"
    trials = mk.simulate("selection:questions=happy", model, 1, seed=1, parameters={"noise": 1e-4}).trials
    found = fit(trials, model, method="map").parameters.set_index("parameter")["sd"]
    assert found["w_rpe_1"] < 0.001
    assert found["w_rpe"] == pytest.approx(0.5 / np.sqrt(2), rel=0.02)


def test_sessions_are_kept_apart(people):
    trials = people.trials.assign(session=people.trials["participant"], participant="a")
    result = fit(trials, method="map")
    assert_allclose(result.parameters["estimate"], fit(people.trials, method="map").parameters["estimate"])
    assert result.posterior["posterior"]["gamma"].dims == ("chain", "draw", "recording")


def test_checks_notice_lingering_noise_that_the_model_leaves_out():
    trials = mk.simulate("lottery", "rutledge", 30, seed=1, parameters={"persistence": 0.85}).trials
    for model, missed in (("rutledge:persistence=false", True), ("rutledge", False)):
        first = fit(trials, model, method="laplace").checks.query("check == 'residual autocorrelation'").iloc[0]
        assert (first["observed"] - first["predicted"] > 0.15) == missed


def test_another_study_of_the_same_length_needs_no_new_code(people, quick_fit):
    other, before = mk.simulate("lottery", "rutledge", 7, seed=9).study, kernel.cache_info().misses
    fit(other, method="laplace")
    assert kernel.cache_info().misses == before


@pytest.mark.parametrize("options", [{"method": "vb"}, {"chains": 2}, {"seed": -1}, {"max_draws": 1.5}, {"min_sd": 2}])
def test_bad_settings_are_refused(people, options):
    with pytest.raises(mk.InputError, match=next(iter(options))):
        fit(people.trials, **options)
