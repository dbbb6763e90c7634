"""Evidence against brute force, and cross-validation against real refits."""

import functools
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logsumexp

import moodkit as mk
from benchmarks.common import problem_of, real
from benchmarks.quadrature import brute_force, two_peaked
from moodkit.comparison import crossvalidation
from moodkit.comparison.evidence import TOLERANCE
from moodkit.engine.problem import bind
from moodkit.results.draws import unconstrained

MODEL = "rutledge:inputs=outcome,drift=none,fix.gamma=0.5"


def test_evidence_is_that_of_brute_force(note):
    study = real("lottery")
    by_gamma = brute_force(replace(problem_of(study, "rutledge").likelihood, dtype=np.float32))
    found = mk.compare(study, ["rutledge", "leaky:memory=none"], progress=False)
    miss, hard = found.evidence["rutledge"] - logsumexp(by_gamma, axis=1), two_peaked(by_gamma)
    errors = np.sqrt(np.mean((miss / found.evidence_se["rutledge"]) ** 2))
    note(
        f"{(miss.abs() < 0.1).mean():.0%} within 0.1, {miss.abs().max():.3f} at most, {errors:.2f} stated errors (RMS)"
    )
    note(f"{hard.sum()} two-peaked people, within {miss[hard].abs().max():.3f}")
    assert (miss.abs() < 0.1).mean() >= 0.95
    assert hard.any()
    assert (miss.abs() < 4 * TOLERANCE)[hard].all()


@pytest.fixture(scope="module")
def small():
    """Six real people, with about twelve ratings each."""
    trials = real("lottery").trials.drop(columns="session").query("participant <= 'p006' and trial <= 30")
    problem = problem_of(mk.read(trials), MODEL)
    return trials, problem, refitted(trials, problem)


def refitted(trials, problem):
    fit = mk.fit(trials, MODEL, progress=False)
    assert fit.converged
    return unconstrained(fit.posterior, problem, 0)


def likelihoods(trials, problem, person, x):
    part = bind(mk.read(trials), problem.layout.model, layout=problem.layout)
    return part.likelihood.bind(np.full(len(x), person)).parts(x.astype(float)).sum(axis=1)


@pytest.mark.xdist_group("small")
def test_leaving_out_a_rating_agrees_with_refits(small, note):
    trials, problem, draws = small
    rated = problem.study.trials.query("participant == 'p002'")["rating"].dropna().index
    gain = crossvalidation._pointwise(problem, 1, draws.people[:, 1].astype(float))["ratings"].gain
    log_weight, bad = crossvalidation.smoothed(gain)
    found = logsumexp(log_weight + gain, axis=1)

    @functools.cache
    def without(row):
        return refitted(problem.study.unrating(problem.study.trials.index == row), problem)

    def exact(row):
        x, rest = (
            without(row).people[:, 1],
            trials.assign(rating=trials["rating"].mask(problem.study.trials.index == row)),
        )
        return logsumexp(likelihoods(trials, problem, 1, x) - likelihoods(rest, problem, 1, x), b=1 / len(x))

    for number in (2, 10):
        note(f"rating {number + 1}: {found[number]:.2f} against {exact(rated[number]):.2f}")
        assert found[number] == pytest.approx(exact(rated[number]), abs=0.15)
    # This person's first rating is far from the rest. Weighting misses it, and a refit must take its place.
    assert bad[0]
    note(f"rating 1, marked: {found[0]:.2f} against {exact(rated[0]):.2f}")
    mended = crossvalidation.by_rating(problem, replace(draws, known=np.arange(6) == 1), without, 3)
    assert mended["elpd"][0] == pytest.approx(found[~bad].sum() + sum(map(exact, rated[bad])))
    assert mended["unreliable"][0] == 0


@pytest.mark.xdist_group("small")
def test_the_later_part_is_predicted_from_the_early_one(small):
    (trials, problem, _), expected = small, 0
    early = crossvalidation.early_rows(problem, 0.25)
    draws = refitted(trials[early], problem)
    for person in range(6):
        upto = [
            likelihoods(trials[trials["trial"] <= end], problem, person, draws.people[:, person])
            for end in range(23, 31)
        ]
        expected += logsumexp(np.diff(upto, axis=0), axis=1, b=1 / len(draws.people)).sum()
    assert crossvalidation.by_later_part(problem, draws, early)["elpd"].sum() == pytest.approx(expected)


@pytest.mark.xdist_group("small")
def test_leaving_out_a_person_agrees_with_refits(small, note):
    (trials, problem, draws), rng, expected = small, np.random.default_rng(0), []
    groups = {
        name: refitted(trials[trials["participant"] != name], problem).population
        for name in trials["participant"].unique()
    }
    for person, group in enumerate(groups.values()):
        x = rng.normal(group.mean, group.precision**-0.5, (200, *group.mean.shape)).reshape(-1, group.mean.shape[1])
        expected.append(logsumexp(likelihoods(trials, problem, person, x), b=1 / len(x)))
    marked = crossvalidation.by_person(problem, draws, 0, groups.get, 0)["unreliable"].sum()
    found = crossvalidation.by_person(problem, draws, 0, groups.get, 3)["elpd"]
    note(f"{found.round(2).tolist()} against {np.round(expected, 2).tolist()}; {marked} had a bad Pareto k")
    assert found.sum() == pytest.approx(sum(expected), abs=0.15 * np.sqrt(6))
