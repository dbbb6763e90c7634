"""Traits and effects in real studies. `python -m benchmarks calibration` checks them on simulated ones."""

import pandas as pd

import moodkit as mk
from benchmarks.common import data_file, real


def test_the_retest_study_with_its_drug(note):
    found = mk.reliability(real("lottery-retest"), "rutledge", predictors="C(drug, 'placebo')", progress=False)
    stored = pd.read_csv(data_file("lottery-retest", "authors_fits.csv")).drop(columns=["drug", "r2"])
    first, second = (rows.set_index("participant") for _, rows in stored.groupby("session"))
    table = found.reliability.pivot(index="parameter", columns="measure", values="estimate")
    table["stored"] = first.drop(columns="session").corrwith(second)
    note(f"{found.run['sampler']}\n{table.round(2).to_string()}\n{found.effects.iloc[:, 1:7].to_string()}")
    assert found.converged
    assert table["latent_icc"].count() == len(found.effects) == 8
    assert table["stored"].idxmax() == table["correlation"].idxmax() == "w_rpe"


def test_depression_scores_in_the_learning_study(note):
    participants = data_file("learning", "participants.csv")
    fit = mk.fit(real("learning"), "mood-bias", participants=participants, predictors="scale(bdi)", progress=False)
    note(f"{fit.run['sampler']}\n{fit.effects.iloc[:, 1:7].round(3).to_string()}")
    assert fit.converged
    # Mood averages about 0 in this model, so the effect on the baseline is that on people's mean ratings.
    both = pd.read_csv(participants).join(fit.trials.groupby("participant")["rating"].mean(), on="participant")
    effect = fit.effects.set_index("parameter").loc["baseline"]
    assert effect["lower"] < both["rating"].cov(both["bdi"]) / both["bdi"].std() < effect["upper"]
