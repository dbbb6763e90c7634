"""What must hold for every model's fits and simulations."""

import functools
from dataclasses import replace

import pytest
from numpy.testing import assert_allclose

import moodkit as mk
from moodkit.data.scale import Scale
from moodkit.models.registry import get_model
from moodkit.tasks.registry import get_task
from moodkit.verbs.auditing import simulation_fault
from tests.cases import AMOUNTS, CASES, awkward_trials

pytestmark = pytest.mark.parametrize(
    "case", [pytest.param(case, marks=pytest.mark.xdist_group(str(case))) for case in CASES], ids=str
)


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
