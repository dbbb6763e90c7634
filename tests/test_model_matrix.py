"""What must hold for every model. A new model joins by adding its cases and its plain loop."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import moodkit as mk
from moodkit.engine.layout import Layout
from moodkit.engine.problem import bind
from moodkit.models.registry import MODELS, get_model
from tests import reference
from tests.cases import AMOUNTS, CASES, LENGTHS, awkward_trials, problem_for, scored, some_people


@pytest.fixture(params=[pytest.param(case, marks=pytest.mark.xdist_group(str(case))) for case in CASES], ids=str)
def case(request):
    return request.param


def test_every_model_and_option_has_a_case():
    models = [get_model(case.model) for case in CASES]
    for name, kind in MODELS.items():
        for option, entry in kind.declared_options().items():
            shared = option in mk.Model.declared_options()
            seen = {model.options[option] for model in models if shared or model.name == name}
            assert len(seen) >= max(len(entry.allowed), 2), (name, option)


def test_equals_the_plain_loop(case):
    problem = problem_for(case)
    x, layout = some_people(problem), problem.layout
    for person, (_, rows) in enumerate(problem.study.trials.groupby("participant")):
        values, stake = layout.values(x[person]), layout.constants.get("stake")
        expected = reference.log_likelihood(layout.model, values, rows.to_dict("records"), stake, case.step or 0, 3)
        assert scored(problem, x)[0][person] == pytest.approx(expected, rel=1e-8)


def test_gradient_matches_finite_differences(case):
    problem = problem_for(case)
    x = some_people(problem)
    steps = 1e-6 * np.eye(x.shape[1])
    differences = [(scored(problem, x + step)[0] - scored(problem, x - step)[0]) / 2e-6 for step in steps]
    assert_allclose(scored(problem, x)[1], np.transpose(differences), rtol=1e-5, atol=1e-5)


def test_single_precision_is_close(case):
    problem = problem_for(case)
    x, quick = some_people(problem), replace(problem, likelihood=replace(problem.likelihood, dtype=np.float32))
    assert_allclose(scored(quick, x)[0], scored(problem, x)[0], rtol=2e-5, atol=2e-3)
    assert_allclose(scored(quick, x)[1], scored(problem, x)[1], rtol=2e-3, atol=2e-2)


@pytest.mark.parametrize("rubbish", [np.nan, 1e30])
def test_masked_cells_change_nothing(case, rubbish):
    problem = problem_for(case)
    x, buckets = some_people(problem), []
    for bucket in problem.likelihood.buckets:
        trials, ratings = bucket.arrays["trials"], bucket.arrays["ratings"]
        padding = (trials["active row"] == 0) & (np.arange(bucket.length) > 0)[:, None]
        spoilt = {
            "trials": trials | {name: np.where(padding, rubbish, trials[name]) for name in problem.rows.columns},
            "ratings": ratings | {"rating": np.where(ratings["rated"] == 0, rubbish, ratings["rating"])},
        }
        buckets.append(replace(bucket, arrays=bucket.arrays | spoilt))
    found = scored(replace(problem, likelihood=replace(problem.likelihood, buckets=buckets)), x)
    for got, expected in zip(found, scored(problem, x), strict=True):
        assert np.isfinite(got).all()
        assert_allclose(got, expected, rtol=1e-12)


def test_people_score_the_same_together_as_alone(case):
    together, trials = problem_for(case), awkward_trials(case)
    x = some_people(together)
    for person, name in enumerate(LENGTHS):
        own = trials[trials["participant"] == name]
        # The published squeeze depends on the number of people, so the others are replaced by copies.
        alone = problem_for(case, pd.concat(own.assign(participant=copy) for copy in "xyz"), together.layout)
        for got, expected in zip(scored(alone, x[[person] * 3]), scored(together, x), strict=True):
            assert_allclose(got[0], expected[person], rtol=1e-10, atol=1e-10)


def estimates(case, trials, scale=None):
    fit = mk.fit(mk.read(trials, scale=scale or case.scale), case.model, method="map", progress=False)
    return fit.parameters.set_index(["participant", "question", "parameter"])


def test_shuffled_rows_and_odd_names_keep_their_estimates(case):
    trials, names = awkward_trials(case), {"a": "NA", "b": "7", "c": "007"}
    odd = trials.sample(frac=1, random_state=0).replace({"participant": names})
    expected = estimates(case, trials).rename(index=names, level=0)
    assert_allclose(estimates(case, odd).loc[expected.index, "estimate"], expected["estimate"], rtol=1e-6, atol=1e-9)


def test_units_only_rescale_estimates(case):
    model, trials = get_model(case.model), awkward_trials(case)
    # The published priors of rl-affect are for outcomes of size 1.
    factor = 1 if model.labelled and model.published else 1000
    scaled = trials.assign(**{name: trials[name] * factor for name in AMOUNTS if name in trials})
    found = estimates(case, scaled.assign(rating=100 * trials["rating"]), [100 * end for end in case.scale])
    expected = estimates(case, trials)

    def power(name):
        per_amount = name.startswith(("w_", "d_")) and not name.endswith("time")
        return -1 if per_amount or (name == "beta" and model.labelled) else int(name == "delta")

    change = float(factor) ** expected.index.get_level_values("parameter").map(power).to_numpy()
    assert ((found["estimate"] / change - expected["estimate"]).abs() < 0.01 * expected["sd"] + 1e-12).all()


def test_simulated_frequencies_match_scored_probabilities(case):
    """If the simulator draws from what the likelihood scores, the score at the truth averages zero."""
    model, n = get_model(case.model), 600
    # Ratings are kept off the ends where a response cannot hold them, and the squeeze fades with n.
    calm = {"baseline": 0.5, "noise": 0.05, "precision": 60, "w_time": 0}
    names = [parameter.name for parameter in Layout.unitless(model, ("",)).parameters]
    fixed = {name: value for name, value in calm.items() if name in names and model.response != "censored"}
    simulation = mk.simulate(case.task, model, n, seed=2, scale=case.scale, parameters=fixed)
    problem = bind(simulation.study, model)
    truth = simulation.truth.pivot(index="participant", columns=["parameter", "question"], values="value")
    slots = problem.layout.slots
    x = np.column_stack([s.parameter.range.unconstrain(truth[s.key].to_numpy() / s.parameter.unit) for s in slots])
    score = scored(problem, x)[1]
    assert np.abs(score.mean(axis=0) / (score.std(axis=0) / np.sqrt(n) + 1e-12)).max() < 4
