"""A checkpoint at any stage gives the draws of an uninterrupted run."""

import pytest
from numpy.testing import assert_array_equal

from moodkit.inference import atlas
from moodkit.inference.checkpoint import Checkpoint
from moodkit.inference.sampler import Sampler
from tests.test_sampler import started, treat_as_large, two_modes


@pytest.mark.parametrize(("stop_after", "large"), [(1, False), (2, False), (40, False), (2, True), (40, True)])
def test_a_resumed_run_repeats_an_uninterrupted_one(tmp_path, monkeypatch, stop_after, large):
    monkeypatch.setattr(atlas, "RIDGED", 12)
    if large:
        treat_as_large(monkeypatch)
    sampler, rests = started(two_modes()), []

    def at_rest():
        rests.append(None)
        if len(rests) == stop_after:
            Checkpoint(sampler, tmp_path).save()

    whole, _ = sampler.run(60, at_rest)
    fresh = Sampler(sampler.target, sampler.hierarchy, 0, 4)
    assert Checkpoint(fresh, tmp_path).resume()
    assert_array_equal(fresh.run(60)[0].people, whole.people)
