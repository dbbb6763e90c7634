"""The exported events serve an imaging analysis."""

import numpy as np
import pandas as pd
import pytest
from nilearn.glm.first_level import make_first_level_design_matrix

import moodkit as mk


@pytest.mark.filterwarnings("ignore:The following unexpected columns")
def test_nilearn_builds_a_design_matrix(tmp_path, note):
    trials = mk.simulate("slots", "mood-bias", 2, seed=1).trials.assign(onset=lambda t: 14.0 * t["trial"], duration=2.5)
    mk.regressors(mk.fit(trials, "mood-bias", method="map", progress=False)).save(tmp_path)
    events = pd.read_csv(tmp_path / "sub-p001_task-mood_events.tsv", sep="\t")
    design = make_first_level_design_matrix(np.arange(0, 2320, 2.0), events, drift_model=None)
    note(f"columns {list(design)}")
    assert {"event", "mood", "value", "rpe", "rpe_no_mood", "rpe_from_mood"} <= set(design)
    rpe = events[events["trial_type"] == "rpe"]
    assert np.corrcoef(design["rpe"].loc[rpe["onset"] + 6], rpe["signal"])[0, 1] > 0.95
