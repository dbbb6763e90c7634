import numpy as np
from numpy.testing import assert_array_equal

from moodkit.engine.problem import Screen, bind
from moodkit.inference.target import copies
from moodkit.models.registry import get_model


def test_repeats_of_a_session_share_its_data_and_keep_their_own_scores(people):
    likelihood, some = bind(people.study, get_model("rutledge"), Screen()).likelihood, np.array([5, 0, 3, 9])
    x = np.random.default_rng(0).normal(0, 0.3, (4, 320, len(likelihood.layout.slots)))
    many, once = likelihood.bind(copies(some, 320)), likelihood.bind(some)
    assert len(many.blocks) == 10
    assert len({id(block[name]) for _, _, block in many.blocks for name in block}) == len(many.blocks[0][2])
    assert_array_equal(many.parts(x)[:, 200], once.parts(x[:, 200]))
