"""What must hold for every model. Each test returns what is wrong, or '' if nothing is."""

from collections.abc import Callable
from dataclasses import replace

import jax
import numpy as np

from moodkit.engine.likelihood import Likelihood
from moodkit.engine.problem import Problem
from moodkit.engine.sweep import Sweep
from moodkit.inference.setup import person_prior

Test = Callable[[Problem, np.ndarray], str]
"""Given a study and a parameter vector for each session."""
MIXES_PEOPLE = (
    "Is there a sum, mean, maximum or index without an axis? The last axis of every value holds different people."
)


def some_people(problem: Problem, seed: int = 0, reach: float = 0.25) -> np.ndarray:
    prior = person_prior(problem.layout)
    noise = np.random.default_rng(seed).standard_normal((len(problem.fitted), len(prior.mean)))
    return prior.mean + reach * noise / np.sqrt(prior.precision)


def scored(likelihood: Likelihood, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return likelihood.bind(np.arange(len(x))).value_and_gradient(x)


def _names(problem: Problem, marked: np.ndarray) -> str:
    """The parameters that are marked for any session."""
    slots = problem.layout.slots
    return ", ".join(dict.fromkeys(slots[k].parameter.name for k in np.flatnonzero(np.atleast_2d(marked).any(axis=0))))


def _same(first: tuple, second: tuple, tolerance: float) -> bool:
    return all(np.allclose(a, b, tolerance, tolerance) for a, b in zip(first, second, strict=True))


def finite(problem: Problem, x: np.ndarray) -> str:
    """The likelihood and its gradient are numbers"""
    if not np.isfinite(problem.likelihood.bind(np.arange(len(x))).parts(x)).all():
        return "The likelihood is NaN or infinite. Look for log(0), 0 / 0 or an overflow. Empty cells arrive as 0."
    if not np.isfinite(scored(problem.likelihood, x)[0]).all():
        return (
            "The likelihood is fine but its gradient is NaN. sqrt and powers have no slope at 0, and jnp.where "
            "computes both branches: make the input safe, as in jnp.log(jnp.where(x > 0, x, 1))."
        )
    return ""


def gradient(problem: Problem, x: np.ndarray) -> str:
    """The gradient matches finite differences"""
    likelihood, steps = problem.likelihood, 1e-6 * np.eye(x.shape[1])
    differences = [(scored(likelihood, x + step)[0] - scored(likelihood, x - step)[0]) / 2e-6 for step in steps]
    wrong = _names(problem, ~np.isclose(scored(likelihood, x)[1], np.transpose(differences), 1e-5, 1e-5))
    return wrong and f"It does not for {wrong}. Is there a stop_gradient, a jump, or extreme sensitivity?"


def every_parameter_matters(problem: Problem, x: np.ndarray) -> str:
    """Every parameter moves the likelihood"""
    silent = (scored(problem.likelihood, x)[1] == 0).all(axis=0)
    names = set(_names(problem, silent).split(", ")) - set(_names(problem, ~silent).split(", ")) - {""}
    advice = "It is unused, or used only in a comparison or rounding. Use a smooth function, such as jax.nn.sigmoid."
    return f"The slope along {', '.join(sorted(names))} is always 0. {advice}" if names else ""


def single_precision(problem: Problem, x: np.ndarray) -> str:
    """Single precision, in which sampling runs, is close to double"""
    quick, exact = scored(replace(problem.likelihood, dtype=np.float32), x), scored(problem.likelihood, x)
    close = np.allclose(quick[0], exact[0], 2e-5, 2e-3) and np.allclose(quick[1], exact[1], 2e-3, 2e-2)
    return "" if close else "It is not. Avoid very large values, and differences between nearly equal ones."


def padding(problem: Problem, x: np.ndarray) -> str:
    """Cells past a session's end change nothing"""
    for rubbish in (np.nan, 1e30):
        buckets = []
        for bucket in problem.likelihood.buckets:
            trials, ratings = bucket.arrays["trials"], bucket.arrays["ratings"]
            past = (trials["active row"] == 0) & (np.arange(bucket.length) > 0)[:, None]
            spoilt = {
                "trials": trials | {name: np.where(past, rubbish, trials[name]) for name in problem.rows.columns},
                "ratings": ratings | {"rating": np.where(ratings["rated"] == 0, rubbish, ratings["rating"])},
            }
            buckets.append(replace(bucket, arrays=bucket.arrays | spoilt))
        if not _same(scored(replace(problem.likelihood, buckets=buckets), x), scored(problem.likelihood, x), 1e-12):
            return "They do."
    return ""


def independence(problem: Problem, x: np.ndarray) -> str:
    """People score the same together as alone"""
    together = scored(problem.likelihood, x)
    for person in range(len(x)):
        alone = problem.likelihood.bind(np.array([person])).value_and_gradient(x[[person]])
        if not _same(alone, tuple(values[[person]] for values in together), 1e-10):
            return f"They do not. {MIXES_PEOPLE}"
    return ""


def many_draws(problem: Problem, x: np.ndarray) -> str:
    """Importance sampling scores what the other methods do"""
    people = np.arange(len(x))
    swept = Sweep(problem.likelihood).parts(people, np.stack([x, x[::-1]], axis=-1))[..., 0]
    return "" if np.allclose(swept, problem.likelihood.bind(people).parts(x), 1e-9, 1e-9) else MIXES_PEOPLE


def purity(problem: Problem, x: np.ndarray) -> str:
    """The model does the same each time it is called"""
    likelihood = problem.likelihood
    _, bucket, block = likelihood.bind(np.zeros(1, int)).blocks[0]
    vectors = np.resize(x, (block["trials"]["active row"].shape[-1], x.shape[1]))
    with jax.enable_x64(True):
        traced = [
            str(jax.make_jaxpr(lambda x: likelihood.program.log_likelihood(x, block, bucket.dense))(vectors))
            for _ in range(2)
        ]
    advice = "`update` is called once, not on every trial, so random numbers and counters on `self` do not work."
    return "" if traced[0] == traced[1] else f"It does not. {advice} Keep everything that changes in the state."


def faithful(problem: Problem, truth: np.ndarray) -> str:
    """Simulated people behave as the likelihood expects"""
    slope = scored(problem.likelihood, truth)[1]
    wrong = _names(problem, np.abs(slope.mean(axis=0)) > 4 * slope.std(axis=0) / np.sqrt(len(slope)) + 1e-12)
    return wrong and f"The slope along {wrong} does not average 0 at the truth. Does `choose` look at the outcome?"


TESTS: tuple[Test, ...] = (
    finite,
    gradient,
    every_parameter_matters,
    single_precision,
    padding,
    independence,
    many_draws,
    purity,
)
