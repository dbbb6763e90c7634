import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import moodkit as mk
from moodkit.tasks.registry import TASKS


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


def test_the_quiz_follows_its_design():
    trials = mk.simulate("quiz", "leaky:expectation=true", 100).trials
    one = trials.query("participant == 'p001'")
    assert one["phase"].value_counts().to_dict() == {"transition": 56, "positive": 36, "negative": 36}
    assert set(trials.query("trial == 8")["phase"]) == {"positive", "negative"}
    assert (trials.query("correct == 1")["outcome"] == 1).all()
    forgiven = (trials.query("correct == 0")["outcome"] > 0).groupby(trials["phase"]).mean()
    assert forgiven.to_dict() == pytest.approx({"positive": 0.5, "transition": 0.25, "negative": 0}, abs=0.05)


def test_riven_gives_everyone_the_same_feedback():
    trials = mk.simulate("riven", "leaky", 3).trials
    assert len(trials) == 3 * 75
    assert (trials.groupby("trial")["outcome"].nunique() == 1).all()
    assert list(mk.schedule("riven:sequence=0110").schedule["outcome"]) == [-1, 1, 1, -1]


def test_slots_follows_its_design():
    trials = mk.simulate("slots", "mood-bias:published=true", 100).trials
    wheel, test = trials[trials["choice"] == ""], trials[trials["block"] == 4]
    assert set(wheel["trial"]) == {43}
    assert wheel["outcome"].value_counts().to_dict() == {7: 50, -7: 50}
    assert list(trials.dropna(subset="rating")["trial"].unique()) == [7, 21, 35, 50, 64, 78, 92, 106, 120]
    paid = trials.drop(wheel.index).groupby(trials["choice"].str[1:])["outcome"].mean()
    np.testing.assert_allclose(paid / 0.25, [0.2, 0.4, 0.6], atol=0.03)
    assert test["outcome"].isna().all()
    assert (test["option_1"].str[1] == test["option_2"].str[1]).value_counts().to_dict() == {True: 1800, False: 1800}


def test_gambles_shows_36_pairs_with_each_combination_of_outcomes():
    rows = mk.schedule("gambles").schedule
    sides = [list(zip(rows[f"option_{k}"], rows[f"outcome_{k}"], strict=True)) for k in (1, 2)]
    assert len(rows) == len(set(map(frozenset, zip(*sides, strict=True)))) == 144
    assert len(set(map(frozenset, zip(rows["option_1"], rows["option_2"], strict=True)))) == 36


def test_a_bandit_pays_its_means():
    rows = mk.schedule("bandit:rewards=gaussian,means=-1+0+2,sd=0.5,trials=2000").schedule
    np.testing.assert_allclose(rows.filter(like="outcome_").agg(["mean", "std"]), [[-1, 0, 2], [0.5] * 3], atol=0.05)


@pytest.mark.parametrize("task", TASKS)
def test_a_written_schedule_is_the_one_that_is_simulated(task, tmp_path):
    written = pd.read_csv(mk.schedule(task, 2, seed=4).save(tmp_path) / "conditions-p002.csv")
    played = mk.simulate(task, "leaky", 2, seed=4).trials.query("participant == 'p002'")
    assert all(name.isidentifier() for name in written)
    assert list(written["ask_rating"]) == list(played["rating"].notna())
    if "outcome" in written or "outcome_1" in written:
        offered = written.filter(regex=r"^outcome(_\d)?$").fillna(0).to_numpy()
        assert np.isclose(offered, played[["outcome"]].fillna(0)).any(axis=1).all()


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
        ({"task": "quiz", "model": "advantage"}, "quiz task, which has no option_1, option_2, choice"),
        ({"task": "slots", "model": "advantage:estimators=td+pwrd"}, "which has no forgone"),
        ({"task": "bandit:means=0.2+7"}, "from 0 to 1"),
        ({"task": "riven:sequence=10x"}, "1 or 0"),
        ({"task": "slots:rating_at=50"}, "from 1 to 42"),
        ({"task": "slots:reward=10", "model": "mood-bias:bounded=false", "parameters": {"f": 2}}, "blows up for"),
        ({"task": "lottery:trials=0"}, "at least 1"),
        ({"n": 10**9}, "limit"),
        ({"parameters": {"gamma": 2}}, "from 0 to 1"),
        ({"parameters": {"gama": 0.5}}, "Did you mean 'gamma'"),
    ],
)
def test_impossible_simulations_are_refused(arguments, message):
    with pytest.raises(mk.InputError, match=message):
        mk.simulate(**{"task": "lottery", "model": "rutledge"} | arguments)
