"""Rearrange a study's trials for simulated people: copy sessions, cut them short, move or fill in ratings."""

from dataclasses import replace

import numpy as np
import pandas as pd

from moodkit.data.study import Study
from moodkit.errors import InputError
from moodkit.models.contract import Model, option_columns
from moodkit.tasks.contract import MOST_ROWS, evenly, participant_names


def copied(study: Study, sessions: np.ndarray) -> Study:
    """A new person for each of `sessions`, with its trials."""
    rows = study.trials.groupby(study.owner).indices
    own = [rows[session] for session in sessions]
    if sum(map(len, own)) > MOST_ROWS:
        raise InputError(f"{len(own):,} such sessions pass the limit of {MOST_ROWS:,} simulated trials.")
    every, names = np.concatenate(own), np.repeat(participant_names(len(own)), list(map(len, own)))
    trials = study.trials.iloc[every].assign(participant=names, session="").reset_index(drop=True)
    return replace(study, trials=trials, origin=study.origin.iloc[every])


def places(study: Study) -> np.ndarray:
    """Each row's place among its session's trials, from 1. An opening rating has 0."""
    opening = study.first & (study.trials["trial"].to_numpy() <= 0) & study.trials["rating"].notna().to_numpy()
    return pd.Series(~opening).groupby(study.owner).cumsum().to_numpy()


def rated_every(study: Study, gap: float) -> np.ndarray:
    place = places(study)
    return np.append(False, evenly(place.max(), gap))[place]


def scattered(rng: np.random.Generator, study: Study, marks: np.ndarray) -> np.ndarray:
    """As many marks in each session, at random."""
    return marks[np.lexsort((rng.random(len(marks)), study.owner))]


def asking(study: Study, marks: np.ndarray) -> Study:
    """With a rating on just the marked rows. The questions take turns."""
    turn = pd.Series(marks).groupby(study.owner).cumsum().to_numpy() - 1
    question = np.where(marks, np.array(study.questions, object)[turn % len(study.questions)], "")
    return replace(study, trials=study.trials.assign(rating=np.where(marks, 0.5, np.nan), question=question))


def interpolated(study: Study) -> Study:
    """Every gap filled with a straight line, as some papers do. This is here only to show its harm."""
    if len(study.questions) > 1:
        raise InputError("Ratings can be interpolated only when there is one question.")
    rating, row = study.trials["rating"].to_numpy(), np.arange(len(study.trials))
    known = pd.Series(np.where(np.isnan(rating), np.nan, row)).groupby(study.owner)
    within = np.clip(row, known.transform("min"), known.transform("max"))
    filled = np.interp(within, row[~np.isnan(rating)], rating[~np.isnan(rating)])
    return replace(study, trials=study.trials.assign(rating=filled, question=study.questions[0]))


def alternatives(rng: np.random.Generator, study: Study, model: Model) -> list[Study]:
    """For each option, the recorded study as if everyone had always taken it. See `play`."""
    if not model.choice_column:
        return [study]
    if not (model.labelled or model.choice_column == "chose_gamble"):
        raise InputError(f"The data do not say what other choices of '{model.name}' would bring. Give a task instead.")
    changes = _other_options(rng, study) if model.labelled else _other_gambles(rng, study)
    return [replace(study, trials=study.trials.assign(**columns)) for columns in changes]


def _other_gambles(rng: np.random.Generator, study: Study) -> list[dict[str, np.ndarray]]:
    chose, outcome = study.numbers("chose_gamble"), study.numbers("outcome")
    chance = np.nan_to_num(study.numbers("p_win"), nan=0.5) if "p_win" in study.trials else 0.5
    drawn = np.where(rng.random(len(chose)) < chance, study.numbers("gamble_win"), study.numbers("gamble_loss"))
    return [
        {"chose_gamble": k + 0 * chose, "outcome": np.where((chose == k) | np.isnan(chose + outcome), outcome, paid)}
        for k, paid in enumerate((study.numbers("certain"), drawn))
    ]


def _other_options(rng: np.random.Generator, study: Study) -> list[dict[str, np.ndarray]]:
    choice, outcome = study.labels("choice"), study.numbers("outcome")
    offered = [study.labels(name) for name in option_columns(study.trials.columns)]
    offered = offered or [np.full(len(choice), label, object) for label in sorted(set(choice) - {""})]
    forgone = study.numbers("forgone") if "forgone" in study.trials else None
    found = []
    for k, labels in enumerate(offered):
        taken = np.where((labels == "") | (choice == ""), choice, labels)
        paid = np.where((taken == choice) | np.isnan(outcome), outcome, _payment(rng, study, taken, k, forgone))
        swapped = {} if forgone is None else {"forgone": np.where(taken == choice, forgone, outcome + 0 * forgone)}
        found.append({"choice": taken, "outcome": paid, **swapped})
    return found


def _payment(
    rng: np.random.Generator, study: Study, labels: np.ndarray, k: int, forgone: np.ndarray | None
) -> np.ndarray:
    """What each label would have paid: as recorded, or else as it did pay in that block, that session or the study."""
    known = study.numbers(f"outcome_{k + 1}") if f"outcome_{k + 1}" in study.trials else forgone
    paid = np.full(len(labels), np.nan) if known is None else known.copy()
    block = study.labels("block") if "block" in study.trials else ""
    wanted = pd.DataFrame({"all": 0, "label": labels, "session": study.owner, "block": block})
    seen = wanted.assign(label=study.labels("choice"), paid=study.numbers("outcome")).dropna()
    for depth in (4, 3, 2, 1):
        keys = list(wanted)[:depth]
        pool = seen.sort_values(keys, ignore_index=True)
        spans = pool.reset_index().groupby(keys)["index"].agg(["min", "size"])
        first, size = wanted.join(spans, on=keys)[["min", "size"]].to_numpy(float).T
        lacking = np.isnan(paid) & (size > 0)
        paid[lacking] = pool["paid"].to_numpy()[(first + size * rng.random(len(size)))[lacking].astype(int)]
    return paid
