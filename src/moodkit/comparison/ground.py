"""Have every model score the same observations of the same people, or say why that cannot be done."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from moodkit.data.study import KEYS, Study
from moodkit.engine.mistakes import explained, rehearse
from moodkit.engine.problem import OK, Problem, Screen, bind
from moodkit.errors import InputError
from moodkit.models.contract import Model
from moodkit.models.response import choices_alone
from moodkit.wording import counted, headcount, left_out, listed, who

RATINGS, CHOICES, BOTH, Z_SCORES = "ratings", "choices", "ratings and choices", "choices and z-scored ratings"


@dataclass
class Ground:
    problems: dict[str, Problem]
    """By label. Their studies have the same rows, and they fit the same sessions."""
    scored: str
    notes: list[str] = field(default_factory=list)

    @property
    def sessions(self) -> pd.DataFrame:
        first = next(iter(self.problems.values()))
        return first.study.sessions.iloc[first.fitted].reset_index(drop=True)


def common_ground(models: dict[str, Model], studies: dict[str, Study], screen: Screen) -> Ground:
    notes: list[str] = []
    studies = _same_rows(studies, notes)
    suited = {label: model.suited(studies[label]) for label, model in models.items()}
    notes += [note for _, own in suited.values() for note in own]
    models, scored = _same_kind({label: model for label, (model, _) in suited.items()}, studies, notes)
    problems = _same_people(models, studies, screen, notes)
    if scored in (RATINGS, BOTH) and (differing := _on_other_terms(problems)):
        models = _censored(models, differing, notes)
        problems = _same_people(models, {label: one.study for label, one in problems.items()}, screen, notes)
    if scored != RATINGS:
        _require_same_choices(problems)
    notes += [note for one in problems.values() for note in (*one.study.notes, *one.encoded.notes)]
    return Ground(problems, scored, list(dict.fromkeys(notes)))


def _same_rows(studies: dict[str, Study], notes: list[str]) -> dict[str, Study]:
    """Saved fits bring their own data."""
    if len(set(map(id, studies.values()))) == 1:
        return studies
    present = pd.concat(study.sessions for study in studies.values()).value_counts(sort=False)
    shared, others = present.index[present == len(studies)], present.index[present < len(studies)].to_frame()
    if not len(shared):
        raise InputError("These fits have no participant in common, so they cannot be compared.")
    if len(others):
        notes.append(f"Left out {headcount(others)} whom only some of the fits have: {listed(who(others))}.")
    studies = {label: s.take(pd.MultiIndex.from_frame(s.trials[KEYS]).isin(shared)) for label, s in studies.items()}
    (first, usual), *rest = studies.items()
    for label, study in rest:
        rows = [*KEYS, "trial", "question"]
        same = np.array_equal(study.trials[rows], usual.trials[rows]) and np.isclose(study.scale.bin, usual.scale.bin)
        if not (same and np.allclose(study.trials["rating"], usual.trials["rating"], 0, 1e-9, equal_nan=True)):
            raise InputError(
                f"'{first}' and '{label}' have different trials, ratings or scales, so their evidence cannot be "
                "compared. Give one data set, and name the models."
            )
    return studies


def _same_kind(models: dict[str, Model], studies: dict[str, Study], notes: list[str]) -> tuple[dict[str, Model], str]:
    unrated = [label for label, model in models.items() if model.response == "none"]
    choosing = [label for label, model in models.items() if model.choice_column]
    alike = len({model.choice_column for model in models.values()}) == 1
    if unrated and not alike:
        other = next(label for label in models if models[label].choice_column != models[unrated[0]].choice_column)
        raise InputError(
            f"'{unrated[0]}' fits only choices, and '{other}' does not predict those, so they have no observations in "
            "common. Give the first a response, such as response=censored."
        )
    if len(unrated) == len(models):
        by_paper = not any("response" in model.given for model in models.values())
        return models, Z_SCORES if by_paper and studies[unrated[0]].trials["rating"].notna().any() else CHOICES
    if unrated:
        notes.append(f"'{unrated[0]}' fits only choices, so every model is scored on the choices alone.")
        return {label: choices_alone(model) for label, model in models.items()}, CHOICES
    if not alike:
        notes.append(
            f"Only {listed(choosing)} would score the choices, so all are scored on the ratings, given the choices."
        )
    return models, BOTH if choosing and alike else RATINGS


def _scored_ratings(problem: Problem) -> np.ndarray:
    """For each of the study's rows, its rating as the model sees it; NaN if the model does not score it."""
    ratings = np.full(len(problem.study.trials), np.nan)
    ratings[problem.row_numbers] = problem.rows.rating
    return ratings


