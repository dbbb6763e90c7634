import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

import moodkit as mk


def estimates(trials, model="rutledge", method="map", **options):
    fit = mk.fit(trials, model, method=method, progress=False, **options)
    return fit.parameters.pivot(index="participant", columns="parameter", values="estimate")


def test_a_fixed_value_gives_the_nested_model(people):
    assert_allclose(estimates(people.study, "leaky", fix={"gamma": 0}), estimates(people.study, "leaky:memory=last"))


def test_a_column_fixes_each_person_at_their_own_value(people):
    free = estimates(people.study, method="ml")
    trials = people.trials.assign(Decay=people.trials["participant"].map(free["gamma"]))
    held = estimates(trials, method="ml", fix={"gamma": "Decay"})
    assert_allclose(held["w_rpe"], free["w_rpe"], rtol=1e-3)
    assert "gamma" not in held


def test_priors_are_in_the_parameters_own_units(people):
    priors = {"w_rpe": (0.002, 1e-7), "gamma": "uniform:0.2:0.3"}
    found = estimates(people.study, priors=priors)
    assert_allclose(found["w_rpe"], 0.002, rtol=1e-3)
    assert found["gamma"].between(0.2, 0.3).all()


def test_prior_predictions_follow_the_priors(people, tmp_path):
    priors = {"gamma": (0.8, 0.1, 0.3), "w_ev": ("uniform", 0, 0.001)}
    alone, together = (
        mk.prior_predictive("rutledge", people.study, priors=priors, n=2000, alone=alone) for alone in (True, False)
    )
    for result, sd in ((alone, 0.1), (together, np.hypot(0.1, 0.3))):
        gamma = special.logit(result.truth.query("parameter == 'gamma'")["value"])
        assert (gamma.mean(), gamma.std()) == pytest.approx((special.logit(0.8), sd), rel=0.08)
    assert alone.truth.query("parameter == 'w_ev'")["value"].quantile(0.3) == pytest.approx(0.0003, rel=0.1)
    assert len(alone.ratings) == 2000 * 60
    assert repr(mk.load(alone.save(tmp_path))) == repr(alone)


def test_priors_under_which_mood_blows_up_say_so():
    assert "blows up" in repr(mk.prior_predictive("mood-bias:bounded=false", task="slots:reward=5", n=50))


def test_choices_alone_can_be_sampled():
    trials = mk.simulate("selection:blocks=2", "mood-bias", 6, seed=1).trials.drop(columns="rating")
    fit = mk.fit(trials, "mood-bias", max_draws=20, progress=False)
    assert set(fit.group["parameter"]) == {"eta_value", "eta_mood", "f", "beta"}
    assert "fitted alone" in fit.report()
    assert mk.check(trials).run["models"] == ["mood-bias"]
    with pytest.raises(mk.InputError, match="no column 'rating'"):
        mk.fit(trials, "rl-affect")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fix": {"gama": 0.5}}, "Did you mean 'gamma'"),
        ({"fix": {"gamma": 2}}, "between 0 and 1"),
        ({"fix": {"noise": 0}}, "cannot be fixed at 0"),
        ({"fix": {"gamma": "outcome"}}, "one value for each session"),
        ({"fix": {"gamma": "absent"}}, "no column 'absent'"),
        ({"fix": {"gamma": 0.5}, "priors": {"gamma": (0.5, 1)}}, "cannot also"),
        ({"priors": {"gamma": 0.5}}, "TYPICAL:SD"),
        ({"priors": {"gamma": (1, 1)}}, "inside 0 to 1"),
        ({"priors": {"gamma": (0.5, 0)}}, "above 0"),
        ({"priors": {"noise": "uniform:-1:1"}}, "inside 0 to inf"),
    ],
)
def test_impossible_priors_and_values_are_refused(people, options, message):
    with pytest.raises(mk.InputError, match=message):
        mk.fit(people.study, "rutledge", **options)


def test_the_command_line_fixes_and_replaces(command, tmp_path):
    words = "priors --model leaky --task riven --n 20 --fix gamma=0.5 --prior baseline=0:0.1"
    assert command(*words.split()).returncode == 0
    run = mk.load(tmp_path / "results").run
    assert (run["fixed"], run["priors"]["baseline"]["sd"]) == ({"gamma": 0.5}, 0.1)
