import numpy as np

import moodkit as mk
from moodkit.engine.problem import Screen, bind
from moodkit.inference.methods import Settings, maximum_posterior
from moodkit.inference.setup import person_prior
from moodkit.inference.sliding import SAMPLES, Slider
from moodkit.models.registry import get_model


def test_walkers_slide_in_a_slight_mode_that_predicts_unlike_the_main_one():
    study = mk.simulate("selection:questions=happy", "rl-affect", 1, seed=1).study
    likelihood = bind(study, get_model("rl-affect"), Screen()).likelihood
    names = np.array([slot.parameter.name for slot in likelihood.layout.slots])
    draws = maximum_posterior(likelihood, Settings()).people.astype(float)
    slight = np.resize(draws, (1, SAMPLES, len(names)))
    samples = slight + 4 * np.isin(names, ["baseline", "w_time", "persistence"])
    samples[:, 1:6] = slight[:, 1:6]
    slider = Slider(likelihood, np.arange(1), np.arange(1), samples, SAMPLES)
    moved = slider.slide(np.random.default_rng(0), slight, person_prior(likelihood.layout)) != slight
    assert moved[..., names == "gamma"].mean() > 0.3
