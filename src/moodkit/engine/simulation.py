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


@dataclass
class Played:
    study: Study
    """Its ratings are as drawn: a Gaussian response may leave 0-1."""
    layout: Layout
    x: np.ndarray


def play(
    rng: np.random.Generator,
    task: Task,
    model: Model,
    n: int,
    scale: Scale,
    people: Callable[[Layout], np.ndarray],
    tolerant: bool = False,
) -> Played:
    """`people` gives each person's unconstrained parameters, once their layout is known.

    Someone whose mood blows up is an error, unless `tolerant`: then their later ratings are empty.
    """
    taking = _studies(rng, task, n, scale)
    model = model.suited(taking[0])[0].for_simulation(set(taking[0].trials))
    if missing := model.missing(set(taking[0].trials)):
        raise InputError(f"'{model.name}' cannot play the {task.name} task, which has no {', '.join(missing)}.")
    study = _following(taking, rng.integers(len(taking), size=len(taking[0].trials)))
    problem = bind(study, model)
    x = people(problem.layout)
    if model.choice_column and len(taking) > 1:
        study = _following(taking, _choices(rng, problem, taking, x))
        problem = bind(study, model, layout=problem.layout)
    replay = Replay(problem)
    predicted = replay.signals(x)["predicted"]
    blown_up = np.unique(problem.rows.session[~np.isfinite(predicted) & (problem.rows.question >= 0)])
    if len(blown_up) and not tolerant:
        raise InputError(f"With these parameter values, '{model}' blows up for {len(blown_up):,} of {n:,} people.")
    rating = np.full(len(study.trials), np.nan)
    rating[problem.row_numbers[replay.rated]] = replay.ratings(rng, x, predicted)
    return Played(replace(study, trials=study.trials.assign(rating=rating)), problem.layout, x)


def _studies(rng: np.random.Generator, task: Task, n: int, scale: Scale) -> list[Study]:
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
