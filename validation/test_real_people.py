"""Public data sets, and what their authors found in them. docs/validation.md credits each."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import moodkit as mk
from benchmarks.common import data_file, problem_of, real
from moodkit.analysis.suspicions import SHIFTED_EARLY, SHIFTED_LATE, suspicions

TUTORIAL = Path(__file__).parents[1] / "examples" / "blain_rutledge.py"
PUBLISHED = "rl-affect:published=true"
VECTOR = {"alpha_gain": 0.3, "alpha_loss": 0.1, "beta": 2, "baseline": 0.2, "w_time": -0.5}
VECTOR |= {"w_value": 0.15, "w_rpe": 0.1, "gamma": 0.5, "precision": 10}
# Posterior mean and SD on which two other samplers agreed, for happy, confident and engaged.
CENTRES = {
    "baseline": [(0.30, 0.22), (-0.93, 0.24), (0.64, 0.25)],
    "w_rpe": [(0.09, 0.02), (0.12, 0.02), (0.08, 0.02)],
    "precision": [(3.28, 0.25), (2.95, 0.24), (2.96, 0.26)],
}


def converged_fit(name, model, note):
    fit = mk.fit(real(name), model, progress=False)
    flagged = fit.parameters.groupby("participant")["rhat"].max() > 1.05
    note(f"{fit.run['sampler']}, {flagged.sum()} of {len(flagged)} people flagged")
    assert fit.converged
    assert fit.group["rhat"].max() <= 1.01
    assert fit.group["ess"].min() >= 400
    assert flagged.mean() <= 0.01
    return fit


@pytest.mark.slow
def test_selection_gives_the_known_centres(note):
    posterior = converged_fit("selection", PUBLISHED, note).posterior["posterior"]
    for name, known in CENTRES.items():
        draws = posterior[f"{name}_typical"].sel(question=["happy", "confident", "engaged"]).to_numpy()
        draws = np.log(draws) if name == "precision" else draws
        (mean, sd), found = np.transpose(known), (draws.mean(axis=(0, 1)), draws.std(axis=(0, 1)))
        note(f"{name} {found[0].round(2)} ({found[1].round(2)})")
        assert (np.abs(found[0] - mean) < 0.005 + 0.2 * sd).all()
        assert (np.abs(found[1] - sd) < 0.005 + 0.15 * sd).all()


def test_selection_gives_the_known_log_likelihood():
    problem = problem_of(real("selection"), PUBLISHED)
    x = problem.layout.vectors({slot.key: VECTOR[slot.key[0]] for slot in problem.layout.slots})
    values = problem.likelihood.bind(np.arange(20)).value_and_gradient(np.tile(x, (20, 1)))[0]
    assert (values[0], values.sum()) == pytest.approx((-293.4821, -15566.3491), abs=1e-4)


@pytest.mark.parametrize(
    ("name", "model"),
    [
        pytest.param("doors", "leaky", marks=pytest.mark.slow),
        ("selection", "affect-control"),
        ("lottery", "rutledge"),
    ],
)
def test_default_fit_converges(name, model, note):
    converged_fit(name, model, note)


def test_least_squares_match_or_beat_the_authors(note):
    found = mk.fit(real("lottery-retest"), "rutledge:published=true", method="ml", progress=False).quality
    stored = pd.read_csv(data_file("lottery-retest", "authors_fits.csv"), dtype={"participant": str, "session": str})
    both = found.merge(stored, on=["participant", "session"], suffixes=("", "_stored"), validate="1:1")
    gain = both["r2"] - both["r2_stored"]
    note(f"r2 gain from {gain.min():.1e} to {gain.max():.3f}; {(gain > 0.001).sum()} rows better by over 0.001")
    assert len(both) == 60
    assert (gain >= -0.001).all()


@pytest.mark.parametrize(("stored", "belief"), [("m1_r2", False), ("m5_r2", True)])
def test_the_tutorial_model_matches_or_beats_the_authors(stored, belief, note):
    authors = pd.read_csv(data_file("learning", "authors_fits.csv"))
    trials = pd.read_csv(data_file("learning")).query("trial <= 80").merge(authors[["participant", "choice_alpha"]])
    model = f"{TUTORIAL}:BlainRutledge:belief={belief},response=gaussian,persistence=false,drift=none"
    found = mk.fit(trials, model, method="ml", fix={"alpha": "choice_alpha"}, progress=False).quality.merge(authors)
    gain = found["r2"] - found[stored]
    note(f"mean r2 {found['r2'].mean():.3f} against {found[stored].mean():.3f}; gain from {gain.min():.1e}")
    assert len(found) == 75
    assert (gain >= -0.001).all()


def test_hbayesdm_s_example_gives_the_expected_trials():
    study = mk.read(data_file("hbayesdm", "rdt_exampleData.txt"), format="hbayesdm", scale=(-5, 5))
    found, expected = (
        mk.check(study).trials,
        mk.check(mk.read(data_file("hbayesdm", "expected_trials.csv"), scale=(-5, 5), keep=["trial_type"])).trials,
    )
    assert len(found) == 906
    pd.testing.assert_frame_equal(found.drop(columns="participant"), expected.drop(columns="participant"))


@pytest.mark.parametrize("name", ["lottery", "doors", "lottery-retest", "learning", "selection"])
def test_real_ratings_raise_suspicion_only_once_they_are_shifted(name):
    study = real(name)
    assert suspicions(study) == []
    for shift, expected in ((1, SHIFTED_LATE), (-1, SHIFTED_EARLY)):
        moved = study.trials.groupby(study.owner)[["rating", "question"]].shift(shift).fillna({"question": ""})
        assert suspicions(mk.read(study.trials.assign(**moved))) == [expected]
