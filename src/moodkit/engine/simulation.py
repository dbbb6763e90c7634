"""Let people play a task. The same replay that scores a study makes their choices and mean ratings."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from moodkit.data.scale import Scale
from moodkit.data.study import Study
from moodkit.engine.encoding import encode
from moodkit.engine.layout import Layout
from moodkit.engine.packing import pack
from moodkit.engine.prediction import Replay
from moodkit.engine.problem import Problem, bind
from moodkit.errors import InputError
from moodkit.models.contract import Model
from moodkit.tasks.contract import Columns, Task, participant_names

DECIMALS = 4
"""Even a wholly reliable rating is rounded. Without any noise, the likelihood would have no peak."""


@dataclass
class Played:
    study: Study
    """Its ratings are as drawn: a Gaussian response may leave 0-1."""
    layout: Layout
    x: np.ndarray
    asked: np.ndarray
    """Marks the rows on which a rating was asked for."""


People = Callable[[Layout], np.ndarray]
"""Gives each person's unconstrained parameters, once their layout is known."""


def play(rng: np.random.Generator, task: Task, model: Model, n: int, scale: Scale, people: People) -> Played:
    taking = studies_of(rng, task, n, scale)
    return rate(rng, *choose(rng, taking, as_player(model, task, taking[0]), people))


def as_player(model: Model, task: Task, study: Study) -> Model:
    model = model.suited(study)[0].for_simulation(set(study.trials))
    if missing := model.missing(set(study.trials)):
        raise InputError(f"'{model.name}' cannot play the {task.name} task, which has no {', '.join(missing)}.")
    return model


def choose(rng: np.random.Generator, taking: list[Study], model: Model, people: People) -> tuple[Problem, np.ndarray]:
    """The trials after people's choices, and their parameters. In `taking[k]`, everyone always takes option k."""
    study = _following(taking, rng.integers(len(taking), size=len(taking[0].trials)))
    problem = bind(study, model)
    x = people(problem.layout)
    if model.choice_column and len(taking) > 1:
        study = _following(taking, _choices(rng, problem, taking, x))
        problem = bind(study, model, layout=problem.layout)
    return problem, x


def rate(rng: np.random.Generator, problem: Problem, x: np.ndarray, reliability: float | None = None) -> Played:
    """New ratings for the trials as they were played. Someone whose mood ever blows up gives none.

    With a `reliability`, that share of each rating is the model's mean and the rest is uniform (Carrillo et al.).
    """
    replay, study, rows = Replay(problem), problem.study, problem.rows
    predicted = replay.signals(x)["predicted"]
    known = (rows.question >= 0) | (len(study.questions) == 1)
    blown_up = np.isin(rows.session, rows.session[known & ~np.isfinite(predicted)])
    if reliability is None:
        drawn = replay.ratings(rng, x, np.where(blown_up, 0.5, predicted))
    else:
        signal = predicted[replay.rated].clip(0, 1)
        drawn = (reliability * signal + (1 - reliability) * rng.random(len(signal))).round(DECIMALS)
        drawn = (drawn / study.scale.bin).round() / round(1 / study.scale.bin) if study.scale.bin else drawn
    rating, asked = np.full(len(study.trials), np.nan), np.zeros(len(study.trials), bool)
    rating[problem.row_numbers[replay.rated]] = np.where(blown_up[replay.rated], np.nan, drawn)
    asked[problem.row_numbers[replay.rated]] = True
    return Played(replace(study, trials=study.trials.assign(rating=rating)), problem.layout, x, asked)


def suits(task: Task, model: Model) -> bool:
    return not model.missing(set(studies_of(np.random.default_rng(0), task, 1, Scale())[0].trials))


def studies_of(rng: np.random.Generator, task: Task, n: int, scale: Scale) -> list[Study]:
    """For each option, the study in which everyone always takes it."""
    length, schedules = task.length(), task.schedules(rng, n)

    def joined(parts: list[Columns]) -> Columns:
        return {name: np.concatenate([np.broadcast_to(part[name], length) for part in parts]) for name in parts[0]}

    trial = np.tile(np.arange(1, length + 1), n)
    keys = {"participant": np.repeat(participant_names(n), length), "session": "", "trial": trial}
    shown = pd.DataFrame(keys | {"time": (trial - 1) * task.seconds / 3600} | joined([s.shown for s in schedules]))
    rating = np.where(shown["question"].isna(), np.nan, 0.5)
    shown["question"] = shown["question"].fillna("").astype(str)
    origin = pd.DataFrame({"file": f"the {task.name} task", "row": trial})
    options = zip(*(schedule.consequences for schedule in schedules), strict=True)
    return [Study(shown.assign(**joined(list(parts)), rating=rating), origin, scale) for parts in options]


def _following(taking: list[Study], chosen: np.ndarray) -> Study:
    rows = pd.concat([study.trials[chosen == k] for k, study in enumerate(taking)])
    return replace(taking[0], trials=rows.sort_index())


def _choices(rng: np.random.Generator, problem: Problem, taking: list[Study], x: np.ndarray) -> np.ndarray:
    columns = dict(problem.rows.columns)
    for k, study in enumerate(taking):
        columns[f"gumbel {k}"] = rng.gumbel(size=len(study.trials))
        columns |= {f"if {k}: {name}": v for name, v in encode(study, problem.layout.model).columns.items()}
    buckets = pack(replace(problem.rows, columns=columns), len(problem.layout.questions))
    return Replay(replace(problem, likelihood=replace(problem.likelihood, buckets=buckets))).choices(x)
