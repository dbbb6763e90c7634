"""`recover`, and the result that it returns."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from itertools import product
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from moodkit.data.reading import Source
from moodkit.data.scale import Scale
from moodkit.data.study import Study
from moodkit.engine.arranging import places
from moodkit.engine.cohort import Wanted
from moodkit.engine.mistakes import explained
from moodkit.engine.problem import Screen, bind
from moodkit.engine.workers import connected
from moodkit.errors import InputError, suggest
from moodkit.models.contract import Model
from moodkit.planning import summaries
from moodkit.planning.conditions import Condition, Experiment
from moodkit.planning.people import Ranges
from moodkit.planning.recovery import Contenders, Recovered, recover_all
from moodkit.report import recovery_page
from moodkit.report.page import Section
from moodkit.results import record
from moodkit.tasks.contract import Task
from moodkit.tasks.registry import get_task
from moodkit.verbs import generating
from moodkit.verbs.arguments import as_study, claimed, method_of, several, whole
from moodkit.verbs.generating import Fits, Models
from moodkit.verbs.progress import progress_bar
from moodkit.verbs.result import Folder, Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_CONDITIONS = 1000


class Recovery(Result):
    """`recovery` says how well each parameter came back, and `confusion` each model; see also `tradeoffs`."""

    kind = "recovery"

    def title(self) -> str:
        models = self.recovery["model"].unique()
        return f"Recovery of {models[0] if len(models) == 1 else f'{len(models)} models'}"

    def overview(self) -> Section:
        return recovery_page.verdict(self.tables, self.run)

    def sections(self) -> list[Section]:
        return recovery_page.sections(self.tables)

    def plot(self, model: str | None = None) -> "Figure":
        """A model's estimates against the truth; by default the first's."""
        return recovery_page.scatter(self.estimates, self._model(model))

    def plot_tradeoffs(self, model: str | None = None) -> "Figure":
        """The correlation of each true parameter with each estimate."""
        return recovery_page.tradeoff_matrix(self.tradeoffs, self._model(model))

    def plot_confusion(self) -> "Figure":
        """Which model is chosen when each is true."""
        return recovery_page.confusion_matrix(self.confusion)

    def plot_conditions(self) -> "Figure":
        """Mean recovery in each condition."""
        return recovery_page.conditions(self.tables)

    def _model(self, model: str | None) -> str:
        known = list(self.recovery["model"].unique())
        if model is not None and model not in known:
            raise InputError(f"'{model}' is not among the models. {suggest(str(model), known)}")
        return model or known[0]


def recover(
    task: str | Task | Study | None = None,
    models: Models = (),
    n: int = 100,
    *,
    data: Study | Source | None = None,
    space: str | None = None,
    ranges: Ranges | None = None,
    parameters: Mapping[str, Wanted] | None = None,
    fits: Fits | None = None,
    trials: int | Sequence[int] | None = None,
    ratings: int | Sequence[int] | None = None,
    rating_every: float | Sequence[float] | None = None,
    placement: str | Sequence[str] = "even",
    reliability: float | str | Sequence[float | str] | None = None,
    interpolate: bool | Sequence[bool] = False,
    repeats: int = 1,
    method: str = "map",
    refine: bool = False,
    scale: str | Sequence[float] | Scale | None = None,
    seed: int = 0,
    scheduler: Any = None,
    out: Folder | None = None,
    progress: bool = True,
) -> Recovery:
    """Simulate `n` people of each model, fit every model to them, and say what comes back.

    The six arguments from `trials` to `interpolate` also take lists. Every combination is then a condition.

    Args:
        task: what the people play. Or give `data`; with neither, the trials of the first of `fits`.
        data: a study, whose sessions lend their events and rating times.
        space: a set of models, as for `compare`.
        ranges: by `name` or `question.name`, the (low, high) between which true values are uniform.
        parameters: or their (typical, spread), as for `simulate`.
        fits: or the people of these fits, or of the fits in these folders.
        trials: the length of a session.
        ratings: or its number of ratings, so that it lasts `ratings` times `rating_every` trials.
        rating_every: trials from one rating to the next.
        placement: `even`, or `random` for as many ratings at random.
        reliability: the signal's share of a rating, or `estimate` for that of the data. By default the model's noise.
        interpolate: fill the gaps between ratings before fitting, to see the harm.
        repeats: how often to run it all, with new people and a new sequence.
        method: how a model's own people are fitted, as for `fit`.
        refine: integrate the evidence as `compare` does. By default it is Laplace's.
        scale: of the ratings in a task, if it has steps.
        scheduler: the address of a Dask scheduler, or a Dask client.
        out: a folder to save in. Finished pieces are kept there, and the same call resumes.
    """
    n, repeats, seed = whole("n", n, 5), whole("repeats", repeats, 1, 1000), whole("seed", seed, 0)
    saved = generating.saved_fits(fits)
    labelled = generating.labelled(models, space, saved)
    people, notes = generating.sources(labelled, saved, ranges, parameters)
    task, data = (None, task) if isinstance(task, Study) and data is None else (task, data)
    if (task is not None and data is not None) or (task is None and data is None and not saved):
        raise InputError("Give either a task or data, for the people to play.")
    real = as_study(data) if data is not None else saved[0].study if saved else None
    played = get_task(task) if task is not None else _usable(real, labelled)  # type: ignore[arg-type]
    levels = [generating.reliability_level(level, real, notes) for level in several(reliability)]
    conditions = _conditions(trials, ratings, rating_every, placement, levels, interpolate)
    experiments = [
        Experiment(played, condition, n, seed, repeat, Scale.parse(scale or (0, 1)))
        for condition, repeat in product(conditions, range(repeats))
    ]
    _rehearse(experiments[::repeats], labelled, people)
    contenders, checksums = Contenders(labelled, people, method_of(method), refine), real.checksums if real else {}
    folder = claimed(out, Recovery.kind, ("recovery", "confusion", "tradeoffs", "estimates"), checksums)
    with connected(scheduler, folder) as workers, progress_bar(progress, notes) as update:
        found = recover_all(experiments, contenders, workers, update)
    run: dict[str, Any] = record.about_run(Recovery.kind) | {"inputs": record.about_inputs(checksums), "seed": seed}
    run |= {"played": str(played) if isinstance(played, Task) else "the study's own trials", "n": n, "repeats": repeats}
    run |= {"models": {label: str(model) for label, model in labelled.items()}, "method": method, "refine": refine}
    run |= {"ranges": record.about_values(ranges), "parameters": record.about_values(parameters)}
    run |= {"conditions": [asdict(one) for one in conditions], "notes": [*notes, *_notes(found, method)]}
    run["recipe"] = real.provenance.recipe if real else ""
    run["converged"] = method != "sample" or all(one.converged for one in found)
    return Recovery(summaries.tables(found, list(labelled)), run).saved(workers)


def _usable(study: Study, models: Mapping[str, Model]) -> Study:
    """The sessions that every model can be fitted to. Their ratings may be made up: only their places count."""
    usable = np.arange(len(study.sessions))
    if study.trials["rating"].isna().all():
        study = replace(study, trials=study.trials.assign(rating=0.5), unrated=False)
    varied = replace(study, trials=study.trials.assign(rating=0 * study.trials["rating"] + study.trials.index / 1e9))
    for model in models.values():
        with explained(model):
            usable = np.intersect1d(usable, bind(varied, model, Screen()).fitted)
    return study.take(np.isin(study.owner, usable))


def _conditions(trials: Any, ratings: Any, every: Any, placement: Any, levels: Any, fill: Any) -> list[Condition]:
    if trials is not None and ratings is not None:
        raise InputError("Give the number of trials or of ratings, not both.")
    if ratings is not None and every is None:
        raise InputError("With a number of ratings, also say how many trials apart they are: rating_every.")
    if not all(gap is None or (isinstance(gap, Real) and 1 <= float(gap) < 1e6) for gap in several(every)):
        raise InputError(f"rating_every is a number of trials, 1 or more; not {every!r}.")
    name, counts = ("trials", trials) if ratings is None else ("ratings", ratings)
    counts = [count if count is None else whole(name, count, 2, 100_000) for count in several(counts)]
    factors = counts, several(every), several(placement), levels, several(fill)
    if not 0 < np.prod([len(factor) for factor in factors], dtype=float) <= MOST_CONDITIONS:
        raise InputError(f"A grid has from 1 to {MOST_CONDITIONS:,} conditions.")
    found = (
        Condition(
            count if ratings is None else int(np.ceil(count * gap)), gap and float(gap), place, level, bool(filled)
        )
        for count, gap, place, level, filled in product(*factors)
    )
    return list(dict.fromkeys(found))


def _rehearse(experiments: list[Experiment], models: Mapping[str, Model], people: Mapping[str, Any]) -> None:
    generating.rehearse(experiments[0], models, people)
    for experiment in experiments:
        length, played = experiment.condition.trials, experiment.trials
        if isinstance(played, Study) and length and length > (longest := places(played).max()):
            raise InputError(f"The longest session has {longest:,} trials, so it cannot lend {length:,}.")
        experiment.player(next(iter(models.values())))


def _notes(found: list[Recovered], method: str) -> list[str]:
    notes = list(dict.fromkeys(note for one in found for note in one.notes))
    if lost := sum(one.experiment.n - one.estimates["person"].nunique() for one in found):
        notes.append(f"{lost:,} simulated people are left out: their ratings never varied, or their mood blew up.")
    if failed := sum(not one.converged for one in found):
        notes.append(f"{failed:,} of {len(found):,} fits by {method} did not converge.")
    return notes
