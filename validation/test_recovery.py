"""Simulated people, with rating noise: do the 95% intervals hold their true parameters?"""

import pytest

import moodkit as mk
from benchmarks.theories import RECOVERED, recovery_of


def recovered(simulation, model, note):
    fit, table = recovery_of(simulation, model)
    coverage = table["coverage"].mean()
    note(f"coverage {coverage:.1%}, {fit.run['sampler']}\n{table.unstack().round(2).to_string()}")
    assert fit.converged
    assert 0.92 <= coverage <= 0.98
    return table


def test_lingering_noise_and_ratings_on_the_ends(note):
    people = {"baseline": (0.75, 0.25), "noise": (0.15, 0.3), "persistence": (0.75, 0.6)}
    simulation = mk.simulate("lottery", "rutledge", 600, seed=1, parameters=people)
    on_ends = simulation.trials["rating"].dropna().isin([0, 1]).mean()
    note(f"{on_ends:.0%} of ratings are on an end")
    assert on_ends > 0.15
    assert recovered(simulation, "rutledge", note)["coverage"].between(0.92, 0.98).all()


@pytest.mark.parametrize(("task", "model"), RECOVERED[:2])
def test_the_theories_in_which_mood_feeds_back(task, model, note):
    assert recovered(mk.simulate(task, model, 100, seed=1), model, note)["r"]["w_mood"].min() > 0.7
