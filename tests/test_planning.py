import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import moodkit as mk
from moodkit.engine import arranging
from moodkit.engine.problem import Screen, bind
from moodkit.inference.methods import Settings, brisk_evidence, maximum_posterior
from moodkit.models.registry import get_model
from moodkit.planning import noise, power
from moodkit.planning.conditions import Condition, Experiment
from moodkit.planning.people import Source
from moodkit.tasks.registry import get_task

LEAKY, NONE = "leaky:published=true", "leaky:published=true,memory=none"
RANGES = {"baseline": (-0.5, 0.5), "w_outcome": (0.1, 0.3), "gamma": (0.1, 0.8)}


def played(n=6, **condition):
    return Experiment(get_task("riven"), Condition(**condition), n, 0).run(get_model(LEAKY), Source(RANGES))


def test_parameters_and_models_come_back(tmp_path):
    found = mk.recover("riven", [LEAKY, NONE], 60, ranges=RANGES, out=tmp_path, progress=False)
    assert list(found.recovery)[:5] == ["model", "parameter", "correlation", "bias", "coverage"]
    assert list(found.confusion)[:3] == ["generating", "fitted", "exceedance"]
    assert found.recovery["correlation"].min() > 0.6
    assert 0.9 < found.recovery["coverage"].mean() < 0.99
    assert found.confusion.query("generating == fitted")["exceedance"].min() > 0.99
    assert found.estimates.query("parameter == 'gamma'")["truth"].between(0.1, 0.8).all()
    assert "2 of 2 models are identified" in repr(mk.load(tmp_path))


def test_a_grid_has_every_combination_and_noise_harms():
    settings = {"ratings": 25, "rating_every": [1, 3], "reliability": [0.95, 0.5]}
    table = mk.recover("riven", LEAKY, 40, ranges=RANGES, progress=False, **settings).recovery
    means = table.groupby(["trials", "reliability"])["correlation"].mean().unstack()
    assert list(means.index) == [25, 75]
    assert (means[0.95] > means[0.5] + 0.1).all()
    assert "noise" not in set(table["parameter"])


def test_the_brisk_search_finds_what_map_finds():
    likelihood = bind(played(40, reliability=0.72).study, get_model(LEAKY), Screen()).likelihood
    assert_allclose(brisk_evidence(likelihood)[0], maximum_posterior(likelihood, Settings()).log_evidence, atol=0.01)


def test_reliability_mixes_the_signal_with_uniform_noise():
    signal, noisy = (played(40, reliability=level).study.trials["rating"] for level in (1, 0.6))
    assert stats.kstest((noisy - 0.6 * signal) / 0.4, "uniform").pvalue > 0.01


@given(st.floats(1, 20), st.sampled_from(["even", "random"]))
def test_everyone_gets_the_same_number_of_ratings(gap, placement):
    condition = Condition(rating_every=gap, placement=placement)
    study = Experiment(get_task("riven"), condition, 1, 0).player(get_model(LEAKY))[1]
    assert study.trials["rating"].count() == int(75 / gap + 1e-9)


def test_interpolation_stays_within_each_session():
    rows = {"participant": list("aaaabbb"), "rating": [np.nan, 0.2, np.nan, 0.6, np.nan, 0.9, np.nan]}
    assert_allclose(
        arranging.interpolated(mk.read(pd.DataFrame(rows))).trials["rating"], [0.2, 0.2, 0.4, 0.6, *[0.9] * 3]
    )


def test_own_trials_and_a_saved_fit_supply_events_and_people(quick_fit, people, tmp_path):
    found = mk.recover(fits=quick_fit.save(tmp_path), n=36, progress=False)
    truth, fitted = (
        found.estimates.query("parameter == 'w_rpe'")["truth"],
        quick_fit.parameters.query("parameter == 'w_rpe'"),
    )
    assert truth.mean() == pytest.approx(fitted["estimate"].mean(), rel=0.25)
    assert found.recovery.set_index("parameter")["correlation"]["baseline"] > 0.8
    copy = Experiment(people.study, Condition(), 12, 0).run(get_model("rutledge"), Source()).study.trials
    assert copy["outcome"].equals(people.study.trials["outcome"])
    assert copy["rating"].isna().equals(people.study.trials["rating"].isna())


