"""What must hold for every model. A new model joins by adding its cases and its plain loop."""

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import moodkit as mk
from moodkit.analysis import audit
from moodkit.analysis.audit import some_people
from moodkit.models.registry import MODELS, get_model
from tests import reference
from tests.cases import CASES, LENGTHS, awkward_trials, problem_for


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
