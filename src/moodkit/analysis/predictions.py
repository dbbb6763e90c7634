"""What a fit predicts, averaged over a few of its draws: the tables of trials, quality, checks and learning."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from moodkit.analysis.checks import CHECK_COLUMNS, Checks
from moodkit.analysis.describe import correlation
from moodkit.analysis.learning import learning_curves
from moodkit.data.study import KEYS
from moodkit.engine.prediction import Replay
from moodkit.engine.problem import OK, Problem
from moodkit.engine.runtime import cores, in_parallel
from moodkit.inference.diagnostics import FEW_DRAWS, UNMIXED, UNSETTLED
from moodkit.inference.methods import Estimates
from moodkit.results.trials import understood

DRAWS = 40


def prediction_tables(replay: Replay, found: Estimates, seed: int) -> dict[str, pd.DataFrame]:
    """A fit with draws is averaged over them; the other methods are taken at their peak."""
    problem, checks = replay.problem, Checks(replay)
    signals: dict[str, Any] = defaultdict(float)
    scores, observed, made_up = [], [], []
    for own, score, real, fake in _replays(replay, checks, found, seed):
        for name, values in own.items():
            signals[name] += values
        scores += score
        observed += real
        made_up += fake
    signals = {name: total / len(scores) for name, total in signals.items()}
    tables = {
        "quality": _quality(replay, found, signals["predicted"], np.mean(scores, axis=0)),
        "trials": _trials(problem, signals),
        "checks": checks.table(observed, made_up) if _rated(problem) else pd.DataFrame(columns=CHECK_COLUMNS),
    }
    return tables | ({"learning": learning_curves(problem, signals)} if problem.layout.model.labelled else {})


def _rated(problem: Problem) -> bool:
    return problem.layout.model.response != "none"


def _replays(replay: Replay, checks: Checks, found: Estimates, seed: int) -> Iterator[tuple[dict, list, list, list]]:
    ratings, clipped = replay.problem.rows.rating[replay.rated], replay.problem.layout.model.response == "censored"

    def summary(number: int, x: np.ndarray, predicted: np.ndarray) -> dict:
        drawn = replay.ratings(np.random.default_rng([seed, number]), x, predicted)
        return checks.summarise(drawn, predicted[replay.rated])

    @np.errstate(all="ignore")
    def one(number: int, x: np.ndarray) -> tuple[dict, list, list, list]:
        signals = replay.signals(x, each_question="onset" in replay.problem.study.trials)
        mean = signals["predicted"]
        scores = [replay.lanes.parts_and_gradient(x)[0]]
        if not _rated(replay.problem):
            return signals, scores, [], []
        real = checks.summarise(ratings, mean[replay.rated])
        if found.peaks:
            fake = in_parallel(np.errstate(all="ignore")(lambda number: summary(number, x, mean)), range(DRAWS))
        else:
            fake = [summary(number, x, mean)]
        signals["predicted"] = mean.clip(0, 1) if clipped else mean
        return signals, scores, [real], fake

    if found.peaks:
        yield one(0, found.peaks.peak)
        return
    flat = found.people.reshape(-1, *found.people.shape[2:])
    picks = np.linspace(0, len(flat) - 1, DRAWS).astype(int)
    for start in range(0, DRAWS, cores()):
        yield from in_parallel(lambda k: one(k, flat[picks[k]].astype(float)), range(DRAWS)[start : start + cores()])


def _trials(problem: Problem, signals: dict[str, np.ndarray]) -> pd.DataFrame:
    encoded, rows = problem.encoded, problem.rows
    table = understood(problem.study, encoded.inputs, encoded.used)
    left_out = (rows.question >= 0) & (problem.status[problem.fitted[rows.session], rows.question] != OK)
    signals = {name: values for name, values in signals.items() if name != "predicted" or _rated(problem)}
    for name in sorted(signals, key=lambda name: (name != "predicted", name.startswith("p_"))):
        column = np.full(len(table), np.nan)
        of_choice = name == "p_choice" or name.startswith("p_option_")
        unknown = rows.baseline if of_choice else left_out & (name in ("predicted", "mood"))
        column[problem.row_numbers] = np.where(unknown, np.nan, signals[name])
        if name in encoded.inputs and np.allclose(np.nan_to_num(rows.columns[name]), signals[name]):
            continue
        table = table.rename(columns={name: f"{name}_input"}).assign(**{name: column})
    return table


def _evidence(problem: Problem, found: Estimates) -> dict[str, Any]:
    columns = {"log_evidence": np.nan if found.log_evidence is None else found.log_evidence}
    if found.weighing:
        tally = found.weighing.tally
        columns |= {"log_evidence_se": tally.error, "effective_draws": tally.effective}
        if not _rated(problem) and not np.isnan(problem.rows.rating).all():
            columns["log_evidence_with_ratings"] = tally.log_evidence_with_held_out
    return columns


def _quality(replay: Replay, found: Estimates, predicted: np.ndarray, scores: np.ndarray) -> pd.DataFrame:
    problem = replay.problem
    study, questions, fitted = problem.study, problem.layout.questions, problem.fitted
    rows = problem.row_numbers[replay.rated]
    rating, mean = study.trials["rating"].iloc[rows].reset_index(drop=True), pd.Series(predicted[replay.rated])
    series = fitted[replay.series // len(questions)] * len(questions) + replay.series % len(questions)
    squares = pd.DataFrame(
        {"left": (rating - mean) ** 2, "all": (rating - rating.groupby(series).transform("mean")) ** 2}
    )
    sums = squares.groupby(series).sum(skipna=False)

    status = problem.status.copy()
    unsettled = np.isin(np.arange(len(status)), fitted[found.unsettled])[:, None] & (status == OK)
    status[unsettled] = UNMIXED if found.convergence else FEW_DRAWS if found.weighing else UNSETTLED
    parts = np.full((len(status), len(questions) + 1), np.nan)
    parts[fitted] = scores
    evidence = pd.DataFrame(_evidence(problem, found), fitted).reindex(range(len(status)))

    table = study.sessions.merge(pd.Series(questions, name="question"), how="cross")
    counts = study.trials.groupby([*KEYS, "question"])["rating"].count().rename("n_ratings")
    table = table.join(counts, on=[*KEYS, "question"]).fillna({"n_ratings": 0}).astype({"n_ratings": int})
    table["r2"] = 1 - sums["left"] / sums["all"] if _rated(problem) else np.nan
    table["log_likelihood"] = np.where(problem.status == OK, parts[:, :-1], np.nan).ravel()
    table["log_evidence"] = np.nan
    table["status"] = status.ravel()
    table["pseudo_r2"] = correlation(rating, mean, [series]) ** 2
    if len(questions) == 1:
        return table.assign(log_likelihood=parts.sum(axis=1), **evidence)
    if not problem.layout.model.choice_column and found.log_evidence is None:
        return table
    # What belongs to no one question gets a row without one, so that every column adds up.
    whole = study.sessions.assign(question="", n_ratings=0, log_likelihood=parts[:, -1], **evidence)
    whole["status"] = status[np.arange(len(status)), (problem.status == OK).argmax(axis=1)]
    whole.index = (whole.index + 1) * len(questions) - 0.5
    return pd.concat([table, whole.iloc[fitted]]).sort_index()