def test_learners_make_their_own_choices_on_recorded_trials():
    real = mk.simulate("bandit:means=0.1+0.9,trials=60", "rl-affect", 4, parameters={"beta": 0.01}).study
    keen = Source(wanted={"beta": 10, "alpha_gain": 0.3, "alpha_loss": 0.3})
    trials = Experiment(real, Condition(), 8, 0).run(get_model("rl-affect"), keen).study.trials
    assert (real.trials["choice"] == "2").mean() < 0.6 < 0.85 < (trials["choice"] == "2").mean()
    assert trials.query("choice == '2'")["outcome"].mean() == pytest.approx(0.9, abs=0.08)


def test_the_explained_share_is_that_of_a_mixed_model():
    study = played(25, reliability=0.8).study
    rows, each = study.trials, study.trials.groupby("participant")
    lags = {f"{name}{lag}": each[name].shift(lag) for name in ("outcome", "rating") for lag in (1, 2, 3)}
    rows = rows.assign(**lags).dropna()
    formula = "rating ~ (outcome + outcome1 + outcome2)**2 + rating1 + rating2 + rating3"
    mixed = smf.mixedlm(formula, rows, groups="participant").fit(method="powell")
    assert noise.explained_share(study) == pytest.approx(1 - mixed.scale / rows["rating"].var(), abs=0.005)
    assert noise.reliability_of(0.865) == pytest.approx(0.7168, abs=1e-4)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"ranges": {"gama": (0, 1)}}, "Did you mean 'gamma'"),
        ({"ranges": {"gamma": (0.5, 2)}}, "within 0 to 1"),
        ({"reliability": 1.5}, "between 0 and 1"),
        ({"reliability": "estimate"}, "give data"),
        ({"rating_every": 60}, "fewer than two ratings"),
        ({"ratings": 20}, "rating_every"),
        ({"placement": "middle"}, "even or random"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(mk.InputError, match=message):
        mk.recover("riven", LEAKY, 5, progress=False, **settings)


def test_a_design_keeps_its_limits_and_beats_a_random_one(tmp_path):
    limits = {"ratings": 25, "longest_run": 6, "longest_gap": 7}
    found = mk.design(
        "riven", LEAKY, 300, targets="gamma", ranges=RANGES, rounds=15, out=tmp_path, progress=False, **limits
    )
    schedule, errors = mk.load(tmp_path).schedule, found.designs.set_index("design")["error"]
    assert (len(schedule), schedule["ask_rating"].sum(), (schedule["outcome"] > 0).sum()) == (75, 25, 38)
    assert schedule.groupby((schedule["outcome"].diff() != 0).cumsum()).size().max() <= 6
    assert np.diff(np.flatnonzero(schedule["ask_rating"])).max() <= 7
    assert errors["optimised"] < 0.85 * errors["random"]
    assert found.power.groupby(["design", "test"])["power"].is_monotonic_increasing.all()


def test_a_design_can_tell_models_apart():
    models, weak = [LEAKY, "leaky:published=true,memory=last"], {"w_outcome": (0.08, 0.15)}
    found = mk.design("riven:sequence=" + "01" * 37 + "1", models, 200, ranges=weak, rounds=5, progress=False)
    right = found.designs.groupby("design")["identified"].first()
    assert right["optimised"] > right["random"] + 0.02


@pytest.mark.parametrize("test", ["difference", "correlation", "retest"])
def test_power_is_the_share_of_simulated_studies_that_are_significant(test):
    (true, other, first, second), group = np.random.default_rng(0).standard_normal((4, 4000, 60)), np.arange(60) % 2
    related = 0.5 * true + 0.75**0.5 * other

    def estimate(values, error):
        return 0.8 * values + 0.6 * error

    pairs = {
        "difference": (estimate(true + 0.5 * group, first), group + 0 * true),
        "correlation": (estimate(true, first), related),
        "retest": (estimate(true, first), estimate(related, second)),
    }
    significant = stats.pearsonr(*pairs[test], axis=1).pvalue < 0.05
    assert power.power(test, 0.5, 0.8, np.array(60)) == pytest.approx(significant.mean(), abs=0.025)


def test_the_commands(command, tmp_path):
    common = "--task", "riven", "--model", LEAKY, "--range", "gamma=0.2:0.7", "--n", 20
    assert command("recover", *common, "--rating-every", 3, "--also-interpolate", "--out", "r").returncode == 0
    assert set(pd.read_csv(tmp_path / "r" / "recovery.csv")["interpolated"]) == {False, True}
    assert command("design", *common, "--rounds", 2, "--out", "d").returncode == 0
    assert {"designs.csv", "schedule.csv", "report.html"} <= {path.name for path in (tmp_path / "d").iterdir()}
