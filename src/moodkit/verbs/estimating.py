"""The steps of a fit, which `fit`, `reliability` and `score` share."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from moodkit.analysis.predictions import prediction_tables
from moodkit.analysis.suspicions import suspicions
from moodkit.clinical.plain import with_plain_units
from moodkit.data import formula
from moodkit.data.participants import covariates
from moodkit.data.reading import Source
from moodkit.data.study import Study
from moodkit.engine.mistakes import explained, rehearse
from moodkit.engine.prediction import Replay
from moodkit.engine.problem import Problem, bind
from moodkit.engine.workers import Workers
from moodkit.errors import InputError
from moodkit.inference.grouping import grouping_of
from moodkit.inference.hierarchy import Grouping
from moodkit.inference.methods import HIERARCHICAL, METHODS, Estimates, Settings
from moodkit.inference.teams import sample_in_teams
from moodkit.models.contract import Model
from moodkit.results import estimates, record
from moodkit.verbs.arguments import method_of, screen_of

SESSIONS = ("nested", "independent")


@dataclass
class Job:
    problem: Problem
    method: str
    grouping: Grouping
    run: dict[str, Any]
    checksums: dict[str, str]
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(
        cls,
        study: Study,
        model: Model,
        method: str,
        min_sd: float,
        sessions: str = "nested",
        participants: Source | None = None,
        predictors: str | Sequence[str] | None = None,
    ) -> "Job":
        formulas, pooled = formula.parse(predictors), method_of(method) in HIERARCHICAL
        if sessions not in SESSIONS:
            raise InputError(f"sessions is {' or '.join(SESSIONS)}, not '{sessions}'.")
        if formulas and not pooled:
            raise InputError(f"'{method}' fits each person alone. For predictors, use sample or laplace; or associate.")
        known = covariates(study, participants, [variable for one in formulas for variable in one.variables])
        study = replace(study, keep=(*study.keep, *known.in_trials))
        with explained(model):
            screen = replace(screen_of(min_sd, unaided=method == "ml"), lacking=known.lacking if formulas else None)
            problem = bind(study, model, screen)
            rehearse(problem)
        grouping = grouping_of(problem, pooled and sessions == "nested", formulas, known)
        run = {"min_sd": min_sd, "predictors": [one.text for one in formulas]}
        notes = [*study.notes, *known.notes, *problem.encoded.notes, *suspicions(study)]
        return cls(problem, method, grouping, run, study.checksums | known.checksums, notes)

    def estimates(self, settings: Settings, workers: Workers) -> Estimates:
        settings = replace(settings, grouping=self.grouping, checkpoints=workers.folder)
        if self.method != "sample":
            return METHODS[self.method](self.problem.likelihood, settings)
        found = sample_in_teams(self.problem, settings, workers)
        if found.checkpoint and found.converged:
            workers.spent += [found.checkpoint, found.checkpoint.with_suffix(".partial")]
        return found

    def results(
        self, kind: str, settings: Settings, workers: Workers
    ) -> tuple[dict[str, pd.DataFrame], dict[str, Any], xr.DataTree]:
        began, problem, found = time.perf_counter(), self.problem, self.estimates(settings, workers)
        settings.progress("Summarising", 1)
        study, labelled, replay = problem.study, estimates.label(problem, found, self.grouping), Replay(problem)
        tables = {"parameters": estimates.parameter_table(problem, found, labelled)}
        tables |= estimates.group_tables(found, labelled) | prediction_tables(replay, found, settings.seed)
        if labelled.effects:
            draws, span = np.stack(list(labelled.effects.values()), axis=-1), study.scale.high - study.scale.low
            tables["effects"] = with_plain_units(tables["effects"], draws, tables["group"], problem.layout, span)
        run = record.about_run(kind) | self._record(found) | {"seed": settings.seed}
        if "onset" in study.trials:
            asked = [f"_{question}" for question in study.questions]
            run["signals"] = [name + end for name, own in replay.latent.items() for end in (asked if own else [""])]
        return tables, run | {"seconds": round(time.perf_counter() - began, 1)}, estimates.posterior(problem, labelled)

    def _record(self, found: Estimates) -> dict[str, Any]:
        layout = self.problem.layout
        run = record.about_model(layout) | record.about_study(self.problem.study) | self.run
        run |= {"inputs": record.about_inputs(self.checksums), "questions": list(layout.questions), "notes": self.notes}
        run |= {"fits_choices": bool(layout.model.choice_column), "converged": found.converged, "method": self.method}
        run["sessions"] = SESSIONS[self.grouping.person is None]
        if found.weighing:
            run["importance"] = found.details
        if convergence := found.convergence:
            worst = np.nan_to_num([convergence.rhat.max(), convergence.ess.min()], nan=0, posinf=1e9)
            run["sampler"] = found.details | {"largest_rhat": float(worst[0]), "smallest_ess": float(worst[1])}
        return run
