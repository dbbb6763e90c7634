"""`simulate`, and the result that it returns."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from moodkit.analysis.describe import describe
from moodkit.data.reading import read
from moodkit.data.scale import Scale
from moodkit.data.study import KEYS, Study
from moodkit.engine.cohort import Wanted, draw_people, slopes
from moodkit.engine.layout import Layout
from moodkit.engine.mistakes import explained
from moodkit.engine.simulation import Played, play
from moodkit.errors import InputError
from moodkit.models.contract import Model
from moodkit.models.registry import get_model
from moodkit.report import study_figures
from moodkit.report.page import Picture, Section, Table
from moodkit.results import record
from moodkit.tasks.contract import Task, participant_names
from moodkit.tasks.registry import get_task
from moodkit.verbs.arguments import whole
from moodkit.verbs.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Simulation(Result):
    """Simulated people: `trials` is what they did, and `truth` their parameters."""

    kind = "simulation"

    @property
    def study(self) -> Study:
        """The trials, ready for `fit`."""
        return read(self.trials, scale=self.run["scale"])

    def title(self) -> str:
        return f"Simulation of {self.run['model']}"

    def overview(self) -> Section:
        played = f"{self.run['n']:,} simulated people played {self.run['task']}, rating on {self.run['scale']}."
        spread = self.truth.groupby(["question", "parameter"], sort=False)["value"].agg(["median", "std", "min", "max"])
        return Section(
            "People", [played, *self.run["notes"], Table(spread.reset_index().rename(columns={"std": "sd"}))]
        )

    def sections(self) -> list[Section]:
        return [Section("Ratings", [Picture(self.plot(), study_figures.CAPTION)])]

    def plot(self) -> "Figure":
        """The ratings' distribution and course."""
        study = self.study
        return study_figures.overview(study.trials, describe(study))


def simulate(
    task: str | Task,
    model: str | Model,
    n: int = 50,
    *,
    seed: int = 0,
    parameters: Mapping[str, Wanted] | None = None,
    scale: str | Sequence[float] | Scale = (0, 1),
    sessions: int = 1,
    icc: float = 0.7,
    effects: Mapping[str, float] | None = None,
) -> Simulation:
    """Let `n` people, drawn from a population, play a task.

    Args:
        parameters: by `name` or `question.name`, one value for everyone or a (typical, spread) pair as in a fit's
            group table. The others keep the model's plausible defaults.
        scale: (low, high) or (low, high, step) of the ratings.
        sessions: how often each person plays.
        icc: the share of each parameter's variance that a person keeps between sessions.
        effects: by parameter, the effect of a standard Normal `score`, which the table `participants` then holds.
    """
    task, model, scale = get_task(task), get_model(model), Scale.parse(scale)
    n, seed = whole("n", n, 1), whole("seed", seed, 0)
    for_people, for_task = np.random.default_rng(seed).spawn(2)
    sessions, score = (
        whole("sessions", sessions, 1),
        np.random.default_rng([seed, 1]).standard_normal(n * bool(effects)),
    )
    if not 0 <= icc <= 1:
        raise InputError(f"icc lies between 0 and 1, not {icc}.")

    def people(layout: Layout) -> np.ndarray:
        x = draw_people(for_people, n, parameters or {}, layout, sessions, icc)
        return x + np.repeat(score, sessions)[:, None] * slopes(effects, layout) if effects else x

    with explained(model):
        played = play(for_task, task, model, n * sessions, scale, people)
    if sessions > 1:
        person, visit = np.divmod(played.study.owner, sessions)
        keys = {"participant": participant_names(n)[person], "session": (visit + 1).astype(str)}
        played.study = replace(played.study, trials=played.study.trials.assign(**keys))
    if blown_up := played.study.trials["participant"][played.asked & played.study.trials["rating"].isna()].nunique():
        raise InputError(f"With these parameter values, '{model}' blows up for {blown_up:,} of {n:,} people.")
    trials, notes = _trials(played, scale)
    run: dict[str, Any] = record.about_run(Simulation.kind) | record.about_model(played.layout)
    run |= {"task": str(task), "task_options": task.options, "n": n, "seed": seed, "scale": str(scale), "notes": notes}
    run["parameters"] = record.about_values(parameters)
    run |= {"sessions": sessions, "icc": icc, "effects": record.about_values(effects)}
    scores = {"participants": pd.DataFrame({"participant": participant_names(n), "score": score})} if effects else {}
    return Simulation({"trials": trials, "truth": truth_table(played), **scores}, run)


def _trials(played: Played, scale: Scale) -> tuple[pd.DataFrame, list[str]]:
    trials = played.study.trials.drop(
        columns=[name for name in ("session", "question") if (played.study.trials[name] == "").all()]
    )
    rating, notes = trials["rating"], []
    if beyond := int(((rating < 0) | (rating > 1)).sum()):
        notes.append(f"{beyond:,} of {rating.count():,} ratings fell off the scale, and were moved to its ends.")
    if scale.step:
        rating = (rating / scale.bin).round() * scale.bin
    return trials.assign(rating=(scale.low + rating.clip(0, 1) * (scale.high - scale.low)).round(12)), notes


def truth_table(played: Played) -> pd.DataFrame:
    values = played.layout.values(played.x)
    table = played.study.sessions.merge(pd.DataFrame(list(values), columns=["parameter", "question"]), how="cross")
    return table[[*KEYS, "question", "parameter"]].assign(value=np.column_stack(list(values.values())).ravel())
