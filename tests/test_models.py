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
    x = [
        slot.parameter.range.unconstrain(np.array(values[slot.parameter.name] / slot.parameter.unit))
        for slot in problem.layout.slots
    ]
    return Replay(problem).signals(np.array([x]))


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
