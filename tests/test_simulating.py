import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import moodkit as mk


def test_the_lottery_has_fifty_of_each_kind_and_sixty_ratings(people):
    trials = people.trials.query("participant == 'p001'")
    assert np.sign(trials["certain"]).value_counts().to_dict() == {-1: 50, 0: 50, 1: 50}
    assert not trials.duplicated(["certain", "gamble_win", "gamble_loss"]).any()
    assert trials["rating"].count() == 60
    safe = trials[trials["chose_gamble"] == 0]
    assert (safe["outcome"] == safe["certain"]).all()


def test_selection_follows_its_design():
    trials = mk.simulate("selection", "rl-affect", 40, seed=1).trials
    learning, test = trials[trials["block"] <= 6], trials[trials["block"] == 7]
    assert set(learning.groupby(["participant", "block", "question"]).size()) == {20}
    asked = learning.groupby("participant")["question"]
    assert not ((learning["question"] == asked.shift()) & (learning["question"] == asked.shift(2))).any()
    paid = (learning["outcome"] > 0).groupby(learning["choice"]).mean()
    np.testing.assert_allclose(paid, [0.8, 0.2, 0.7, 0.3, 0.6, 0.4], atol=0.04)
    assert (learning["choice"] == "A").sum() > 2 * (learning["choice"] == "B").sum()
    assert len(test) == 40 * 15
    assert test[["outcome", "rating"]].isna().all(axis=None)


def test_a_seed_repeats_a_simulation(people):
    assert_frame_equal(mk.simulate("lottery", "rutledge", 12, seed=3).trials, people.trials)
    assert not mk.simulate("lottery", "rutledge", 12, seed=4).trials.equals(people.trials)


def test_parameters_are_given_in_their_own_units():
    wanted = {"gamma": 0.3, "happy.gamma": 0.9, "w_time": (0.002, 0.001)}
    values = mk.simulate("selection:blocks=1", "rl-affect", 400, parameters=wanted).truth.groupby(
        ["parameter", "question"]
    )["value"]
    assert values.mean()["gamma"].to_dict() == pytest.approx({"confident": 0.3, "engaged": 0.3, "happy": 0.9})
    assert (values.mean()["w_time", "happy"], values.std()["w_time", "happy"]) == pytest.approx(
        (0.002, 0.001), rel=0.15
    )


def test_ratings_come_on_the_scale_asked_for():
    assert set(mk.simulate("lottery", "rutledge", 12, scale="1:5:1").trials["rating"].dropna()) == {1, 2, 3, 4, 5}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"model": "rl-affect"}, "cannot play the lottery task, which has no option_1"),
        ({"task": "lottery:trials=0"}, "at least 1"),
        ({"n": 10**9}, "limit"),
        ({"parameters": {"gamma": 2}}, "from 0 to 1"),
        ({"parameters": {"gama": 0.5}}, "Did you mean 'gamma'"),
    ],
)
def test_impossible_simulations_are_refused(arguments, message):
    with pytest.raises(mk.InputError, match=message):
        mk.simulate(**{"task": "lottery", "model": "rutledge"} | arguments)
