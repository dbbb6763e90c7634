"""The algebra of traits, states and effects."""

import numpy as np
from numpy.testing import assert_allclose
from scipy import stats

from moodkit.inference.empirical import on_charts
from moodkit.inference.hierarchy import Grouping, Hierarchy
from moodkit.inference.transport import Transport
from tests.test_sampler import POPULATION

PERSON = np.repeat(np.arange(12), [1, 2, 3] * 4)
SCORE = stats.zscore(np.random.default_rng(0).standard_normal((len(PERSON), 1)))
GROUPING = {"person": PERSON, "predictors": SCORE, "parameter": np.array([1])}


def test_the_transport_has_the_right_slopes_and_an_inverse():
    rng, hierarchy, everyone = np.random.default_rng(0), Hierarchy(POPULATION, 24, Grouping(**GROUPING)), np.arange(24)
    factor, pull = rng.standard_normal((24, 1, 2, 2)), rng.standard_normal((24, 1, 2))
    transport, state = Transport(factor @ factor.mT, pull, PERSON), rng.uniform(0.5, 1.5, (1, 7))
    place, trait_place = transport.place, transport.trait_place = rng.standard_normal(pull.shape), pull[:12]

    def field(state):
        transport.frame(hierarchy.belief(state))
        value, slope = on_charts(transport, x := transport.put())
        height, by_mean, by_precision = transport.terms(value + np.sin(x).sum(axis=-1), slope + np.cos(x))
        slopes = hierarchy.gradient(state, hierarchy.along_locations(everyone, by_mean), by_precision)
        return (height + hierarchy.log_prior(state))[0], slopes[0]

    differences = [(field(state + step)[0] - field(state - step)[0]) / 2e-6 for step in 1e-6 * np.eye(7)]
    assert_allclose(field(state)[1], differences, rtol=1e-5)
    transport.locate(transport.x, transport.prior)
    assert_allclose(transport.place, place)
    assert_allclose(transport.trait_place, trait_place)
