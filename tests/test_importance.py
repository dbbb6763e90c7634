import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp

import moodkit as mk
from benchmarks.weighing import log_likelihoods

MODEL = "mood-bias:published=true"


def weighed(trials, model=MODEL, **options):
    return mk.fit(trials, model, method="importance", progress=False, **options)


@pytest.fixture(scope="module")
def slots():
    return mk.simulate("slots", MODEL, 3, seed=1).trials


@pytest.mark.parametrize(("draws", "tailored"), [(200_000, 0), (1000, 3)])
def test_a_reduced_model_agrees_with_quadrature(slots, draws, tailored, monkeypatch):
    if tailored:
        monkeypatch.setattr("moodkit.inference.importance.FEWEST_EFFECTIVE", 1000)
    fit = weighed(slots, draws=draws, fix={"eta_mood": 0.2, "beta": 10})
    nodes, mass = np.polynomial.legendre.leggauss(120)
    eta, log_f = (grid.ravel() for grid in np.meshgrid((nodes + 1) / 2, nodes * np.log(10)))
    assert fit.run["importance"]["tailored"] == tailored
    for (_, found), (who, rows) in zip(fit.quality.iterrows(), slots.groupby("participant"), strict=True):
        choices, ratings = log_likelihoods(rows, eta, 0.2, log_f, np.full(len(eta), 10.0))
        log_mass = choices + np.log(np.outer(mass, mass).ravel() / 4)
        weight, own = np.exp(log_mass - logsumexp(log_mass)), fit.parameters.query(f"participant == '{who}'")
        assert found["log_evidence"] == pytest.approx(logsumexp(log_mass), abs=4 * found["log_evidence_se"])
        with_ratings = logsumexp(log_mass + ratings)
        assert found["log_evidence_with_ratings"] == pytest.approx(with_ratings, abs=8 * found["log_evidence_se"])
        for grid, estimate in ((eta, own["estimate"].iloc[0]), (log_f, np.log(own["estimate"].iloc[1]))):
            error = np.sqrt(np.cov(grid, aweights=weight) / found["effective_draws"])
            assert estimate == pytest.approx(weight @ grid, abs=4 * error)
        assert weight[eta < own["upper"].iloc[0]].sum() == pytest.approx(0.975, abs=0.02)


def test_published_estimates_ignore_ratings_and_other_people(slots):
    whole, alone = weighed(slots, draws=20_000), weighed(slots.tail(163).drop(columns="rating"), draws=20_000)
    assert_allclose(alone.parameters["estimate"], whole.parameters["estimate"].tail(4), rtol=1e-5)
    assert "log_evidence_with_ratings" not in alone.quality
    assert "20,000 draws" in whole.report()
    with pytest.raises(mk.InputError, match="choices alone"):
        whole.plot_ratings()


def test_a_sharp_likelihood_gets_tailored_draws(people):
    trials = people.trials.head(450)
    found, peak = weighed(trials, "rutledge", draws=1000), mk.fit(trials, "rutledge", method="map", progress=False)
    assert found.converged
    assert found.quality["effective_draws"].min() > 500
    assert_allclose(found.quality["log_evidence"], peak.quality["log_evidence"], atol=0.7)
    assert ((found.parameters["estimate"] - peak.parameters["estimate"]).abs() < found.parameters["sd"]).all()


def test_tailoring_integrates_each_question_out():
    """In this model ratings and choices share no parameter, so their evidence adds up."""
    trials = mk.simulate("selection:blocks=1,questions=a+b,test=0", "affect-control", 1, seed=1).trials
    model, fix = "affect-control:published=true", {"beta_min": 1, "beta_max": 3}
    both = weighed(trials, model, draws=1000, fix=fix).quality["log_evidence"].sum()
    choices = weighed(trials, f"{model},response=none", fix=fix, draws=50_000).quality["log_evidence"].sum()
    each = [
        weighed(trials.assign(rating=trials["rating"].where(trials["question"] == asked)), model, draws=1000, fix=fix)
        for asked in "ab"
    ]
    assert both == pytest.approx(sum(one.quality["log_evidence"].sum() for one in each) - choices, abs=0.15)
