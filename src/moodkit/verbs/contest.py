"""The models of a comparison, the data that each is scored on, and the fits that can be reused."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from moodkit.comparison import crossvalidation
from moodkit.comparison.evidence import TRUSTED_ERROR, log_evidence
from moodkit.comparison.ground import RATINGS, Z_SCORES, Ground
from moodkit.data.study import Study
from moodkit.engine.problem import Problem, Screen, bind
from moodkit.engine.workers import Arrays, Workers
from moodkit.errors import InputError, suggest
from moodkit.inference.target import Normal
from moodkit.models.contract import Model
from moodkit.models.registry import MODELS, get_model
from moodkit.models.spaces import get_space
from moodkit.options import spell
from moodkit.results.draws import Draws, unconstrained
from moodkit.verbs.arguments import whole
from moodkit.verbs.fitting import Fit, fit
from moodkit.verbs.opening import opened
from moodkit.verbs.result import Folder

Entry: TypeAlias = str | Model | type[Model] | Fit
SCHEMES = ("rating", "later", "person")


@dataclass(frozen=True)
class Validation:
    """The cross-validation that was asked for."""

    schemes: list[str]
    later: float
    refits: int
    seed: int
    max_draws: int
    min_sd: float

    def __post_init__(self) -> None:
        for scheme in self.schemes:
            if scheme not in SCHEMES:
                raise InputError(f"There is no cross-validation by '{scheme}'. {suggest(str(scheme), SCHEMES)}")
        if not 0 < self.later < 1:
            raise InputError(f"later is a share of the session, between 0 and 1; not {self.later}.")
        whole("refits", self.refits, 0)
        whole("max_draws", self.max_draws, 10)


@dataclass
class Contest:
    """Everything is by the model's label."""

    models: dict[str, Model] = field(default_factory=dict)
    studies: dict[str, Study] = field(default_factory=dict)
    fits: dict[str, Fit] = field(default_factory=dict)
    partitions: dict[str, list[str]] = field(default_factory=dict)
    control: str | None = None
    notes: list[str] = field(default_factory=list)
    converged: bool = True

    @classmethod
    def of(
        cls, study: Study | None, entries: Sequence[Entry], fits: Sequence[Fit | Folder], space: str | None
    ) -> "Contest":
        contest, named = cls(), [entry for entry in entries if not isinstance(entry, Fit)]
        if space and study:
            contest._add_space(space, study)
        own = [get_model(entry) for entry in named]
        for entry, model in zip(named, own, strict=True) if study else ():
            contest._add(entry.strip() if isinstance(entry, str) and model.name in MODELS else str(model), model, study)
        for saved in (opened(one, Fit) for one in (*(entry for entry in entries if isinstance(entry, Fit)), *fits)):
            model = saved.rebuilt_model(own)
            label = next(
                (label for label, one in contest.models.items() if one == model and label not in contest.fits), ""
            )
            if not label:
                contest._add(label := saved.run["model"], model, saved.study)
            contest.fits[label] = saved
        if not study and (space or any(type(model) not in map(type, contest.models.values()) for model in own)):
            raise InputError("Give the data to compare these models on.")
        if len(contest.models) < 2:
            raise InputError(
                "A comparison needs two or more models: name them, or give a space, saved fits or evidence."
            )
        for name, families in contest.partitions.items():
            contest.partitions[name] = [*families, *["others"] * (len(contest.models) - len(families))]
        return contest

    def _add(self, label: str, model: Model, study: Any) -> None:
        if twin := next((name for name, one in self.models.items() if one == model or name == label), None):
            raise InputError(f"'{label}' is the same model as '{twin}'. Give each model once.")
        self.models[label], self.studies[label] = model, study

    def _add_space(self, text: str, study: Study) -> None:
        (space, options), lacking = get_space(text), {}
        for label in space.models:
            model = get_model(label).changed(**options)
            needed = [column.name for column in model.columns(set(study.trials))] + ["time"] * ("time" in model.drift)
            if missing := [name for name in needed + ["block"] * ("block" in model.drift) if name not in study.trials]:
                lacking[label] = missing[0]
            else:
                self._add(label, model, study)
        if len(self.models) < 2:
            study.require(next(iter(lacking.values())))
        if lacking:
            columns = " or ".join(f"'{name}'" for name in dict.fromkeys(lacking.values()))
            self.notes.append(
                f"The data have no column {columns}, so {len(lacking)} of the space's models are left out."
            )
        self.control = space.control
        families = {
            name: [f"{name}={spell(one.options[name])}" for one in self.models.values()] for name in space.factors
        }
        self.partitions = {name: members for name, members in families.items() if len(set(members)) > 1}

    def _reusable(self, label: str, problem: Problem, method: str) -> Fit | None:
        """The saved fit, if it is by this method and of this very model and these very ratings."""
        saved = self.fits.get(label)
        if (
            not saved
            or saved.run["method"] != method
            or {"traits", "effects", "scores"} & set(saved.tables)
            or saved.rebuilt_model([self.models[label]]) != problem.layout.model
        ):
            return None
        theirs = bind(saved.study, problem.layout.model, Screen(saved.run["min_sd"]))
        if not np.array_equal(theirs.study.sessions.iloc[theirs.fitted], problem.study.sessions.iloc[problem.fitted]):
            return None
        own, other = (
            {"rating": one.rows.rating, "question": one.rows.question, **one.rows.columns} for one in (problem, theirs)
        )
        alike = list(own) == list(other) and len(own["rating"]) == len(other["rating"])
        same = alike and all(np.allclose(own[name], other[name], 1e-9, 0, equal_nan=True) for name in own)
        return saved if same and np.isclose(theirs.study.scale.bin, problem.study.scale.bin) else None

    def evidence(
        self, ground: Ground, seed: int, workers: Workers, progress: Callable[[str, float], None]
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Log evidence and its error, with a row for each session."""
        values, errors, pieces = dict.fromkeys(ground.problems), dict.fromkeys(ground.problems), {}
        for label, problem in ground.problems.items():
            saved = self._reusable(label, problem, "importance")
            whole = ground.scored != Z_SCORES and not (ground.scored == RATINGS and problem.layout.model.choice_column)
            if saved and whole and saved.quality["log_evidence_se"].max() <= TRUSTED_ERROR:
                rows = ground.sessions.merge(saved.quality.dropna(subset="log_evidence_se"), how="left")
                values[label], errors[label] = rows["log_evidence"].to_numpy(), rows["log_evidence_se"].to_numpy()
                self.notes.append(f"The evidence for '{label}' is that of its saved fit.")
            else:
                pieces[label] = functools.partial(_evidence, problem, ground.scored, seed)
        finished = [0]

        def done(count: int) -> None:
            finished.append(count)
            progress("Integrating each model", sum(finished) / max(len(ground.sessions) * len(pieces), 1))

        found = workers.run(list(pieces.values()), lambda count: done(0), done=done)
        for label, arrays in zip(pieces, found, strict=True):
            values[label], errors[label] = arrays["value"], arrays["error"]
        index = pd.MultiIndex.from_frame(ground.sessions)
        return pd.DataFrame(values, index), pd.DataFrame(errors, index)

    def cross_validate(self, ground: Ground, plan: Validation, progress: Callable[[str, float], None]) -> pd.DataFrame:
        """A row for each scheme, model, session and kind of data."""
        scores: dict[tuple[str, str], pd.DataFrame] = {}
        for done, (label, problem) in enumerate(ground.problems.items()):
            progress(f"Cross-validating {label}", done / len(ground.problems))
            scores |= {(scheme, label): table for scheme, table in self._scores(label, problem, plan)}
        table = pd.concat(scores, names=["left_out", "model"]).reset_index(["left_out", "model"]).reset_index(drop=True)
        return table.join(ground.sessions.iloc[table.pop("session")].reset_index(drop=True))

    def _scores(self, label: str, problem: Problem, plan: Validation) -> Iterator[tuple[str, pd.DataFrame]]:
        study, model = problem.study, problem.layout.model
        settings: dict[str, Any] = {"seed": plan.seed, "max_draws": plan.max_draws, "min_sd": plan.min_sd}
        settings["sessions"] = "independent"  # A session is left out, or scored, without its person's others.

        def draws_from(part: Study, saved: Fit | None = None) -> Draws:
            found = saved or fit(part, model, progress=False, **settings)
            if not found.converged:
                self.converged = False
                self.notes.append(f"A fit of '{label}' for cross-validation did not converge; raise --max-draws.")
            assert found.posterior is not None
            return unconstrained(found.posterior, problem, plan.seed)

        @functools.cache
        def everyone() -> Draws:
            if saved := self._reusable(label, problem, "sample"):
                self.notes.append(f"Cross-validation of '{label}' used the draws of its saved fit.")
            return draws_from(study, saved)

        def without(name: str) -> Normal:
            return draws_from(study.take((study.trials["participant"] != name).to_numpy())).population

        def blanked(row: int) -> Draws:
            return draws_from(study.unrating(study.trials.index == row))

        for scheme in plan.schemes:
            if scheme == "later":
                early = crossvalidation.early_rows(problem, plan.later)
                yield scheme, crossvalidation.by_later_part(problem, draws_from(study.take(early)), early)
            elif scheme == "person":
                yield scheme, crossvalidation.by_person(problem, everyone(), plan.seed, without, plan.refits)
            else:
                yield scheme, crossvalidation.by_rating(problem, everyone(), blanked, plan.refits)


def _evidence(problem: Problem, scored: str, seed: int, **local: Any) -> Arrays:
    return dict(zip(("value", "error"), log_evidence(problem, scored, seed, **local), strict=True))
