"""What must hold for every model. A new model joins by adding its cases and its plain loop."""

import functools
from dataclasses import replace

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import moodkit as mk
from moodkit.analysis import audit
from moodkit.analysis.audit import some_people
from moodkit.data.scale import Scale
from moodkit.models.registry import MODELS, get_model
from moodkit.tasks.registry import get_task
from moodkit.verbs.auditing import simulation_fault
from tests import reference
from tests.cases import AMOUNTS, CASES, LENGTHS, awkward_trials, problem_for


@pytest.fixture(params=[pytest.param(case, marks=pytest.mark.xdist_group(str(case))) for case in CASES], ids=str)
def case(request):
    return request.param


def scored(problem, x):
    return audit.scored(problem.likelihood, x)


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


@pytest.mark.parametrize("test", audit.TESTS)
def test_passes_the_public_check(case, test):
    # The short session is a block of its own, for which all the other kernels would have to be compiled too.
    short_too = test in (audit.gradient, audit.padding)
    problem = problem_for(case, awkward_trials(case).pipe(lambda t: t[(t["participant"] != "a") | short_too]))
    fault = test(problem, some_people(problem))
    # Without its bias, mood has no say in choices; its rate matters only to the evidence with ratings.
    if test is audit.every_parameter_matters and problem.layout.model.response == "none":
        assert "along eta_mood is" in fault
    else:
        assert fault == ""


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


@functools.cache
def usual_estimates(case):
    return estimates(case, awkward_trials(case))


def test_shuffled_rows_and_odd_names_keep_their_estimates(case):
    trials, names = awkward_trials(case), {"a": "NA", "b": "7", "c": "007"}
    odd = trials.sample(frac=1, random_state=0).replace({"participant": names})
    expected = usual_estimates(case).rename(index=names, level=0)
    assert_allclose(estimates(case, odd).loc[expected.index, "estimate"], expected["estimate"], rtol=1e-6, atol=1e-9)


def test_units_only_rescale_estimates(case):
    model, trials = get_model(case.model), awkward_trials(case)
    # The published priors of rl-affect are for outcomes of size 1.
    factor = 1 if (model.name == "rl-affect" and model.published) or model.fixed.get("beta") else 1000
    scaled = trials.assign(**{name: trials[name] * factor for name in AMOUNTS if name in trials})
    twin = replace(case, model=str(model.changed(unit=model.unit * factor))) if model.name == "mood-bias" else case
    found = estimates(twin, scaled.assign(rating=100 * trials["rating"]), [100 * end for end in case.scale])
    expected = usual_estimates(case)

    def power(name):
        per_amount = name.startswith(("w_", "d_")) and not name.endswith("time")
        per_amount &= name != "w_mood" or model.name == "advantage"
        return (
            -1
            if per_amount or ((name.startswith("beta") or name == "eta") and model.labelled)
            else int(name == "delta")
        )

    change = float(factor) ** expected.index.get_level_values("parameter").map(power).to_numpy()
    assert ((found["estimate"] / change - expected["estimate"]).abs() < 0.01 * expected["sd"] + 1e-12).all()


def test_simulated_frequencies_match_scored_probabilities(case):
    """If the simulator draws from what the likelihood scores, the score at the truth averages zero."""
    assert simulation_fault(get_model(case.model), get_task(case.task), Scale.parse(case.scale)) == ""
