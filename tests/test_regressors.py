import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import moodkit as mk


def fitted(trials, model="rutledge", method="map", **options):
    return mk.fit(trials, model, method=method, progress=False, **options)


@pytest.fixture(scope="module")
def timed(people):
    return people.trials.head(600).assign(onset=lambda rows: rows["trial"] * 6.5)


def signal(result, name):
    return result.events[result.events["trial_type"] == name]


def test_the_command_writes_a_file_for_each_session(timed, command, tmp_path):
    names = {"p001": "sub-01", "p002": "../a b", "p003": "AB", "p004": "被試"}
    fit = fitted(timed.replace({"participant": names}).assign(session="pre", duration=2))
    done = command("regressors", fit.save(tmp_path / "fit"), "--out", "bids")
    assert done.returncode == 0, done.stderr
    files = sorted(path.name.lower() for path in (tmp_path / "bids").glob("sub-*_ses-pre_task-mood_events.tsv"))
    assert len(set(files)) == 4
    events = pd.read_csv(tmp_path / "bids" / "sub-01_ses-pre_task-mood_events.tsv", sep="\t")
    assert list(events)[:4] == ["onset", "duration", "trial_type", "modulation"]
    assert events["onset"].is_monotonic_increasing
    mood = fit.trials.query("participant == 'sub-01'")["mood"]
    assert_allclose(events.query("trial_type == 'mood'")["modulation"], mood - mood.mean(), atol=1e-12)
    assert len(mk.load(tmp_path / "bids").events) == 4 * len(events)


def test_the_groups_parameters_give_what_a_fit_fixed_at_them_does(timed):
    fit = fitted(timed, method="laplace")
    typical = fit.group.query("statistic == 'typical' and parameter != 'noise'").set_index("parameter")["estimate"]
    expected = fitted(timed, fix=typical.to_dict()).trials["mood"]
    assert_allclose(signal(mk.regressors(fit, group=True), "mood")["signal"], expected, atol=1e-9)


def test_each_question_has_its_mood_on_every_trial():
    trials = mk.simulate("selection:blocks=1,test=0", "rl-affect", 1).trials.assign(onset=np.arange(60))
    fit = fitted(trials, "rl-affect")
    for group in (False, True):
        counts = mk.regressors(fit, group=group).events["trial_type"].value_counts().to_dict()
        assert counts == dict.fromkeys(["event", "mood_confident", "mood_engaged", "mood_happy", "rpe", "value"], 60)


def test_a_clock_that_restarts_needs_runs(timed):
    trials = timed.assign(onset=(timed["trial"] - 1) % 50)
    with pytest.raises(mk.InputError, match="column 'run'"):
        mk.regressors(fitted(trials))
    files = mk.regressors(fitted(trials.assign(run=trials["block"]))).events["file"].unique()
    assert (len(files), files[2]) == (12, "sub-p001_task-mood_run-3_events.tsv")


def test_a_fit_without_onsets_is_refused(quick_fit):
    with pytest.raises(mk.InputError, match="--column onset=NAME"):
        mk.regressors(quick_fit)