def _same_people(
    models: dict[str, Model], studies: dict[str, Study], screen: Screen, notes: list[str]
) -> dict[str, Problem]:
    problems = {}
    for label, model in models.items():
        with explained(model):
            problems[label] = bind(studies[label], model, screen)
            rehearse(problems[label])
    study = next(iter(studies.values()))
    status = np.array([one.status for one in problems.values()])
    table = study.sessions.merge(pd.Series(study.questions, name="question"), how="cross")
    reasons = np.take_along_axis(status, (status != OK).argmax(axis=0)[None], 0).ravel()
    notes += left_out(table.assign(status=reasons), "were")
    fitted = np.bincount(np.concatenate([one.fitted for one in problems.values()]), minlength=len(study.sessions))
    kept, rated = (fitted == len(models))[study.owner], ~np.isnan([_scored_ratings(one) for one in problems.values()])
    partly = rated.any(axis=0) & ~rated.all(axis=0) & kept
    if not kept.any():
        raise InputError("There is nobody whom all these models can be fitted to.")
    if partly.any():
        notes.append(f"Left out {counted(partly.sum(), 'rating')} that only some of the models would score.")
    if partly.any() or fitted[fitted > 0].min() < len(models):
        shared = {label: one.unrating(partly).take(kept) for label, one in studies.items()}
        return _same_people(models, shared, screen, notes)
    return problems


def _on_other_terms(problems: dict[str, Problem]) -> tuple[str, str] | None:
    """Two models, if one takes a rating's probability where the other takes a density, or they move it differently."""

    def terms(problem: Problem) -> np.ndarray:
        ratings, censored = _scored_ratings(problem), problem.layout.model.response == "censored"
        return np.where(
            censored & ((ratings <= 0) | (ratings >= 1) | (problem.study.scale.bin > 0)), ratings - 2, ratings
        )

    (first, usual), *rest = ((label, terms(one)) for label, one in problems.items())
    return next(((first, label) for label, own in rest if not np.allclose(own, usual, 0, 1e-9, equal_nan=True)), None)


def _censored(models: dict[str, Model], differing: tuple[str, str], notes: list[str]) -> dict[str, Model]:
    first, second = (f"'{label}' ({models[label].response})" for label in differing)
    reason = (
        f"{first} and {second} score ratings on different terms: a probability against a density, or after moving them"
    )
    if any(model.given.get("response", "censored") != "censored" for model in models.values()):
        raise InputError(f"{reason}. Their evidence cannot be compared, so give them the same response.")
    notes.append(f"{reason}. So every model was given response=censored.")
    return {
        label: model if model.response == "censored" else model.changed(response="censored")
        for label, model in models.items()
    }


def _require_same_choices(problems: dict[str, Problem]) -> None:
    def made(problem: Problem) -> np.ndarray:
        return problem.rows.columns["chosen"][~np.isnan(problem.rows.columns["chosen"])]

    (first, usual), *rest = problems.items()
    for label, problem in rest:
        if not np.array_equal(made(problem), made(usual)):
            raise InputError(f"'{first}' and '{label}' score different choices, so their evidence cannot be compared.")
