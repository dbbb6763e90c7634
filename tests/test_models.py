import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import moodkit as mk
from moodkit.engine.prediction import Replay
from moodkit.engine.problem import bind
from moodkit.models.contract import Values
from moodkit.models.registry import get_model
from moodkit.models.response import Response

LEAKY = {"baseline": 0.2, "w_outcome": 0.15, "gamma": 0.6, "delta": 0.4, "w_time": -0.004, "noise": 0.1}


def signals(model, values, **columns):
    problem = bind(mk.read(pd.DataFrame({"participant": "a", "rating": 0.5, **columns})), get_model(model))
    x = problem.layout.vectors({(name, ""): [value] for name, value in values.items()})
    return Replay(problem).signals(x)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", [0.358, 0.46068, 0.2268488, 0.37092021, 0.16440734]),
        (",asymmetry=true,expectation=true", [0.413, 0.61198, 0.3267068, 0.45182649, 0.19780548]),
    ],
)
@pytest.mark.parametrize("outcome", [[1, 1, -1, 1, -1], [1, 1, 0, 1, 0]])
def test_leaky_reproduces_known_values(options, expected, outcome):
    model, values = f"leaky:published=true,reciprocal=true{options}", LEAKY | {"asymmetry": 1.5, "w_expected": -0.1}
    found = signals(model, values, outcome=outcome, expected=[0.2, -0.4, 0, 0.6, 0.2])
    assert_allclose(found["mood"], expected, atol=1e-8)
    assert_allclose(found["predicted"], (np.tanh(expected) + 1) / 2, atol=1e-8)


def test_ready_made_regressors_predict_what_the_options_do():
    values = {"baseline": 0.5, "w_certain": 0.01, "w_ev": 0.02, "w_rpe": 0.03, "gamma": 0.5, "noise": 0.1}
    options = {"certain": [3, 0], "gamble_win": 8, "gamble_loss": -2, "chose_gamble": [0, 1], "outcome": [3, -2]}
    for columns in (options, {"cr": [3, 0], "ev": [0, 3], "rpe": [0, -5]}):
        assert_allclose(signals("rutledge:published=true", values, **columns)["predicted"], [0.53, 0.425])


def test_a_choice_without_an_outcome_is_scored_and_teaches_nothing():
    values = {"alpha": 0.5, "beta": 2, "baseline": 0, "w_value": 1, "w_rpe": 1, "gamma": 0.5, "noise": 0.1}
    model = "rl-affect:rates=single,drift=none,persistence=false"
    found = signals(model, values, option_1="A", option_2="B", choice=["A", "A", "B"], outcome=[1, np.nan, -1])
    assert_allclose(found["p_choice"], special.expit([0, 1, -1]))
    assert_allclose(found["rpe"], [1, 0, -1])


def test_mood_bias_reproduces_known_values():
    values, trials = {"eta_value": 0.1, "eta_mood": 0.1, "f": 1.2, "beta": 1}, {"outcome": [10] * 501, "choice": "A"}
    found = signals("mood-bias:published=true", values, option_1="A", option_2="B", **trials)
    assert_allclose(found["value"][1:4], [1, 2.04895753, 3.03539391], atol=1e-8)
    assert_allclose(np.arctanh(found["mood"][:3]), [1, 1.94895753, 2.74049816], atol=1e-8)
    assert_allclose([found["value"][500], found["mood"][499]], [9.946737, -0.067990], atol=1e-6)
    assert_allclose(found["rpe_no_mood"], 10 * 0.9 ** np.arange(501), atol=1e-9)
    assert_allclose(found["rpe_no_mood"] + found["rpe_from_mood"], found["rpe"], atol=1e-9)


def test_the_wheel_moves_mood_and_no_value():
    values = {"eta_value": 0.5, "eta_mood": 0.1, "f": 2, "beta": 1}
    trials = {"option_1": ["", "A"], "option_2": ["", "B"], "choice": ["", "A"], "outcome": [7, 1]}
    found = signals("mood-bias:published=true", values, **trials)
    assert_allclose(found["rpe"], [7, 2 ** np.tanh(0.7)])


