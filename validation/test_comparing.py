import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import moodkit as mk
from moodkit.analysis.audit import scored, some_people
from moodkit.comparison.crossvalidation import _pointwise, smoothed
from moodkit.comparison.evidence import integrate
from moodkit.comparison.ground import common_ground
from moodkit.engine.problem import Screen, bind
from moodkit.models.registry import get_model
from moodkit.models.spaces import SPACES


def compare(*arguments, **options):
    return mk.compare(*arguments, progress=False, **options)


def ground(trials, *models, scale=None):
    study = mk.read(trials, scale=scale)
    return common_ground({model: get_model(model) for model in models}, dict.fromkeys(models, study), Screen())


@pytest.fixture(scope="module")
def learners():
    return mk.simulate("bandit:arms=2,trials=40", "affect-control", 3, seed=1).trials


def test_each_person_gets_their_own_model():
    drifting = mk.simulate("lottery", "leaky:memory=none", 4, seed=1).trials
    flat = drifting.head(150).assign(participant="flat", rating=lambda rows: 0 * rows["rating"])
    moody = mk.simulate("lottery", "rutledge", 8, seed=1, parameters={"noise": 0.04}).trials
    trials = pd.concat([moody, drifting.assign(participant="d" + drifting["participant"]), flat])
    found = compare(trials, ["rutledge", "leaky:memory=none"], control="leaky:memory=none")
    assert found.winner == "rutledge"
    assert list(found.people["best"][:4]) == ["leaky:memory=none"] * 4
    assert list(found.people["best"][4:]) == ["rutledge"] * 8
    assert found.evidence_se.iloc[:, 1:].max(axis=None) <= 0.035
    assert "(ratings never vary): flat" in found.report()


def test_evidence_that_rests_on_a_few_draws_is_named_and_not_used(people, monkeypatch):
    def spoilt(*arguments, **options):
        tally = integrate(*arguments, **options)
        tally.add(np.array([1]), np.array([[1e4, 0]]))
        return tally

    monkeypatch.setattr("moodkit.comparison.evidence.integrate", spoilt)
    found = compare(people.trials.head(450), ["rutledge", "leaky:memory=none"])
    assert found.evidence.iloc[1, 1:].isna().all()
    assert list(found.people["participant"]) == ["p001", "p003"]
    assert "no evidence for p002 (the integration failed)" in found.report()
    assert not found.run["converged"]


def test_the_spaces_have_the_papers_models():
    sizes = {name: len(set(map(get_model, space.models))) for name, space in SPACES.items()}
    assert sizes == {"carrillo": 10, "carrillo-identifiable": 6, "dercon": 10, "eldar-niv": 3}


def test_eldar_and_nivs_comparison_adds_the_z_scored_ratings():
    trials = mk.simulate("slots", "mood-bias", 3, seed=1).trials
    found = compare(trials, space="eldar-niv:published=true")
    fit = mk.fit(trials, "mood-bias:published=true", method="importance", draws=100_000, progress=False)
    assert_allclose(found.evidence["mood-bias"], fit.quality["log_evidence_with_ratings"], atol=0.15)
    assert "beats the control" in repr(found) or found.winner == "mood-bias:mood=none"


def test_a_model_of_choices_too_is_scored_on_ratings_given_the_choices(learners):
    """Its choices share no parameter with its ratings, so what is left is a regression on its affect."""
    affect = mk.fit(learners, "affect-control", method="map", progress=False).trials["mood"] - 0.5
    plain = "rutledge:inputs=affect,fix.gamma=0,prior.w_affect=0:0.4"
    found = compare(learners.assign(affect=affect), ["affect-control", plain])
    assert found.run["scored"] == "ratings"
    assert_allclose(found.evidence["affect-control"], found.evidence[plain], atol=0.2)


def test_a_density_is_never_ranked_against_a_censored_probability(people):
    inside = people.trials.assign(rating=people.trials["rating"].clip(0.01, 0.99))
    on_ends = inside.assign(rating=inside["rating"].mask(inside["trial"] == 3, 1))
    for trials, response in ((inside, "gaussian"), (on_ends, "censored")):
        found = ground(trials, "rutledge", "rutledge:published=true")
        assert found.problems["rutledge:published=true"].layout.model.response == response
        assert ("every model was given response=censored" in " ".join(found.notes)) == (response == "censored")
    assert not ground(inside, "rutledge", "rutledge:response=beta").notes
    stepped = inside.assign(rating=(inside["rating"] * 4).round().clip(1, 3))
    for trials, scale in ((on_ends, None), (stepped, (0, 4, 1))):
        with pytest.raises(mk.InputError, match="a probability against a density"):
            ground(trials, "rutledge", "rutledge:response=gaussian", scale=scale)


def test_ratings_that_one_model_would_skip_are_left_out_for_all(learners):
    trials = learners.assign(choice=learners["choice"].mask(learners["trial"] == 4))
    found = ground(trials, "rl-affect", "rl-affect:published=true")
    assert [np.isfinite(one.rows.rating).sum() for one in found.problems.values()] == [57, 57]
    assert "Left out 3 ratings" in found.notes[0]


def test_a_model_of_choices_alone_meets_others_on_the_choices(learners):
    found = ground(learners, "mood-bias:published=true", "rl-affect:fix.noise=0.1")
    assert (found.scored, found.problems["rl-affect:fix.noise=0.1"].layout.model.response) == ("choices", "none")
    with pytest.raises(mk.InputError, match="no observations in common"):
        ground(learners, "mood-bias:published=true", "leaky")


def test_saved_fits_are_reused_on_the_people_they_share(people, command, tmp_path):
    trials = people.trials.head(600)
    weighed = mk.fit(trials, "rutledge", method="importance", draws=1000, progress=False, out=tmp_path / "a")
    mk.fit(people.trials.head(750), "leaky:memory=none", method="map", progress=False, out=tmp_path / "b")
    done = command("compare", "a", "--fit", "b")
    assert done.returncode == 0, done.stderr
    found = mk.load(tmp_path / "results")
    assert list(found.evidence["rutledge"]) == list(weighed.quality["log_evidence"])
    assert "only some of the fits have: p005" in " ".join(found.run["notes"])
    other = mk.fit(trials.assign(rating=trials["rating"] / 2), "leaky:memory=none", method="map", progress=False)
    with pytest.raises(mk.InputError, match="different trials, ratings or scales"):
        compare([weighed, other])
    afresh = compare(trials.assign(rating=trials["rating"] / 2), ["rutledge", "leaky:memory=none"], fits=[weighed])
    assert (afresh.evidence["rutledge"] > found.evidence["rutledge"] + 10).all()


@pytest.mark.parametrize("left_out", [0, 1, 30, 59])
def test_leaving_out_a_rating_joins_its_neighbours(people, left_out):
    trials = people.trials.head(150)
    whole = bind(mk.read(trials), mk.Rutledge())
    without = trials["rating"].drop(trials["rating"].dropna().index[left_out])
    rest, x = bind(mk.read(trials.assign(rating=without)), mk.Rutledge(), layout=whole.layout), some_people(whole)
    gain = scored(whole.likelihood, x)[0] - scored(rest.likelihood, x)[0]
    assert_allclose(_pointwise(whole, 0, x)["ratings"].gain[left_out], gain)


def test_weights_undo_the_likelihood_and_heavy_tails_are_marked():
    z = np.random.default_rng(0).standard_normal(4000)
    log_weight, bad = smoothed(np.array([-0.1 * z, -1.2 * z, -(z**2)]))
    assert_allclose(np.exp(log_weight[:2]) @ z, [0.1, 1.2], atol=0.15)
    assert list(bad) == [False, False, True]


def test_cross_validation_scores_ratings_and_choices_apart(learners):
    found = compare(
        learners, ["affect-control", "leaky:memory=none"], cv=["rating", "later", "person"], max_draws=30, refits=1
    )
    scores = found.cross_validation.set_index(["left_out", "scored", "model"]).sort_index()
    assert list(scores.xs("affect-control", level="model")["n"]) == [30, 15, 3, 3, 120, 60]
    assert "choices" not in scores.xs("leaky:memory=none", level="model").index.unique("scored")
    assert list(found.comparison["elpd"]) == list(scores.loc["rating", "ratings"]["elpd"])
    assert -120 * np.log(2.4) < scores["elpd"]["rating", "choices", "affect-control"] < 0
    assert "NOT converged" in found.report()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": ["leaky"]}, "two or more"),
        ({"models": ["leaky", "leaky:memory=leaky"]}, "same model"),
        ({"space": "carillo"}, "Did you mean 'carrillo'"),
        ({"space": "dercon:drift=none"}, "differ in drift"),
        ({"space": "dercon"}, "no column 'choice'"),
        ({"space": "carrillo", "cv": "trial"}, "no cross-validation by 'trial'"),
    ],
)
def test_impossible_comparisons_are_refused(people, options, message):
    with pytest.raises(mk.InputError, match=message):
        compare(people.study, **options)