@pytest.mark.parametrize(
    ("learning", "theta"),
    [("plain", 0.09823848), ("momentum", 0.14803017), ("mood", 0.14535002), ("mood-22", 0.08281437)],
)
def test_advantage_reproduces_known_values(learning, theta):
    values = {"eta": 0.1, "eta_critic": 0.1, "eta_mood": 0.4, "baseline": 0, "w_mood": 1, "noise": 0.1}
    model = f"advantage:published=true,estimators=td,learning={learning}"
    found = signals(model, values, choice=list("ABAA"), outcome=[1, 0, 1, 1])
    assert_allclose([found["value"][3], found["mood"][2]], [0.181, 0.484])
    assert special.logit(found["p_choice"][3]) / 2 == pytest.approx(theta, abs=1e-8)


def test_artificial_affect_reproduces_known_values():
    values = {"alpha": 0.3, "beta_min": 1, "beta_max": 2, "baseline": 0.5, "w_mood": 1, "noise": 0.1}
    model = "affect-control:published=true,star=2,ltar=4"
    found = signals(model, values, choice=list("AB") * 4, outcome=[0, 0, 1, 1, 0, 0, 0, 1])
    assert_allclose(found["predicted"], [0.5, 0.5, 1, 1, 0.5, 0, 0.047733, 1], atol=1e-6)
    assert set(signals(model, values, choice=list("AB") * 9, outcome=[0.1] * 18)["mood"]) == {0.5}


@pytest.mark.parametrize(
    ("model", "columns", "message"),
    [
        ("advantage:estimators=pwrd", {}, "no column 'forgone'"),
        ("advantage", {"outcome_1": [0, 0], "outcome_2": [0, 0]}, "'outcome' differs"),
        ("advantage", {"outcome_1": [1, 0]}, "no column 'outcome_2'"),
        ("advantage", {"forgone": 1, "option_1": "A", "option_2": "B", "option_3": "C"}, "over two options"),
        ("leaky:response=none", {}, "makes no choices"),
    ],
)
def test_a_file_that_does_not_suit_is_explained(model, columns, message):
    trials = pd.DataFrame({"participant": "a", "rating": [0.2, 0.7], "choice": ["A", "B"], "outcome": [1, 0]} | columns)
    with pytest.raises(mk.InputError, match=message):
        mk.fit(trials, model)


@pytest.mark.parametrize("step", [0.25, 0.1])
def test_stepped_ratings_are_drawn_as_often_as_they_are_scored(step):
    response, p, levels = Response("censored", False, step), Values(noise=0.3), np.linspace(0, 1, round(1 / step) + 1)
    drawn = response.draw(np.random.default_rng(0), p, np.full(100_000, 0.8), np.array(0.7))
    chances = np.exp(np.asarray(response.log_probability(p, levels, np.full(len(levels), 0.8, np.float32), 0.7), float))
    counts = np.isclose(drawn[:, None], levels).sum(axis=0)
    assert chances.sum() == pytest.approx(1, abs=1e-5)
    assert stats.chisquare(counts, chances / chances.sum() * len(drawn)).pvalue > 0.001


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rutlege", "Did you mean 'rutledge'"),
        ("leaky:reciprical=true", "Did you mean 'reciprocal'"),
        ("leaky:reciprocal=maybe", "true or false"),
        ("leaky:memory", "option=value"),
        ("leaky:memory=none,reciprocal=true", "cannot apply"),
        ("rl-affect:drift=fast", "one of trial, none"),
    ],
)
def test_a_mistyped_model_is_explained(text, message):
    with pytest.raises(mk.InputError, match=message):
        get_model(text)


def test_other_options_override_the_published_ones():
    model = mk.RlAffect(published=True, value="before")
    assert (model.response, model.drift, model.value, model.persistence) == ("beta", "time", "before", False)


def test_unidentified_asymmetry_is_reported():
    frame = pd.DataFrame({"participant": "a", "outcome": [0, 1, 1], "rating": [0.1, 0.6, 0.7]})
    notes = " ".join(mk.check(frame, "leaky:asymmetry=true,reciprocal=true").run["notes"])
    assert "read as -1 and +1" in notes
    assert "cannot be identified" in notes


def test_a_check_goes_on_when_only_one_theory_objects():
    trials = {"participant": "a", "rating": [0.2, 0.7], "choice": ["A", "B"], "outcome": [1, 0], "outcome_1": 5}
    run = mk.check(pd.DataFrame(trials)).run
    assert run["models"] == ["leaky", "rl-affect", "mood-bias", "affect-control"]
    assert "'advantage' does not suit" in " ".join(run["notes"])
